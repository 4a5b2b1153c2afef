// What the blocked and paired rungs share: a tile in local memory, and a block of 4 x ROWS outputs
// for each work-item.
//
// The rung that includes this file must define SUM_ROWS first. The rung also provides
// add_columns(), and finish_sums(), which must leave the outputs in the first ROWS sums. The host
// defines FILTER_WIDTH, FILTER_HEIGHT, GROUP_X, GROUP_Y and ROWS.

#include "common.h"
#include "border.h"
#include "quads.h"

#define GROUP (GROUP_X * GROUP_Y)

// The tile covers the group's outputs and the apron that the filter reaches beyond them. The tile's
// width is measured in quads (float4s).
#define TILE_WIDTH (GROUP_X + (FILTER_WIDTH + 2) / 4)
#define TILE_HEIGHT (GROUP_Y * ROWS + FILTER_HEIGHT - 1)
#define TILE_ROWS_EACH (ROWS + FILTER_HEIGHT - 1) // the rows that one work-item reads
#define TILE (TILE_WIDTH * TILE_HEIGHT)
#define LOAD_ROWS (GROUP >= TILE_WIDTH ? GROUP / TILE_WIDTH : 1) // the rows copied at a time

// Copies the tile whose corner is at pixel (left, top) of the image.
INLINE void load_tile(local float4 *tile, global const float *input, uint pitch, int2 size,
                      int left, int top)
{
    uint item = get_local_id(1) * GROUP_X + get_local_id(0);
#ifdef BORDER_VALID
    // The tile's quads are aligned if the pitch is a multiple of 4. The gap after a row of the
    // image may be read too, since it only feeds outputs that are never stored.
    global const float *corner = input + (size_t)(uint)top * pitch + (uint)left;
    uint columns = min((uint)(size.x + 3) / 4 * 4, pitch) - left, rows = size.y - top;
    bool is_inside = pitch % 4 == 0 && columns >= 4 * TILE_WIDTH && rows >= TILE_HEIGHT;
#else
    global const float *corner = input + (long)top * pitch + left;
    bool is_inside = left >= 0 && left <= size.x - 4 * TILE_WIDTH && //
                     top >= 0 && top <= size.y - TILE_HEIGHT;
#endif

    if (GROUP >= TILE_WIDTH && is_inside) {
        // Each work-item copies from one column of quads. The loop is unrolled, so that the
        // work-item's loads are in flight together.
        uint x = item % TILE_WIDTH, y = item / TILE_WIDTH;
        if (y >= LOAD_ROWS)
            return;
#ifdef BORDER_VALID
        global const float4 *from = (global const float4 *)(corner + y * pitch) + x;
#pragma unroll
        for (uint row = 0; row < TILE_HEIGHT; row += LOAD_ROWS, from += pitch / 4 * LOAD_ROWS)
            if (row + LOAD_ROWS <= TILE_HEIGHT || row + y < TILE_HEIGHT)
                tile[row * TILE_WIDTH + item] = *from;
#else
        // A border shifts the tile by half the filter, so the tile's quads may not be aligned.
        global const float *from = corner + y * pitch;
#pragma unroll
        for (uint row = 0; row < TILE_HEIGHT; row += LOAD_ROWS, from += pitch * LOAD_ROWS)
            if (row + LOAD_ROWS <= TILE_HEIGHT || row + y < TILE_HEIGHT)
                tile[row * TILE_WIDTH + item] = vload4(x, from);
#endif
    } else {
#pragma unroll 8
        for (uint i = item; i < 4 * TILE; i += GROUP) {
            uint x = i % (4 * TILE_WIDTH), y = i / (4 * TILE_WIDTH);
#ifdef BORDER_VALID
            ((local float *)tile)[i] = corner[min(y, rows - 1) * pitch + min(x, columns - 1)];
#else
            ((local float *)tile)[i] = pixel(input, pitch, size, left + x, top + y);
#endif
        }
    }
}

INLINE Window read_window(local const float4 *tile, int y, int count)
{
    float4 left = tile[y * TILE_WIDTH];
    return (Window){left, count > 1 ? tile[y * TILE_WIDTH + 1] : left};
}

// Adds the products of `count` neighbouring filter columns, at most four.
INLINE void add_columns(float4 *sums, local const float4 *tile, Quads filter, int count);
INLINE void finish_sums(float4 *sums);

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void
convolve(IMAGES, PLACE, Weights weights)
{
    local float4 tile[TILE];
    uint left = get_group_id(0) * GROUP_X * 4, top = get_group_id(1) * GROUP_Y * ROWS;
    load_tile(tile, input, input_pitch, input_size, origin.x + left, origin.y + top);
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 sums[SUM_ROWS], totals[SUM_ROWS];
#pragma unroll
    for (int row = 0; row < SUM_ROWS; row++)
        sums[row] = totals[row] = 0;

    local const float4 *corner = tile + get_local_id(1) * ROWS * TILE_WIDTH + get_local_id(0);
    // This loop is not unrolled, because the code would outgrow the instruction cache.
#pragma nounroll
    for (int i = 0; i < FILTER_WIDTH / 4; i++) {
        add_columns(sums, corner + i, QUADS(weights) + i, 4);
#pragma unroll
        for (int row = 0; row < SUM_ROWS; row++)
            if (LONG_SUMS)
                CARRY(float4, sums[row], totals[row]);
    }
    if (FILTER_WIDTH % 4 != 0)
        add_columns(sums, corner + FILTER_WIDTH / 4, QUADS(weights) + FILTER_WIDTH / 4,
                    FILTER_WIDTH % 4);
#pragma unroll
    for (int row = 0; row < SUM_ROWS; row++)
        if (LONG_SUMS)
            sums[row] += totals[row];
    finish_sums(sums);

    uint x = get_global_id(0) * 4, y = get_global_id(1) * ROWS;
    output += first_output + (size_t)y * output_pitch + x;
    if (output_pitch % 4 == 0 && x + 4 <= width && y + ROWS <= height) {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            *(global float4 *)(output + row * output_pitch) = sums[row];
        return;
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        if (x < width && y + row < height)
            store_part(output + row * output_pitch, sums[row], width - x);
}
