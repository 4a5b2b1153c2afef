// The rung that takes anything: any filter, on any device, with sums that do not drift.
//
// `auto` falls back on this kernel.
//
// A work-item makes one cell of CELL_WIDTH x CELL_HEIGHT outputs. It slides a window of pixels
// along each input row, so one load feeds the whole cell. It needs no local memory.
//
// The host defines CELL_WIDTH and CELL_HEIGHT.

#include "common.h"
#include "border.h"

#define TERMS_PER_CARRY 32

#if CELL_WIDTH != 8
#error "a row of a cell is a float8"
#endif

// Work-item i makes cell i of `count`, which are numbered along the rows. A launch adds only the
// filter's rows from `filter_rows.x` up to `filter_rows.y`, so that a huge filter can be spread over
// several launches.
kernel void convolve(IMAGES, PLACE, uint filter_width, int2 filter_rows,
                     global const float *restrict filter, uint count)
{
    uint cell = get_global_id(0);
    if (cell >= count)
        return;
    uint across = (width + CELL_WIDTH - 1) / CELL_WIDTH;
    int left = cell % across * CELL_WIDTH, top = cell / across * CELL_HEIGHT;

    float8 sums[CELL_HEIGHT], totals[CELL_HEIGHT];
#pragma unroll
    for (int k = 0; k < CELL_HEIGHT; k++)
        sums[k] = totals[k] = 0;

    uint terms = 0;
    for (int y = filter_rows.x; y < filter_rows.y + CELL_HEIGHT - 1; y++) {
        int row = source(origin.y + top + y, input_size.y);
        float8 window = 0;
        // The steps with a negative i only fill the window, and add nothing to the sums.
        for (int i = 1 - CELL_WIDTH; i < (int)filter_width; i++) {
            window = window.s12345670;
            int x = origin.x + left + i + CELL_WIDTH - 1;
            window.s7 = pixel_in_row(input, input_pitch, row, x, input_size.x);
            if (i < 0)
                continue;
#pragma unroll
            for (int k = 0; k < CELL_HEIGHT; k++)
                if (y - k >= filter_rows.x && y - k < filter_rows.y)
                    sums[k] += PRODUCT(filter[(y - k) * filter_width + i], window);
            if (++terms % TERMS_PER_CARRY == 0) {
#pragma unroll
                for (int k = 0; k < CELL_HEIGHT; k++)
                    CARRY(float8, sums[k], totals[k]);
            }
        }
    }

#pragma unroll
    for (int k = 0; k < CELL_HEIGHT; k++) {
        global float *place = output + first_output + (size_t)(top + k) * output_pitch + left;
        float8 rest = totals[k] + sums[k];
        for (int i = 0; top + k < height && i < CELL_WIDTH && left + i < width; i++) {
            place[i] = filter_rows.x > 0 ? place[i] + rest.s0 : rest.s0;
            rest = rest.s12345670;
        }
    }
}
