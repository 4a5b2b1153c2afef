// The same sum over the same orchard in two layouts, with one work-item a tree.
// The host defines TREES and APPLES. A sum reads TOUCH of a tree's apples, which lie STEP apart.
//
// Which is faster depends on who runs side by side. A GPU runs neighbouring work-items in step
// and merges their adjacent reads, which favours SoA. A CPU core runs one work-item after
// another and fetches whole cache lines, which favours AoS.

// Array of structures: a tree's apples lie together.
typedef struct {
    uint apples[APPLES];
} Tree;

kernel void sum_aos(global const Tree *orchard, global uint *totals)
{
    size_t tree = get_global_id(0);
    if (tree >= TREES)
        return;
    uint total = 0;
    for (uint i = 0; i < TOUCH; i++)
        total += orchard[tree].apples[i * STEP];
    totals[tree] = total;
}

// Structure of arrays: every tree's first apple, then every tree's second, and so on.
typedef struct {
    uint trees[TREES];
} Apple;

kernel void sum_soa(global const Apple *orchard, global uint *totals)
{
    size_t tree = get_global_id(0);
    if (tree >= TREES)
        return;
    uint total = 0;
    for (uint i = 0; i < TOUCH; i++)
        total += orchard[i * STEP].trees[tree];
    totals[tree] = total;
}
