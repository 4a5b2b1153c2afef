// Sets the answer to DIFFERENT unless two buffers of `count` Units are equal.

kernel void compare(global const Unit *a, global const Unit *b, ulong count, global uint *answer)
{
    size_t i = get_global_id(0);
    if (i < count && a[i] != b[i])
        atomic_xchg(answer, DIFFERENT);
}
