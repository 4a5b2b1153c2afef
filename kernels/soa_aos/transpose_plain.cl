// Converts between AoS and SoA with one work-item per element. In either direction, this is the
// transpose of a ROWS x COLUMNS matrix of Element. The host defines those three names.
//
// The writes go to adjacent addresses, but each read uses only one element of its cache line.

kernel void transpose(global const Element *restrict input, global Element *restrict output)
{
    size_t i = get_global_id(0);
    if (i < (size_t)ROWS * COLUMNS)
        output[i] = input[i % ROWS * COLUMNS + i / ROWS];
}
