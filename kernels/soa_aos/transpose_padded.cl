// transpose_tiled.cl with one change: each row of the tile is padded with one unused element.
//
// Every row then starts one bank later than the row above, so a column lies in 32 different banks
// and is read in one step. The speed is limited by global memory bandwidth and, when a record has
// few fields, by most of the tile being empty.
//
// The host defines Element, ROWS, COLUMNS, TILE and GROUP_HEIGHT. A group is TILE work-items wide.

kernel void transpose(global const Element *restrict input, global Element *restrict output)
{
    local Element tile[TILE][TILE + 1];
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
