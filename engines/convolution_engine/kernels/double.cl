// A correlation in double precision, for the images and filters that floats are not accurate enough
// for. It is the plain double loop, and is not tuned: each work-item makes 8 neighbouring outputs.

#include "common.h"
#include "border.h"

// Double precision is an extension. The host builds this file only for devices that have it.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// The 8 pixels from column x on. `row` must be a result of source().
INLINE double8 load_pixels(global const double *input, int width, int row, int x)
{
    if (is_zero(row))
        return 0;
    input += (size_t)row * width;
    if (x >= 0 && x <= width - 8)
        return vload8(0, input + x);
    double8 pixels = 0;
    for (int i = 0; i < 8; i++) {
        int column = source(x + i, width);
        pixels = pixels.s12345670;
        pixels.s7 = is_zero(column) ? 0 : input[column];
    }
    return pixels;
}

// Neither image has gaps between its rows. For the first output, the filter's top left corner lies
// on input pixel `origin`.
kernel void convolve(global const double *restrict input, int2 input_size,
                     global double *restrict output, int2 output_size, int2 origin,
                     global const double *restrict filter, int2 filter_size)
{
    int item = get_global_id(0), items_in_row = (output_size.x + 7) / 8;
    int x = item % items_in_row * 8, y = item / items_in_row;
    if (y >= output_size.y)
        return;

    double8 sums = 0;
    for (int j = 0; j < filter_size.y; j++) {
        int row = source(origin.y + y + j, input_size.y);
        for (int i = 0; i < filter_size.x; i++) {
            double weight = filter[j * filter_size.x + i];
            double8 pixels = load_pixels(input, input_size.x, row, origin.x + x + i);
            // As in scipy, a weight of at most 2^-52 does not pass a NaN or an infinity on.
            if (fabs(weight) <= 0x1p-52)
                pixels = fabs(pixels) < (double)INFINITY ? pixels : 0;
            sums += weight * pixels;
        }
    }

    output += (size_t)y * output_size.x;
    for (int end = min(x + 8, output_size.x); x < end; x++) {
        output[x] = sums.s0;
        sums = sums.s12345670;
    }
}

#endif
