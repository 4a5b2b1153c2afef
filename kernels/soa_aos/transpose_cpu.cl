// Conversion on a CPU: a work-item turns one tile, a cache line of output at a time.
//
// It gathers a line's worth down one column, and writes it whole, past the cache. The next
// columns come from the same input lines, which are still in the cache. Limited by memory.
//
// When ROWS is no multiple of a line, lines do not start at the tile's top. A line then belongs
// to the tile that holds its first element, and may run on into the next column.
//
// The host defines Element, ROWS, COLUMNS, TILES_ACROSS, TILE_COLUMNS, and TILE_ROWS, which is
// either ROWS or whole lines.

#include "cpu.h"

#define LINE (long)(64 / sizeof(Element))

typedef union {
    Element elements[LINE];
    uint8 halves[2];
} Line;

// The line of output that starts with the input's element at `row` and `column`.
INLINE void turn_line(global const Element *restrict input, global Element *restrict output,
                      long row, long column)
{
    input += row * COLUMNS + column;
    output += column * ROWS + row;
    long below = ROWS - row, to_next_column = 1 - ROWS * COLUMNS;
    Line line;
    if (below >= LINE) {
#pragma unroll
        for (long i = 0; i < LINE; i++)
            line.elements[i] = input[i * COLUMNS];
    } else if (column + 1 < COLUMNS) {
#pragma unroll
        for (long i = 0; i < LINE; i++)
            line.elements[i] = input[i * COLUMNS + (i < below ? 0 : to_next_column)];
    } else {
        for (long i = 0; i < below; i++)
            output[i] = input[i * COLUMNS];
        return;
    }
    STREAM((global uint8 *)output, line.halves[0]);
    STREAM((global uint8 *)output + 1, line.halves[1]);
}

kernel void transpose(global const Element *restrict input, global Element *restrict output)
{
    // Where a tile spans a side, the compiler can see that it does, and knows the loop's length.
    long top = TILE_ROWS < ROWS ? get_global_id(0) / TILES_ACROSS * TILE_ROWS : 0;
    long left = get_global_id(0) % TILES_ACROSS * TILE_COLUMNS;
    long bottom = min(top + TILE_ROWS, ROWS), right = min(left + TILE_COLUMNS, COLUMNS);

    // Columns shorter than a line are written in order anyway. And only a buffer that wraps host
    // memory can start in the middle of a line.
    if (ROWS < LINE || (size_t)output % sizeof(Line) != 0) {
        for (long column = left; column < right; column++)
            for (long row = top; row < bottom; row++)
                output[column * ROWS + row] = input[row * COLUMNS + column];
        return;
    }
    for (long band = top; band < bottom; band += LINE) {
        for (long column = left; column < right; column++) {
            // The column starts at element column * ROWS; skip to the next multiple of LINE.
            long row = band + (-column * ROWS & (LINE - 1));
            if (row < bottom)
                turn_line(input, output, row, column);
        }
    }
    FINISH_STREAMING();
}
