// A copy of COUNT words. The benchmark gives the other kernels' rates as a share of this one's.

kernel void ceiling(global const uint *restrict input, global uint *restrict output)
{
    size_t i = get_global_id(0);
    if (i < COUNT / 4)
        ((global uint4 *)output)[i] = ((global const uint4 *)input)[i];
    if (i == 0)
        for (size_t last = COUNT / 4 * 4; last < COUNT; last++)
            output[last] = input[last];
}
