// Rung 12, for GPUs: a local-memory tile, and a block of outputs in each work-item's registers.
//
// The tiled rung reads local memory once for every multiply-add. Here a work-item makes
// 4 x ROWS outputs, so two float4 reads feed up to 16 * ROWS of them, and nearly every
// instruction is a multiply-add. Limited by memory for small filters, and by arithmetic from
// about 9 x 9.
//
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
#define TILE (TILE_WIDTH * TILE_HEIGHT)
#define LOAD_ROWS (GROUP >= TILE_WIDTH ? GROUP / TILE_WIDTH : 1)

// Each filter row is padded to whole quads. Weights that fit are passed by value: a GPU's
// multiply-add can take such an argument as an operand, with no load and no register.
#define FILTER_QUADS ((FILTER_WIDTH + 3) / 4)
#ifdef WEIGHTS_BY_VALUE
typedef struct {
    float4 quads[FILTER_HEIGHT * FILTER_QUADS];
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

// Adds the products of `count` neighbouring filter columns, at most four. Fully unrolled: each
// tile row is read once, and serves every output row that it lies under.
INLINE void add_columns(float4 *sums, local const float4 *tile, Quads filter, int count)
{
#pragma unroll
    for (int y = 0; y < ROWS + FILTER_HEIGHT - 1; y++) {
        float4 left = tile[y * TILE_WIDTH];
        float4 right = count > 1 ? tile[y * TILE_WIDTH + 1] : left;
        float4 over_1 = (float4)(left.y, left.z, left.w, right.x);
        float4 over_2 = (float4)(left.z, left.w, right.x, right.y);
        float4 over_3 = (float4)(left.w, right.x, right.y, right.z);
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            if (y < row || y - row >= FILTER_HEIGHT)
                continue;
            float4 weights = filter[(y - row) * FILTER_QUADS];
            sums[row] += PRODUCT(weights.x, left);
            if (count > 1)
                sums[row] += PRODUCT(weights.y, over_1);
            if (count > 2)
                sums[row] += PRODUCT(weights.z, over_2);
            if (count > 3)
                sums[row] += PRODUCT(weights.w, over_3);
        }
    }
}

// Stores the first `count` of four floats, one by one.
INLINE void store_part(global float *place, float4 quad, uint count)
{
    place[0] = quad.x;
    if (count > 1)
        place[1] = quad.y;
    if (count > 2)
        place[2] = quad.z;
    if (count > 3)
        place[3] = quad.w;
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

    float4 sums[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        sums[row] = 0;

    local const float4 *corner = tile + get_local_id(1) * ROWS * TILE_WIDTH + get_local_id(0);
    // Left as a loop: unrolled, it would outgrow the instruction cache.
#pragma nounroll
    for (int quad = 0; quad < FILTER_WIDTH / 4; quad++)
        add_columns(sums, corner + quad, QUADS(weights) + quad, 4);
    if (FILTER_WIDTH % 4 != 0)
        add_columns(sums, corner + FILTER_WIDTH / 4, QUADS(weights) + FILTER_WIDTH / 4,
                    FILTER_WIDTH % 4);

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
