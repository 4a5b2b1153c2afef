// For GPUs: overlap-save through the Fourier transform.
//
// Correlation is a plain product of spectra, so its cost hardly depends on the filter's size.
// The image is cut into overlapping square tiles, and three kernels run:
//
//     forward_rows     the rows of a pair of tiles -> scratch
//     filter_columns   columns of scratch: transform, times the filter's spectrum, and back
//     inverse_rows     rows of scratch -> the outputs that did not wrap round
//
// Limited by memory: each kernel reads and writes every tile once.
//
// The host defines LINES, the rows or columns that a work-group transforms together, and RADIX.

#include "common.h"
#include "border.h"
#include "tiles.h"

typedef float Real;
#include "fft16.h"

// A line of a tile is cut into 16 runs of PARTS points, and each of those into RADIX runs of 16.
#define PARTS (SIZE / 16)

// In local memory, a line of a tile is laid out as a "square" of 16 rows of PARTS points. The
// padding spreads the points over the banks, whichever way the work-items walk through them.
#define SQUARE_PITCH (PARTS + 1)
#define SQUARE (16 * SQUARE_PITCH + 16 / LINES)

INLINE Complex as_complex(float2 point)
{
    return (Complex){point.x, point.y};
}

INLINE float2 as_point(Complex x)
{
    return (float2)(x.re, x.im);
}

INLINE float2 turned(Complex x, float2 turn)
{
    return as_point(multiply(x, turn.x, turn.y));
}

