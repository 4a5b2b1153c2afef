// Copies an image with its border around it, for the teaching rungs, whose kernels cannot read past
// an edge.

#include "common.h"
#include "border.h"

kernel void pad(IMAGES, PLACE)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        output[first_output + (size_t)y * output_pitch + x] =
            pixel(input, input_pitch, input_size, origin.x + x, origin.y + y);
}
