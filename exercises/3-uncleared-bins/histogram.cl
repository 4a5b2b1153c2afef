// Each work-group counts in local memory. On some devices only the first launch counts correctly.
// docs/exercises.md gives the command to run, and says how to tell that the exercise is solved.

kernel void count_local(global const uchar *bytes, uint count, global uint *bins)
{
    local uint group_bins[BINS];

    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        atomic_inc(&group_bins[bytes[i]]);

    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&bins[bin], group_bins[bin]);
}
