// A plain copy, as the baseline for speed. Each work-item copies 16 bytes. The host defines COUNT.

kernel void copy(global const uint *restrict input, global uint *restrict output)
{
    size_t vector = get_global_id(0);
    if (vector < COUNT / 4)
        ((global uint4 *)output)[vector] = ((global const uint4 *)input)[vector];
    if (vector == 0)
        for (size_t i = COUNT / 4 * 4; i < COUNT; i++)
            output[i] = input[i];
}
