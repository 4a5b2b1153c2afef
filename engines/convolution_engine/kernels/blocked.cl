// For GPUs: the registers rung, four columns at a time.
//
// A work-item makes 4 x ROWS outputs and moves floats in fours. Two reads then feed up to
// 16 * ROWS multiply-adds, and there is little else to do. Limited by memory for small filters,
// and by arithmetic from about 9 x 9.

#define SUM_ROWS ROWS

#include "block.h"

// Adds the products of `count` filter columns. The loops are fully unrolled: each tile row is read
// once, and serves every output row that needs it.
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
