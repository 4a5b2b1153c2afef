// Counts how often each value occurs among some bytes. The host defines BINS, and clears the bins.
//
// A kernel runs once for each work-item, many of them at the same time. Here work-item i takes
// byte i, and then steps on by the number of work-items, so any number of them covers the input.

// Rung 1: everyone counts straight into the result.
//
// `bins[value]++` would lose counts, because two work-items could read the same old number.
// atomic_inc() makes them take turns. That is also the limit: the whole device queues for 256 words.
kernel void count_global(global const uchar *bytes, uint count, global uint *bins)
{
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        atomic_inc(&bins[bytes[i]]);
}

// Rung 2: each work-group counts into bins of its own, and adds them to the result at the end.
//
// Local memory is small, fast, and shared by the work-items of one group only.
kernel void count_local(global const uchar *bytes, uint count, global uint *bins)
{
    // Local memory starts with any values at all, so the group clears it, a few bins each.
    local uint group_bins[BINS];
    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        group_bins[bin] = 0;

    // No work-item passes a barrier until its whole group has reached it. Without this one, a
    // fast work-item could count into a bin that a slow one then clears.
    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        atomic_inc(&group_bins[bytes[i]]);

    // Without this one, a bin could be added to the result before everyone has counted into it.
    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&bins[bin], group_bins[bin]);
}
