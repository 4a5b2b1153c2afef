// Conversion on a CPU: a work-item transposes one tile into the cache, and then writes it out.
//
// The tile is transposed in blocks of 8 x 8. A block is read as eight vectors and transposed by
// shuffles, so every load is of adjacent elements. The writes are non-temporal stores of whole
// cache lines, which bypass the cache. Limited by memory.
//
// The host defines Element, ROWS, COLUMNS, TILES_ACROSS, TILE_ROWS and TILE_COLUMNS, and TILE_PITCH
// and TILE_ELEMENTS for the transposed tile. A work-group is one work-item.

#include "cpu.h"

#define JOIN(name, count) name##count
#define VECTOR_OF(name, count) JOIN(name, count)
typedef VECTOR_OF(Element, 8) Eight;

// Vectors at any element's address. Only `packed` may lower a type's alignment.
typedef struct __attribute__((packed)) {
    Eight elements;
} AnyEight;

typedef struct __attribute__((packed)) {
    uint8 halves[2];
} AnyLine;

#define LINE (long)(sizeof(AnyLine) / sizeof(Element))

// Interleaves the block's upper half with its lower half (a perfect shuffle). Each call moves one
// bit of an element's row number into its column number, so three calls transpose the block.
INLINE void riffle(Eight *block)
{
    Eight riffled[8];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        Eight a = block[i], b = block[i + 4];
        riffled[2 * i] = (Eight)(a.s0, b.s0, a.s1, b.s1, a.s2, b.s2, a.s3, b.s3);
        riffled[2 * i + 1] = (Eight)(a.s4, b.s4, a.s5, b.s5, a.s6, b.s6, a.s7, b.s7);
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
        block[i] = riffled[i];
}

// Transposes one block of 8 x 8. Where the matrix has fewer than eight rows or columns, the rest of
// the block is junk. Junk columns are not stored. Junk rows land past the end of a column, and the
// next column overwrites them.
INLINE void turn_block(global const Element *from, local Element *to)
{
    Eight block[8];
#pragma unroll
    for (int row = 0; row < 8; row++)
        block[row] = ((global const AnyEight *)(from + (row < ROWS ? row : 0) * COLUMNS))->elements;
    riffle(block);
    riffle(block);
    riffle(block);
#pragma unroll
    for (int column = 0; column < 8; column++)
        if (column < COLUMNS)
            ((local AnyEight *)(to + column * TILE_PITCH))->elements = block[column];
}

// Transposes a block one element at a time, where vector loads would reach past the end of the
// input.
INLINE void turn_slowly(global const Element *from, local Element *to, long rows, long columns)
{
    for (long column = 0; column < columns; column++) {
        AS_WRITTEN
        for (long row = 0; row < rows; row++)
            to[column * TILE_PITCH + row] = from[row * COLUMNS + column];
    }
}

// Copies `count` elements to the output. Only whole cache lines can bypass the cache, so the two
// ends of the run are written with ordinary stores.
INLINE void write_run(local const Element *from, global Element *to, long count)
{
    long before_line = -(size_t)to % sizeof(AnyLine) / sizeof(Element);
    long i = 0;
    for (; i < before_line && i < count; i++)
        to[i] = from[i];
    for (; i + LINE <= count; i += LINE) {
        STREAM((global uint8 *)(to + i), ((local const AnyLine *)(from + i))->halves[0]);
        STREAM((global uint8 *)(to + i) + 1, ((local const AnyLine *)(from + i))->halves[1]);
    }
    for (; i < count; i++)
        to[i] = from[i];
}

kernel void transpose(global const Element *restrict input, global Element *restrict output)
{
    local Element turned[TILE_ELEMENTS] __attribute__((aligned(64)));
    long top = get_global_id(0) / TILES_ACROSS * TILE_ROWS;
    long left = get_global_id(0) % TILES_ACROSS * TILE_COLUMNS;
    long rows = ROWS - top < TILE_ROWS ? ROWS - top : TILE_ROWS;
    long columns = COLUMNS - left < TILE_COLUMNS ? COLUMNS - left : TILE_COLUMNS;
    global const Element *end = input + ROWS * COLUMNS;

    for (long band = 0; band < rows; band += 8) {
        // The last band overlaps the one above, so that it has eight rows too.
        long row = rows >= 8 && band + 8 > rows ? rows - 8 : band;
        for (long column = 0; column < columns; column += 8) {
            global const Element *from = input + (top + row) * COLUMNS + left + column;
            local Element *to = turned + column * TILE_PITCH + row;
            if (end - from >= (ROWS < 8 ? ROWS - 1 : 7) * COLUMNS + 8)
                turn_block(from, to);
            else
                turn_slowly(from, to, rows < 8 ? rows : 8, columns - column < 8 ? columns - column : 8);
        }
    }

    output += left * ROWS + top;
    if ((TILE_PITCH == ROWS) & (TILE_ROWS == ROWS)) {
        // The tile has whole columns, so its output is one run.
        write_run(turned, output, columns * ROWS);
    } else {
        for (long column = 0; column < columns; column++)
            write_run(turned + column * TILE_PITCH, output + column * ROWS, rows);
    }
    FINISH_STREAMING();
}
