// Transposes through local memory, so that global reads and writes both use adjacent addresses.
//
// A work-group reads a square tile along its rows, and writes it along its columns. The tile is
// transposed in local memory, where accesses need not be adjacent to be fast.
//
// Bank conflicts limit the speed. A GPU's local memory has 32 banks, with word i in bank i % 32.
// In a tile 32 words wide, a whole column is in one bank, so its words are read one at a time.
//
// The host defines Element, ROWS, COLUMNS, TILE and GROUP_HEIGHT. A group is TILE work-items wide.

kernel void transpose(global const Element *restrict input, global Element *restrict output)
{
    local Element tile[TILE][TILE];
    size_t left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    uint x = get_local_id(0);

    // Neighbouring work-items read neighbouring columns of the input.
    for (uint y = get_local_id(1); y < TILE; y += GROUP_HEIGHT)
        if (top + y < ROWS && left + x < COLUMNS)
            tile[y][x] = input[(top + y) * COLUMNS + left + x];

    barrier(CLK_LOCAL_MEM_FENCE);

    // Neighbouring work-items write neighbouring columns of the output (rows of the input).
    for (uint y = get_local_id(1); y < TILE; y += GROUP_HEIGHT)
        if (left + y < COLUMNS && top + x < ROWS)
            output[(left + y) * ROWS + top + x] = tile[x][y];
}
