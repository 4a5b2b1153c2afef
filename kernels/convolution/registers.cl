// The tiled rung with one change: a work-item makes ROWS outputs, one above the other.
//
// Their sums stay in registers. A value that is read from the tile lies under the filter for most
// of them, so one read feeds several multiply-adds. This is called register blocking.
//
// The host defines FILTER_WIDTH, FILTER_HEIGHT, GROUP_X, GROUP_Y and ROWS.

#include "common.h"

#define TILE_WIDTH (GROUP_X + FILTER_WIDTH - 1)
#define TILE_HEIGHT (GROUP_Y * ROWS + FILTER_HEIGHT - 1)

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void
convolve(IMAGES, FILTER_SPACE float *restrict filter)
{
    local float tile[TILE_HEIGHT][TILE_WIDTH];
    uint column = get_local_id(0), row = get_local_id(1);
    uint left = get_global_id(0) - column, top = (get_global_id(1) - row) * ROWS;

    for (uint j = row; j < TILE_HEIGHT; j += GROUP_Y) {
        size_t y = min(top + j, height + FILTER_HEIGHT - 2);
        for (uint i = column; i < TILE_WIDTH; i += GROUP_X)
            tile[j][i] = input[y * input_pitch + min(left + i, width + FILTER_WIDTH - 2)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // An array lives in registers only if every index is known when it is compiled. That is why
    // the loops over its elements are unrolled.
    float sums[ROWS] = {0}, totals[ROWS] = {0};
    for (uint i = 0; i < FILTER_WIDTH; i++) {
#pragma unroll
        for (int y = 0; y < ROWS + FILTER_HEIGHT - 1; y++) {
            float value = tile[row * ROWS + y][column + i];
            // For output k, this value lies under row y - k of the filter.
#pragma unroll
            for (int k = 0; k < ROWS; k++)
                if (y >= k && y - k < FILTER_HEIGHT)
                    sums[k] += PRODUCT(filter[(y - k) * FILTER_WIDTH + i], value);
        }
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            if (LONG_SUMS)
                CARRY(float, sums[k], totals[k]);
    }

    size_t x = left + column, y = top + row * ROWS;
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        if (x < width && y + k < height)
            output[(y + k) * output_pitch + x] = totals[k] + sums[k];
}
