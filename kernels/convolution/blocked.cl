// Rung 12, for GPUs: a local-memory tile, and a block of outputs in each work-item's registers.
//
// The tiled rung reads local memory once for every multiply-add. Here a work-item makes
// 4 x ROWS outputs, so two float4 reads feed up to 16 * ROWS of them, and nearly every
// instruction is a multiply-add. Limited by memory for small filters, and by arithmetic from
// about 9 x 9.

#define WEIGHT_ROWS FILTER_HEIGHT
#define SUM_ROWS ROWS

#include "block.h"

// Fully unrolled: each tile row is read once, and serves every output row that it lies under.
INLINE void add_columns(float4 *sums, local const float4 *tile, Quads filter, int count)
{
#pragma unroll
    for (int y = 0; y < TILE_ROWS_EACH; y++) {
        Window window = read_window(tile, y, count);
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            if (y >= row && y - row < FILTER_HEIGHT)
                sums[row] = add_window(sums[row], filter[(y - row) * FILTER_QUADS], window, count);
    }
}

INLINE void finish_sums(float4 *sums) {}
