// Lists the cells that careful.cl must redo: those with a value that is too faint for the FFT.
//
// `limits` has the faintest value that can be trusted in each pair of tiles. The host defines
// CELL_WIDTH and CELL_HEIGHT.

#include "common.h"

kernel void list_inexact_cells(global const float *values, uint start, uint pitch, uint width,
                               uint height, int2 step, global const float *limits,
                               global uint *cells, global uint *count)
{
    uint cell = get_global_id(0), cells_across = (width + CELL_WIDTH - 1) / CELL_WIDTH;
    uint left = cell % cells_across * CELL_WIDTH, top = cell / cells_across * CELL_HEIGHT;
    uint tiles_across = (width + step.x - 1) / step.x;

    for (uint y = top; y < min(top + CELL_HEIGHT, height); y++) {
        for (uint x = left; x < min(left + CELL_WIDTH, width); x++) {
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
