// Lists the cells that careful.cl must redo: those with a value that is too faint for the FFT.
//
// `limits` has the faintest value that can be trusted in each pair of tiles. The host defines
// CELL_HEIGHT.

#include "common.h"

kernel void judge(global const float *values, uint start, uint pitch, uint width, uint height,
                  int2 step, global const float *limits, global uint *cells, global uint *count)
{
    uint cell = get_global_id(0), cells_across = (width + 7) / 8;
    uint left = cell % cells_across * 8, top = cell / cells_across * CELL_HEIGHT;
    uint tiles_across = (width + step.x - 1) / step.x;

    for (uint y = top; y < min(top + CELL_HEIGHT, height); y++) {
        for (uint x = left; x < min(left + 8, width); x++) {
            float limit = limits[(y / step.y * tiles_across + x / step.x) / 2];
            if (limit == 0)
                continue;
            if (limit == INFINITY || fabs(values[start + y * pitch + x]) < limit) {
                cells[atomic_inc(count)] = cell;
                return;
            }
        }
    }
}
