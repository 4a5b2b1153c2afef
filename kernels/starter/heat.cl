// One time step of heat diffusion in a plate, with one work-item for each cell.

// The host generates this header from the struct `Plate` in heat.rs.
#include "Plate.h"

// Each cell needs its neighbours' old temperatures, but work-groups can run in any order.
// So a step reads one buffer and writes another.
kernel void diffuse(global const float *now, global float *next, Plate plate)
{
    // The launch is rounded up to whole work-groups, so some work-items have no cell.
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x >= plate.width || y >= plate.height)
        return;

    size_t cell = y * plate.width + x;
    float left = x > 0 ? now[cell - 1] : plate.outside;
    float right = x + 1 < plate.width ? now[cell + 1] : plate.outside;
    float above = y > 0 ? now[cell - plate.width] : plate.outside;
    float below = y + 1 < plate.height ? now[cell + plate.width] : plate.outside;
    next[cell] = now[cell] + plate.rate * (left + right + above + below - 4 * now[cell]);
}
