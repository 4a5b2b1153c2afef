// Conversion with one work-item an element. Either direction is the transpose of a
// ROWS x COLUMNS matrix of Element, which the host defines.
//
// The writes are adjacent, but each read uses one element of the cache line that it fetches.

kernel void transpose(global const Element *restrict input, global Element *restrict output)
{
    size_t i = get_global_id(0);
    if (i < (size_t)ROWS * COLUMNS)
        output[i] = input[i % ROWS * COLUMNS + i / ROWS];
}
