// This is quick on random bytes. Make it quick too when the bytes are all the same.
// docs/exercises.md has the command, and says when this is solved.

kernel void count_local(global const uchar *bytes, uint count, global uint *bins)
{
    local uint group_bins[BINS];
    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        group_bins[bin] = 0;

    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        atomic_inc(&group_bins[bytes[i]]);

    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&bins[bin], group_bins[bin]);
}