// The transform of a line, shared by PARTS work-items. Before and after, work-item `part` holds
// points part, part + PARTS, part + 2 * PARTS and so on. Like fft16(), this is Cooley and Tukey's
// method, here in three steps of 16, RADIX and 16 points. Between the steps, the work-items
// exchange their points through local memory.
INLINE void transform(Complex *x, uint part, local float2 *square, global const float2 *twiddles)
{
    fft16(x);
#pragma unroll
    for (int k = 0; k < 16; k++)
        square[k * SQUARE_PITCH + part] = turned(x[k], twiddles[PARTS * k + part]);
    barrier(CLK_LOCAL_MEM_FENCE);

    local float2 *row = square + part % 16 * SQUARE_PITCH;
#if RADIX > 1
#pragma unroll
    for (int i = 0; i < 16; i += RADIX) {
        uint n = i + part / 16;
#pragma unroll
        for (int r = 0; r < RADIX; r++)
            x[r] = as_complex(row[n + 16 * r]);
        SMALL_FFT(RADIX, x);
        row[n] = as_point(x[0]);
#pragma unroll
        for (int r = 1; r < RADIX; r++)
            row[n + 16 * r] = turned(x[r], twiddles[PARTS * n + 16 * r]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

#pragma unroll
    for (int n = 0; n < 16; n++)
        x[n] = as_complex(row[part / 16 * 16 + n]);
    fft16(x);
}

INLINE uint magnitude_bits(float value)
{
    return as_uint(fabs(value));
}

// Loads this work-item's 16 pixels of a tile's row into `values`.
INLINE void load_row(float *values, global const float *input, uint pitch, int2 size, int2 origin,
                     Tile tile, int part, int line)
{
    int2 at = origin + tile.corner;
    int row = source(at.y + line, size.y), columns = line < tile.inputs.y ? tile.inputs.x : 0;
    if (!is_zero(row) && at.x >= 0 && at.x <= size.x - tile.inputs.x) {
        global const float *start = input + (size_t)row * pitch + at.x + part;
#pragma unroll
        for (int n = 0; n < 16; n++)
            values[n] = part + PARTS * n < columns ? start[PARTS * n] : 0;
        return;
    }
#pragma unroll
    for (int n = 0; n < 16; n++) {
        int x = part + PARTS * n;
        values[n] = x < columns ? pixel_in_row(input, pitch, row, at.x + x, size.x) : 0;
    }
}

// Transforms the rows of each pair of tiles into scratch. The global size is (PARTS, SIZE, pairs),
// in groups of (PARTS, LINES, 1).
kernel void forward_rows(PARAMETERS)
{
    local float2 squares[LINES][SQUARE];
    local uint group_largest, group_faintest;
    int part = get_local_id(0), line = get_global_id(1);
    uint slot = get_global_id(2), pair = pairs[first_pair + slot];
    bool is_leader = part == 0 && get_local_id(1) == 0;
    if (is_leader) {
        group_largest = 0;
        group_faintest = UINT_MAX;
    }

    Tile tiles[2];
    float halves[2][16];
#pragma unroll
    for (int side = 0; side < 2; side++) {
        tiles[side] = find_tile(2 * pair + side, width, height, step, reach);
        load_row(halves[side], input, input_pitch, input_size, origin, tiles[side], part, line);
    }

    uint largest = 0, faintest = UINT_MAX;
#pragma unroll
    for (int side = 0; side < 2; side++) {
        int columns = line < tiles[side].inputs.y ? tiles[side].inputs.x : 0;
#pragma unroll
        for (int n = 0; n < 16; n++) {
            if (magnitude_bits(halves[side][n]) > cutoff)
                halves[side][n] = 0;
            largest = max(largest, magnitude_bits(halves[side][n]));
            if (part + PARTS * n < columns)
                faintest = min(faintest, magnitude_bits(halves[side][n]));
            if (of_magnitudes)
                halves[side][n] = fabs(halves[side][n]);
        }
    }

    Complex x[16];
#pragma unroll
    for (int n = 0; n < 16; n++)
        x[n] = (Complex){halves[0][n], halves[1][n]};
    transform(x, part, squares[get_local_id(1)], twiddles);

    scratch += (slot * SIZE + line) * SIZE + part;
#pragma unroll
    for (int k = 0; k < 16; k++)
        scratch[PARTS * k] = as_point(x[k]);

    // The extremes are gathered in two steps, as the starter's histogram is: first within the
    // group, in local memory, and then by one work-item of each group, in global memory.
    if (input_extremes) {
        atomic_max(&group_largest, largest);
        atomic_min(&group_faintest, faintest);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (input_extremes && is_leader) {
        atomic_max(&input_extremes[EXTREMES * pair + LARGEST_INPUT], group_largest);
        atomic_min(&input_extremes[EXTREMES * pair + FAINTEST_INPUT], group_faintest);
    }
}

// Transforms each column of scratch, multiplies it by the filter's spectrum, and transforms it
// back. The global size is (SIZE, PARTS, pairs), in groups of (LINES, PARTS, 1): neighbouring
// work-items take neighbouring columns, so that their reads are adjacent.
kernel void filter_columns(PARAMETERS)
{
    local float2 squares[LINES][SQUARE];
    uint part = get_local_id(1), column = get_global_id(0), slot = get_global_id(2);
    scratch += (slot * SIZE + part) * SIZE + column;
    // The spectrum lies in the order in which the groups read it.
    spectrum += (get_group_id(0) * SIZE + part) * LINES + get_local_id(0);

    Complex x[16];
#pragma unroll
    for (int n = 0; n < 16; n++)
        x[n] = as_complex(scratch[PARTS * n * SIZE]);
    transform(x, part, squares[get_local_id(0)], twiddles);

    // The real and imaginary parts are swapped here, which makes the next two transforms inverse
    // ones. They stay swapped until inverse_rows stores them.
#pragma unroll
    for (int k = 0; k < 16; k++) {
        float2 gain = spectrum[PARTS * k * LINES];
        x[k] = swap_parts(multiply(x[k], gain.x, gain.y));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    transform(x, part, squares[get_local_id(0)], twiddles);

#pragma unroll
    for (int n = 0; n < 16; n++)
        if (part + PARTS * n < step.y)
            scratch[PARTS * n * SIZE] = as_point(x[n]);
}

// Finishes the filter's spectrum, after forward_rows has run with the filter as its input. The
// launch has the same shape as that of filter_columns.
kernel void make_spectrum(PARAMETERS)
{
    local float2 squares[LINES][SQUARE];
    uint part = get_local_id(1);
    scratch += part * SIZE + get_global_id(0);
    spectrum += (get_group_id(0) * SIZE + part) * LINES + get_local_id(0);

    Complex x[16];
#pragma unroll
    for (int n = 0; n < 16; n++)
        x[n] = as_complex(scratch[PARTS * n * SIZE]);
    transform(x, part, squares[get_local_id(0)], twiddles);
#pragma unroll
    for (int k = 0; k < 16; k++)
        spectrum[PARTS * k * LINES] = as_point(as_gain(x[k]));
}

// Transforms the rows of scratch back, and stores the outputs that did not wrap round. The global
// size is (PARTS, step.y rounded up, pairs), in groups of (PARTS, LINES, 1).
kernel void inverse_rows(PARAMETERS)
{
    local float2 squares[LINES][SQUARE];
    local uint group_faintest;
    int part = get_local_id(0), line = get_global_id(1);
    uint slot = get_global_id(2), pair = pairs[first_pair + slot];
    bool is_leader = part == 0 && get_local_id(1) == 0;
    if (is_leader)
        group_faintest = UINT_MAX;
    scratch += (slot * SIZE + line) * SIZE + part;

    Complex x[16];
#pragma unroll
    for (int k = 0; k < 16; k++)
        x[k] = as_complex(scratch[PARTS * k]);
    transform(x, part, squares[get_local_id(1)], twiddles);

    uint faintest = UINT_MAX;
#pragma unroll
    for (int side = 0; side < 2; side++) {
        Tile tile = find_tile(2 * pair + side, width, height, step, reach);
        int columns = line < tile.outputs.y ? tile.outputs.x : 0;
        size_t row = tile.corner.y + line;
        global float *start = output + first_output + row * output_pitch + tile.corner.x + part;
#pragma unroll
        for (int n = 0; n < 16; n++) {
            float value = side == 0 ? x[n].im : x[n].re;
            if (part + PARTS * n < columns) {
                value += adds ? start[PARTS * n] : 0;
                start[PARTS * n] = value;
                faintest = min(faintest, magnitude_bits(value));
            }
        }
    }

    if (output_extremes)
        atomic_min(&group_faintest, faintest);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (output_extremes && is_leader)
        atomic_min(&output_extremes[EXTREMES * pair + FAINTEST_OUTPUT], group_faintest);
}
