// A work-item counts a run of equal bytes privately, then adds the count with one atomic_add().

kernel void count_local(global const uchar *bytes, uint count, global uint *bins)
{
    local uint group_bins[BINS];
    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        group_bins[bin] = 0;

    barrier(CLK_LOCAL_MEM_FENCE);

    uint value = 0, run = 0;
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) {
        uint byte = bytes[i];
        if (byte != value && run > 0) {
            atomic_add(&group_bins[value], run);
            run = 0;
        }
        value = byte;
        run++;
    }
    atomic_add(&group_bins[value], run);

    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&bins[bin], group_bins[bin]);
}
