// Sums each record (a tree) of an array (the orchard) in two layouts, with one work-item per tree.
// The host defines TREES and APPLES (fields per tree). A sum reads TOUCH apples, STEP apart.
//
// The faster layout depends on the device. A GPU runs neighbouring work-items in lockstep and
// coalesces (merges) their reads of adjacent addresses, which favours SoA. A CPU core runs one
// work-item after another and fetches whole cache lines, which favours AoS.

// Array of structures (AoS): the apples of one tree are contiguous in memory.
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

// Structure of arrays (SoA): every tree's first apple, then every tree's second, and so on.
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
