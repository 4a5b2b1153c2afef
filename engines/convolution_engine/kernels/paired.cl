// For GPUs: the blocked rung with three multiplications in place of four.
//
// Take two output rows, two filter rows u and v, and the three input rows a, b and c under them:
//
//     upper = u a + v b = (u + v) b + u (a - b)
//     lower = u b + v c = (u + v) b + v (c - b)
//
// The first term is shared. The host adds the filter rows once, and each difference serves all
// of a work-item's pairs of rows. This is Winograd's smallest filtering algorithm.
//
// Pairing pays where arithmetic is the limit. Its price is that terms must cancel, so an output's
// rounding error is proportional to its largest neighbour, and an infinity would turn into NaN.

// A work-item's sums are its ROWS rows of outputs, followed by the shared term of each pair of
// rows. The weights are the filter's rows, followed by the sum u + v of each pair of filter rows.
#define SUM_ROWS (ROWS + ROWS / 2)

#include "block.h"

INLINE Window difference(Window a, Window b)
{
    return (Window){a.left - b.left, a.right - b.right};
}

INLINE void add_columns(float4 *sums, local const float4 *tile, Quads filter, int count)
{
    Window a = read_window(tile, 0, count);
#pragma unroll
    for (int y = 0; y + 1 < TILE_ROWS_EACH; y += 2) {
        Window b = read_window(tile, y + 1, count);
        Window c = read_window(tile, y + 2 < TILE_ROWS_EACH ? y + 2 : y, count);
        Window above = difference(a, b), below = difference(c, b);
#pragma unroll
        for (int row = 0; row < ROWS; row += 2) {
            int j = y - row;
            if (j < 0 || j >= FILTER_HEIGHT)
                continue;
            float4 *upper = sums + row, *lower = upper + 1, *shared = sums + ROWS + row / 2;
            float4 u = filter[j * FILTER_QUADS];
            if (j + 1 < FILTER_HEIGHT) {
                float4 v = filter[(j + 1) * FILTER_QUADS];
                float4 both = filter[(FILTER_HEIGHT + j / 2) * FILTER_QUADS];
                *shared = add_window(*shared, both, b, count);
                *upper = add_window(*upper, u, above, count);
                *lower = add_window(*lower, v, below, count);
            } else {
                // If the filter's height is odd, its last row has no partner, and is added
                // directly.
                *upper = add_window(*upper, u, a, count);
                *lower = add_window(*lower, u, b, count);
            }
        }
        a = c;
    }
}

INLINE void finish_sums(float4 *sums)
{
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        sums[row] += sums[ROWS + row / 2];
}
