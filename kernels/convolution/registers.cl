// tiled.cl with one change: a work-item computes ROWS vertically adjacent outputs.
//
// Their sums stay in registers. Most of these outputs need the same values from the tile, so one
// read from local memory serves several multiply-adds. This is called register blocking.
//
// The host defines FILTER_WIDTH, FILTER_HEIGHT, GROUP_X, GROUP_Y and ROWS.

// The tile is the input under the group's outputs, plus the border (apron) that the filter needs.
#define TILE_WIDTH (GROUP_X + FILTER_WIDTH - 1)
#define TILE_HEIGHT (GROUP_Y * ROWS + FILTER_HEIGHT - 1)

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))
void convolve(global const float *restrict input, uint input_pitch,
              global float *restrict output, uint output_pitch, uint width, uint height,
              constant float *restrict filter)
{
    local float tile[TILE_HEIGHT][TILE_WIDTH];
    uint column = get_local_id(0), row = get_local_id(1);
    uint left = get_global_id(0) - column, top = (get_global_id(1) - row) * ROWS;

    // The work-items share the copying of the tile. Past the input's edge they repeat the last
    // pixel. Those values affect only outputs that are never stored.
    for (uint j = row; j < TILE_HEIGHT; j += GROUP_Y) {
        size_t y = min(top + j, height + FILTER_HEIGHT - 2);
        for (uint i = column; i < TILE_WIDTH; i += GROUP_X)
            tile[j][i] = input[y * input_pitch + min(left + i, width + FILTER_WIDTH - 2)];
    }
    // Every work-item must reach the barrier, so none may return before it.
    barrier(CLK_LOCAL_MEM_FENCE);

    // The compiler can keep an array in registers only if every index is a compile-time constant.
    // That is why the loops over `sums` are unrolled.
    float sums[ROWS] = {0};
    for (uint i = 0; i < FILTER_WIDTH; i++) {
#pragma unroll
        for (int j = 0; j < ROWS + FILTER_HEIGHT - 1; j++) {
            float value = tile[row * ROWS + j][column + i];
            // For output k, this value lies under row j - k of the filter.
#pragma unroll
            for (int k = 0; k < ROWS; k++)
                if (j >= k && j - k < FILTER_HEIGHT)
                    sums[k] += filter[(j - k) * FILTER_WIDTH + i] * value;
        }
    }

    size_t x = left + column, y = top + row * ROWS;
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        if (x < width && y + k < height)
            output[(y + k) * output_pitch + x] = sums[k];
}
