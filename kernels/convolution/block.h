// What the blocked and paired rungs share: a tile in local memory, and a block of 4 x ROWS outputs
// for each work-item.
//
// The rung that includes this file defines SUM_ROWS first. It then provides add_columns(), and
// finish_sums() to leave the outputs in the first ROWS sums.
// The host defines FILTER_WIDTH, FILTER_HEIGHT, GROUP_X, GROUP_Y and ROWS.

#include "common.h"
#include "border.h"
#include "quads.h"

#define GROUP (GROUP_X * GROUP_Y)

// The tile covers the group's outputs and the apron that the filter reaches beyond them.
// Its width is measured in quads.
#define TILE_WIDTH (GROUP_X + (FILTER_WIDTH + 2) / 4)
#define TILE_HEIGHT (GROUP_Y * ROWS + FILTER_HEIGHT - 1)
#define TILE_ROWS_EACH (ROWS + FILTER_HEIGHT - 1) // the rows that one work-item reads
#define TILE (TILE_WIDTH * TILE_HEIGHT)
#define LOAD_ROWS (GROUP >= TILE_WIDTH ? GROUP / TILE_WIDTH : 1) // the rows copied at a time

// A border shifts the tile by half the filter, after which its quads are no longer aligned.
INLINE float4 load_quad(global const float *place)
{
#ifdef BORDER_VALID
    return *(global const float4 *)place;
#else
    return vload4(0, place);
#endif
}

// Copies a tile that lies wholly inside the image, from its corner on. A work-item keeps to one
// column, and its loop is unrolled, so that all its loads are in flight together.
INLINE void load_inner_tile(local float4 *tile, global const float *corner, uint pitch, uint item)
{
    uint x = item % TILE_WIDTH, y = item / TILE_WIDTH;
    if (y >= LOAD_ROWS)
        return;
    global const float *from = corner + y * pitch + 4 * x;
#pragma unroll
    for (uint row = 0; row < TILE_HEIGHT; row += LOAD_ROWS, from += pitch * LOAD_ROWS)
        if (row + LOAD_ROWS <= TILE_HEIGHT || row + y < TILE_HEIGHT)
            tile[row * TILE_WIDTH + item] = load_quad(from);
}

// Copies the tile whose corner is at pixel `at` of the image.
INLINE void load_tile(local float4 *tile, global const float *input, uint pitch, int2 size, int2 at)
{
    uint item = get_local_id(1) * GROUP_X + get_local_id(0);
    int columns = size.x;
#ifdef BORDER_VALID
    // The gap after a row may be read too, since it only feeds outputs that are never stored.
    columns = pitch % 4 == 0 ? (columns + 3) / 4 * 4 : 0;
#endif
    bool is_inside = at.x >= 0 && at.x <= columns - 4 * TILE_WIDTH && //
                     at.y >= 0 && at.y <= size.y - TILE_HEIGHT;
    if (GROUP >= TILE_WIDTH && is_inside) {
        load_inner_tile(tile, input + (size_t)at.y * pitch + at.x, pitch, item);
        return;
    }
#pragma unroll 8
    for (uint i = item; i < 4 * TILE; i += GROUP) {
        int x = i % (4 * TILE_WIDTH), y = i / (4 * TILE_WIDTH);
        ((local float *)tile)[i] = pixel(input, pitch, size, at.x + x, at.y + y);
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
    // A long job is several launches, each with an offset.
    int2 first_item = (int2)(get_global_offset(0), get_global_offset(1));
    int2 group = (int2)(get_group_id(0), get_group_id(1));
    int2 group_corner = (first_item + group * (int2)(GROUP_X, GROUP_Y)) * (int2)(4, ROWS);
    load_tile(tile, input, input_pitch, input_size, origin + group_corner);
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 sums[SUM_ROWS], totals[SUM_ROWS];
#pragma unroll
    for (int row = 0; row < SUM_ROWS; row++)
        sums[row] = totals[row] = 0;

    local const float4 *corner = tile + get_local_id(1) * ROWS * TILE_WIDTH + get_local_id(0);
    // Left as a loop: unrolled, it would outgrow the instruction cache.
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
    output += (size_t)(first_row + y) * output_pitch + x;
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
