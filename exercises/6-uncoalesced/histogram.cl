// Each work-item counts its own contiguous range, as a CPU thread would. This is correct, but slow.
// docs/exercises.md gives the command to run, and says how to tell that the exercise is solved.

kernel void count_local(global const uchar *bytes, uint count, global uint *bins)
{
    local uint group_bins[BINS];
    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        group_bins[bin] = 0;

    barrier(CLK_LOCAL_MEM_FENCE);

    size_t stretch = (count + get_global_size(0) - 1) / get_global_size(0);
    size_t first = get_global_id(0) * stretch;
    for (size_t i = first; i < first + stretch && i < count; i++)
        atomic_inc(&group_bins[bytes[i]]);

    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&bins[bin], group_bins[bin]);
}
