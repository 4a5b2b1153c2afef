// Every work-item counts straight into the result. On a GPU the counts come out too low.
// docs/exercises.md has the command, and says when this is solved.

kernel void count_global(global const uchar *bytes, uint count, global uint *bins)
{
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        bins[bytes[i]]++;
}
