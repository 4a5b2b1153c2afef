// Every work-item increments the result's bins directly. On a GPU the counts come out too low.
// docs/exercises.md gives the command to run, and says how to tell that the exercise is solved.

kernel void count_global(global const uchar *bytes, uint count, global uint *bins)
{
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        bins[bytes[i]]++;
}
