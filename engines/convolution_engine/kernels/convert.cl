// Converts between pixels as they are stored and the planes of floats that the rungs work on.
//
// A launch moves one channel of a rectangle. A group takes GROUP * RUN neighbours in a row of the
// plane. On a GPU its work-items alternate, so that their accesses are adjacent. On a CPU a group
// is one work-item, whose loop the compiler turns into vectors.
//
// The host defines GROUP, RUN, the types Input and Output, and TOP for an integer Output.
// Neighbours in a row of the plane lie `stored_step` stored values apart. The host defines STEP as
// that parameter, or as its value where that is the same for every image.

kernel void unpack(global const Input *restrict stored, uint stored_start, uint stored_pitch,
                   uint stored_step, global float *restrict plane, uint plane_start,
                   uint plane_pitch, uint width)
{
    stored += stored_start + get_global_id(1) * stored_pitch;
    plane += plane_start + get_global_id(1) * plane_pitch;
    size_t left = get_group_id(0) * GROUP * RUN, end = min(left + GROUP * RUN, (size_t)width);
    for (size_t x = left + get_local_id(0); x < end; x += GROUP)
        plane[x] = stored[x * STEP];
}

// Copies a plane into one channel of the stored pixels. Each value is divided by `divisor`, and
// `clipped` counts the values that an integer Output cannot hold.
kernel void pack(global Output *restrict stored, uint stored_start, uint stored_pitch,
                 uint stored_step, global const float *restrict plane, uint plane_start,
                 uint plane_pitch, uint width, float divisor, global uint *clipped)
{
    stored += stored_start + get_global_id(1) * stored_pitch;
    plane += plane_start + get_global_id(1) * plane_pitch;
    size_t left = get_group_id(0) * GROUP * RUN, end = min(left + GROUP * RUN, (size_t)width);
    uint count = 0;
    for (size_t x = left + get_local_id(0); x < end; x += GROUP) {
        float value = divisor == 1 ? plane[x] : plane[x] / divisor;
#ifdef TOP
        // Every comparison with NaN is false, so a NaN counts as clipped and becomes 0.
        count += !(value >= -0.5f & value < TOP + 0.5f);
        value = value > 0 ? value : 0;
        value = value < TOP ? value : TOP;
        // Floats from 2^23 up are whole numbers. So this sum rounds to the nearest, ties to even,
        // and leaves the result in its low bits.
        stored[x * STEP] = (Output)as_uint(value + 0x1p23f);
#else
        stored[x * STEP] = value;
#endif
    }
    if (count > 0)
        atomic_add(clipped, count);
}
