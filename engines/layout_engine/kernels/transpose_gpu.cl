// Conversion on a GPU. Either direction is the transpose of a ROWS x COLUMNS matrix.
//
// Done directly, either the reads or the writes are scattered. So a work-group reads a tile
// along its rows into local memory, and writes it out along its columns. When one side of the
// matrix is short, the tile spans all of it and grows the other way: the tile is then one
// unbroken run of the AoS array, whatever the record's size. Limited by memory.
//
// Memory is written in lines of 64 bytes, and it is slow for two groups each to write part of one
// line. When ROWS is no multiple of a line, each column's writes therefore start a little above
// the tile, at the nearest line's edge, and the group reads LEAD more rows to cover them.
//
// The host defines Element, ROWS, COLUMNS, TILE_ROWS, TILE_COLUMNS, TILES_DOWN, TILES_ACROSS,
// LEAD and GROUP.

#include "gpu.h"

#define READ_ROWS (LEAD + TILE_ROWS)
#define READ_STEPS ((READ_ROWS * TILE_COLUMNS + GROUP - 1) / GROUP)
#define WRITE_STEPS ((TILE_ROWS * TILE_COLUMNS + GROUP - 1) / GROUP)

// With an odd pitch, a column of the tile lies in different banks.
#define PITCH (TILE_COLUMNS | 1)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
transpose(global const Element *restrict input, global Element *restrict output)
{
    local Element tile[READ_ROWS * PITCH];

    // Groups with neighbouring numbers run together. They are placed along the matrix's short side,
    // so that they share stretches of memory.
    uint group = get_group_id(0), item = get_local_id(0);
    bool tall = ROWS >= COLUMNS;
    long top = (long)(tall ? group / TILES_ACROSS : group % TILES_DOWN) * TILE_ROWS - LEAD;
    long left = (long)(tall ? group % TILES_ACROSS : group / TILES_DOWN) * TILE_COLUMNS;

    // The part of the tile that lies inside the matrix.
    uint first_row = top < 0 ? LEAD : 0;
    uint rows = min(ROWS - top, (long)READ_ROWS);
    uint columns = min(COLUMNS - left, (long)TILE_COLUMNS);

    // All reads come before the first use, so that they are in flight together.
    Element values[READ_STEPS];
    input += top * COLUMNS + left;
#pragma unroll
    for (uint step = 0; step < READ_STEPS; step++) {
        uint i = step * GROUP + item, row = i / TILE_COLUMNS, column = i % TILE_COLUMNS;
        bool inside = row >= first_row && row < rows && column < columns;
        values[step] = inside ? fetch(input + (size_t)row * COLUMNS + column) : 0;
    }
#pragma unroll
    for (uint step = 0; step < READ_STEPS; step++) {
        uint i = step * GROUP + item, row = i / TILE_COLUMNS, column = i % TILE_COLUMNS;
        if (row < READ_ROWS)
            tile[row * PITCH + column] = values[step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    output += left * ROWS + top;
#pragma unroll
    for (uint step = 0; step < WRITE_STEPS; step++) {
        uint i = step * GROUP + item, column = i / TILE_ROWS, row = i % TILE_ROWS;
#if LEAD
        // This column becomes a row of the output, which starts `into_line` elements into a
        // line. So the writes start that many rows above the tile, within its lead.
        uint output_start = ((uint)left + column) * (uint)ROWS;
        uint into_line = output_start % LEAD;
        row += LEAD - into_line;
#endif
        if (row >= first_row && row < rows && column < columns)
            output[(size_t)column * ROWS + row] = tile[row * PITCH + column];
    }
}
