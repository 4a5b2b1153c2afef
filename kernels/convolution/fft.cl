// Rung 15, for GPUs: overlap-save through the Fourier transform.
//
// Correlation is a plain product of spectra, so its cost hardly depends on the filter's size.
// The image is cut into overlapping tiles of 256 x 256. The filter is real, so two tiles ride
// in one complex transform, one as the real part and one as the imaginary. Three kernels run:
//
//     forward_rows     the rows of a pair of tiles -> scratch
//     filter_columns   columns of scratch: transform, times the filter's spectrum, and back
//     inverse_rows     rows of scratch -> the outputs that did not wrap round
//
// Limited by memory: each kernel reads and writes every tile once.
//
// The host defines LINES, the rows or columns that a work-group transforms together.

#include "common.h"

typedef float Real;
#include "fft16.h"

// The three kernels take the same arguments. They work on the pairs from `first_pair` on.
#define PARAMETERS                                                                         \
    IMAGES, uint filter_width, uint filter_height, global const float2 *restrict spectrum, \
        global const float2 *restrict twiddles, global float2 *restrict scratch, uint first_pair

// A line's 16 x 16 exchange square. Odd strides spread it over the banks in every direction.
#define SQUARE_PITCH 17
#define SQUARE (16 * SQUARE_PITCH + 1)

// A 256-point transform shared by 16 work-items. Before and after, work-item `part` holds
// points part, part + 16, part + 32 and so on. It is fft16()'s step again, on a 16 x 16 square
// that passes through local memory between its columns and its rows.
INLINE void fft256(Complex *x, uint part, local float2 *square, global const float2 *twiddles)
{
    fft16(x);
#pragma unroll
    for (int k = 0; k < 16; k++) {
        float2 turn = twiddles[16 * k + part];
        Complex turned = multiply(x[k], turn.x, turn.y);
        square[k * SQUARE_PITCH + part] = (float2)(turned.re, turned.im);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int n = 0; n < 16; n++) {
        float2 point = square[part * SQUARE_PITCH + n];
        x[n] = (Complex){point.x, point.y};
    }
    fft16(x);
}

// Global size (16, 256, pairs), in groups of (16, LINES, 1).
kernel void forward_rows(PARAMETERS)
{
    local float2 squares[LINES][SQUARE];
    uint part = get_local_id(0), line = get_global_id(1), pair = get_global_id(2);

    // Whatever lies past the image counts as zero.
    float halves[2][16];
#pragma unroll
    for (int side = 0; side < 2; side++) {
        uint2 at = tile_corner(2 * (first_pair + pair) + side, width, filter_width, filter_height) +
                   (uint2)(part, line);
        uint columns = at.y < height + filter_height - 1 ? width + filter_width - 1 : 0;
        global const float *start = input + (size_t)at.y * input_pitch + at.x;
#pragma unroll
        for (int n = 0; n < 16; n++)
            halves[side][n] = at.x + 16 * n < columns ? start[16 * n] : 0;
    }

    Complex x[16];
#pragma unroll
    for (int n = 0; n < 16; n++)
        x[n] = (Complex){halves[0][n], halves[1][n]};
    fft256(x, part, squares[get_local_id(1)], twiddles);

    scratch += (pair * SIZE + line) * SIZE + part;
#pragma unroll
    for (int k = 0; k < 16; k++)
        scratch[16 * k] = (float2)(x[k].re, x[k].im);
}

// Global size (256, 16, pairs), in groups of (LINES, 16, 1): neighbouring work-items take
// neighbouring columns, so that their reads are adjacent here too.
kernel void filter_columns(PARAMETERS)
{
    local float2 squares[LINES][SQUARE];
    uint part = get_local_id(1), column = get_global_id(0), pair = get_global_id(2);
    scratch += (pair * SIZE + part) * SIZE + column;
    spectrum += part * SIZE + column;

    Complex x[16];
#pragma unroll
    for (int n = 0; n < 16; n++) {
        float2 point = scratch[16 * n * SIZE];
        x[n] = (Complex){point.x, point.y};
    }
    fft256(x, part, squares[get_local_id(0)], twiddles);

    // The parts stay swapped from here until inverse_rows stores them.
#pragma unroll
    for (int k = 0; k < 16; k++) {
        float2 gain = spectrum[16 * k * SIZE];
        x[k] = swap_parts(multiply(x[k], gain.x, gain.y));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    fft256(x, part, squares[get_local_id(0)], twiddles);

#pragma unroll
    for (int n = 0; n < 16; n++)
        if (part + 16 * n < STEP_Y)
            scratch[16 * n * SIZE] = (float2)(x[n].re, x[n].im);
}

// Global size (16, STEP_Y rounded up, pairs), in groups of (16, LINES, 1).
kernel void inverse_rows(PARAMETERS)
{
    local float2 squares[LINES][SQUARE];
    uint part = get_local_id(0), line = get_global_id(1), pair = get_global_id(2);
    scratch += (pair * SIZE + line) * SIZE + part;

    Complex x[16];
#pragma unroll
    for (int k = 0; k < 16; k++) {
        float2 point = scratch[16 * k];
        x[k] = (Complex){point.x, point.y};
    }
    fft256(x, part, squares[get_local_id(1)], twiddles);

#pragma unroll
    for (int side = 0; side < 2; side++) {
        uint2 at = tile_corner(2 * (first_pair + pair) + side, width, filter_width, filter_height);
        uint columns = line < STEP_Y && at.y + line < height ? min(STEP_X, width - at.x) : 0;
        global float *start = output + (size_t)(at.y + line) * output_pitch + at.x + part;
#pragma unroll
        for (int n = 0; n < 16; n++)
            if (part + 16 * n < columns)
                start[16 * n] = side == 0 ? x[n].im : x[n].re;
    }
}
