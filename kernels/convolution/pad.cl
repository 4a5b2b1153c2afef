// Gives an image its border, so that the rungs need not know about borders. The host has
// worked out which column and row each padded one comes from; -1 stands for zero.

#include "common.h"

kernel void pad(IMAGES, global const int *columns, global const int *rows)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int column = columns[x], row = rows[y];
    bool outside = column < 0 || row < 0;
    output[y * output_pitch + x] = outside ? 0 : input[(size_t)row * input_pitch + column];
}
