// Conversion on a CPU: a work-item turns one tile, a cache line of output at a time.
//
// It gathers a line's worth down one column, and writes it whole. The next columns come from the
// same input lines, which are still in the cache. Limited by memory.
//
// The host defines Element, ROWS, COLUMNS, TILE_ROWS and TILE_COLUMNS.

#include "cpu.h"

#define TILES_ACROSS ((COLUMNS + TILE_COLUMNS - 1) / TILE_COLUMNS)
#define LINE (64 / sizeof(Element))

typedef union {
    Element elements[LINE];
    uint8 halves[2];
} Line;

INLINE void turn_line(global const Element *restrict input, global Element *restrict output)
{
    Line line;
#pragma unroll
    for (size_t i = 0; i < LINE; i++)
        line.elements[i] = input[i * COLUMNS];
    if ((size_t)output % sizeof(Line) == 0) {
        STREAM((global uint8 *)output, line.halves[0]);
        STREAM((global uint8 *)output + 1, line.halves[1]);
        return;
    }
#pragma unroll
    for (size_t i = 0; i < LINE; i++)
        output[i] = line.elements[i];
}

INLINE void turn(global const Element *restrict input, global Element *restrict output, uint rows,
                 uint columns)
{
    size_t top = 0;
    for (; top + LINE <= rows; top += LINE)
        for (size_t column = 0; column < columns; column++)
            turn_line(input + top * COLUMNS + column, output + column * ROWS + top);
    for (size_t column = 0; column < columns; column++)
        for (size_t row = top; row < rows; row++)
            output[column * ROWS + row] = input[row * COLUMNS + column];
}

kernel void transpose(global const Element *restrict input, global Element *restrict output)
{
    size_t top = get_global_id(0) / TILES_ACROSS * TILE_ROWS;
    size_t left = get_global_id(0) % TILES_ACROSS * TILE_COLUMNS;
    uint rows = min(ROWS - top, (size_t)TILE_ROWS);
    uint columns = min(COLUMNS - left, (size_t)TILE_COLUMNS);
    input += top * COLUMNS + left;
    output += left * ROWS + top;

    // Whole tiles get a copy of the loops whose lengths the compiler knows.
    if (rows == TILE_ROWS && columns == TILE_COLUMNS)
        turn(input, output, TILE_ROWS, TILE_COLUMNS);
    else
        turn(input, output, rows, columns);
    FINISH_STREAMING();
}
