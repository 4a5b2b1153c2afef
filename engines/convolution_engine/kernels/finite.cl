// Sets `found` to 1 if one of the values is NaN or infinite. Such a result may have overflowed, and the
// host then filters the image again in double precision. Each work-item reads RUN values, `stride` apart.

kernel void find_non_finite(global const float *values, uint count, global uint *found)
{
    // Neighbouring work-items of a GPU read neighbouring values, and a CPU's work-item reads a run.
    uint id = get_global_id(0), stride = IS_CPU ? 1 : get_global_size(0);
    uint first = IS_CPU ? id * RUN : id, has_one = 0;
    for (uint i = first; i < min(count, first + RUN * stride); i += stride)
        has_one |= (as_uint(values[i]) & 0x7f800000) == 0x7f800000;
    if (has_one)
        atomic_or(found, 1);
}
