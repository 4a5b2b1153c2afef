// What the blocked and paired rungs share: a tile in local memory, the weights, and a block of
// 4 x ROWS outputs for each work-item.
//
// The rung that includes this file defines WEIGHT_ROWS and SUM_ROWS first. It then provides
// add_columns(), and finish_sums() to leave the outputs in the first ROWS sums.
// The host defines FILTER_WIDTH, FILTER_HEIGHT, GROUP_X, GROUP_Y and ROWS.

#include "common.h"

// Where a compiler finds nothing to unroll, that is no fault.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#define GROUP (GROUP_X * GROUP_Y)

// The tile covers the group's outputs and the apron that the filter reaches beyond them.
// It is measured in quads of four floats.
#define TILE_WIDTH (GROUP_X + (FILTER_WIDTH + 2) / 4)
#define TILE_HEIGHT (GROUP_Y * ROWS + FILTER_HEIGHT - 1)
#define TILE_ROWS_EACH (ROWS + FILTER_HEIGHT - 1) // the rows that one work-item reads
#define TILE (TILE_WIDTH * TILE_HEIGHT)
#define LOAD_ROWS (GROUP >= TILE_WIDTH ? GROUP / TILE_WIDTH : 1)

// Each filter row is padded to whole quads. On NVIDIA's GPUs, weights that fit are passed by value:
// a multiply-add can take such an argument as an operand, with no load and no register.
#define FILTER_QUADS ((FILTER_WIDTH + 3) / 4)
#ifdef WEIGHTS_BY_VALUE
typedef struct {
    float4 quads[WEIGHT_ROWS * FILTER_QUADS];
} Weights;
typedef const float4 *Quads;
#define QUADS(weights) weights.quads
#else
typedef FILTER_SPACE float4 *Weights, *Quads;
#define QUADS(weights) weights
#endif

// Copies the tile whose corner is at `input`, where `columns` x `rows` floats remain.
INLINE void load_tile(local float4 *tile, global const float *input, uint pitch, uint columns,
                      uint rows)
{
    uint item = get_local_id(1) * GROUP_X + get_local_id(0);
    bool whole = pitch % 4 == 0 && columns >= 4 * TILE_WIDTH && rows >= TILE_HEIGHT;
    if (GROUP >= TILE_WIDTH && whole) {
        // A work-item keeps to one column. Unrolled, so that its loads are in flight together.
        uint x = item % TILE_WIDTH, y = item / TILE_WIDTH;
        if (y >= LOAD_ROWS)
            return;
        global const float4 *from = (global const float4 *)(input + y * pitch) + x;
#pragma unroll
        for (uint row = 0; row < TILE_HEIGHT; row += LOAD_ROWS, from += pitch / 4 * LOAD_ROWS)
            if (row + LOAD_ROWS <= TILE_HEIGHT || row + y < TILE_HEIGHT)
                tile[row * TILE_WIDTH + item] = *from;
    } else {
        // Past the image the edge is repeated. That only feeds outputs that are never stored.
#pragma unroll 8
        for (uint i = item; i < 4 * TILE; i += GROUP) {
            uint x = min(i % (4 * TILE_WIDTH), columns - 1);
            uint y = min(i / (4 * TILE_WIDTH), rows - 1);
            ((local float *)tile)[i] = input[y * pitch + x];
        }
    }
}

// Eight neighbouring floats of a tile row: all that four outputs need under four weights.
typedef struct {
    float4 left, right;
} Window;

INLINE Window read_window(local const float4 *tile, int y, int count)
{
    float4 left = tile[y * TILE_WIDTH];
    return (Window){left, count > 1 ? tile[y * TILE_WIDTH + 1] : left};
}

// Adds the products of the first `count` weights to four outputs.
INLINE float4 add_window(float4 sum, float4 weights, Window window, int count)
{
    float4 l = window.left, r = window.right;
    sum += PRODUCT(weights.x, l);
    if (count > 1)
        sum += PRODUCT(weights.y, (float4)(l.y, l.z, l.w, r.x));
    if (count > 2)
        sum += PRODUCT(weights.z, (float4)(l.z, l.w, r.x, r.y));
    if (count > 3)
        sum += PRODUCT(weights.w, (float4)(l.w, r.x, r.y, r.z));
    return sum;
}

// Adds the products of `count` neighbouring filter columns, at most four.
INLINE void add_columns(float4 *sums, local const float4 *tile, Quads filter, int count);
INLINE void finish_sums(float4 *sums);

// Stores the first `count` of four floats, one by one.
INLINE void store_part(global float *place, float4 floats, uint count)
{
    place[0] = floats.x;
    if (count > 1)
        place[1] = floats.y;
    if (count > 2)
        place[2] = floats.z;
    if (count > 3)
        place[3] = floats.w;
}

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void
convolve(IMAGES, Weights weights)
{
    local float4 tile[TILE];
    uint left = get_group_id(0) * GROUP_X * 4, top = get_group_id(1) * GROUP_Y * ROWS;
    load_tile(tile, input + (size_t)top * input_pitch + left, input_pitch,
              min((width + FILTER_WIDTH + 2) / 4 * 4, input_pitch) - left,
              height + FILTER_HEIGHT - 1 - top);
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 sums[SUM_ROWS];
#pragma unroll
    for (int row = 0; row < SUM_ROWS; row++)
        sums[row] = 0;

    local const float4 *corner = tile + get_local_id(1) * ROWS * TILE_WIDTH + get_local_id(0);
    // Left as a loop: unrolled, it would outgrow the instruction cache.
#pragma nounroll
    for (int i = 0; i < FILTER_WIDTH / 4; i++)
        add_columns(sums, corner + i, QUADS(weights) + i, 4);
    if (FILTER_WIDTH % 4 != 0)
        add_columns(sums, corner + FILTER_WIDTH / 4, QUADS(weights) + FILTER_WIDTH / 4,
                    FILTER_WIDTH % 4);
    finish_sums(sums);

    uint x = get_global_id(0) * 4, y = get_global_id(1) * ROWS;
    output += (size_t)y * output_pitch + x;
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
