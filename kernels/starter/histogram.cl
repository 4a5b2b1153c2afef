// Counts how often each byte value occurs in the input. The host defines BINS, and clears the bins.
//
// A kernel runs once for each work-item, and many run at the same time. Work-item i starts at
// byte i and advances by the number of work-items, so a launch of any size covers the whole input.

// Rung 1: every work-item increments the result's bins directly, in global memory.
//
// `bins[value]++` would lose counts, because two work-items could read the same old count.
// atomic_inc() updates a bin one work-item at a time. That limits speed: all share just 256 bins.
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
    // Local memory is uninitialised, so the group clears it. Each work-item clears a few bins.
    local uint group_bins[BINS];
    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        group_bins[bin] = 0;

    // No work-item passes a barrier until its whole group has reached it. Without this one, a
    // fast work-item could count into a bin that a slow one then clears.
    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        atomic_inc(&group_bins[bytes[i]]);

    // Without this barrier, a bin could be added to the result while the group is still counting.
    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&bins[bin], group_bins[bin]);
}
