// Rung 14, for CPUs: long rows in wide vectors.
//
// A core has caches in place of local memory, and prefetches best along a row. So a work-item
// walks along a RUN of two rows, keeping 2 x DEPTH vectors of sums in registers: enough
// independent multiply-adds to hide each one's latency. A vector read from the input serves both
// rows. Limited by memory for small filters and by arithmetic for large ones.
//
// The host defines FILTER_WIDTH, FILTER_HEIGHT, RUN, and LANES: the floats in a register.

#include "common.h"

#define PASTE(a, b) a##b
#define VECTOR_OF(lanes) PASTE(float, lanes)
typedef VECTOR_OF(LANES) Vector;

// The same, at any float's address. Only `packed` may lower a type's alignment.
typedef struct __attribute__((packed, aligned(4))) {
    Vector floats;
} Unaligned;

// Twelve sums, two weights and the input fill AVX2's sixteen registers.
#define DEPTH 6
#define SPAN (DEPTH * LANES)

// Adds one input row to the upper sums with one filter row, and to the lower with another.
INLINE void add_row(global const float *pixels, Vector *upper, FILTER_SPACE float *upper_weights,
                    Vector *lower, FILTER_SPACE float *lower_weights)
{
#pragma unroll 1
    for (int i = 0; i < FILTER_WIDTH; i++) {
#pragma unroll
        for (int v = 0; v < DEPTH; v++) {
            Vector values = ((global const Unaligned *)(pixels + i + v * LANES))->floats;
            if (upper)
                upper[v] += PRODUCT(upper_weights[i], values);
            if (lower)
                lower[v] += PRODUCT(lower_weights[i], values);
        }
    }
}

INLINE void store_row(global float *output, const Vector *sums)
{
#pragma unroll
    for (int v = 0; v < DEPTH; v++)
((global Unaligned *)(output + v * LANES))->floats = sums[v];
}

// SPAN outputs in one row, and the same in the next if `both`.
INLINE void span(global const float *input, size_t input_pitch, global float *output,
                 size_t output_pitch, FILTER_SPACE float *filter, bool both)
{
    Vector upper[DEPTH] = {0}, lower[DEPTH] = {0};
    add_row(input, upper, filter, 0, 0);
#pragma unroll 1
    for (int j = 1; j < FILTER_HEIGHT; j++)
        add_row(input + j * input_pitch, upper, filter + j * FILTER_WIDTH, lower,
                filter + (j - 1) * FILTER_WIDTH);
    store_row(output, upper);
    if (both) {
        add_row(input + FILTER_HEIGHT * input_pitch, 0, 0, lower,
                filter + (FILTER_HEIGHT - 1) * FILTER_WIDTH);
        store_row(output + output_pitch, lower);
    }
}

INLINE float one_output(global const float *input, size_t input_pitch, FILTER_SPACE float *filter)
{
    float sum = 0;
    for (int j = 0; j < FILTER_HEIGHT; j++)
        for (int i = 0; i < FILTER_WIDTH; i++)
            sum += PRODUCT(filter[j * FILTER_WIDTH + i], input[j * input_pitch + i]);
    return sum;
}

kernel void convolve(IMAGES, FILTER_SPACE float *restrict filter)
{
    size_t left = get_global_id(0) * RUN, top = get_global_id(1) * 2;
    if (left >= width || top >= height)
        return;
    input += top * input_pitch + left;
    output += top * output_pitch + left;
    uint run = min(width - left, (size_t)RUN), rows = min(height - top, (size_t)2);

    if (run < SPAN) {
        for (size_t y = 0; y < rows; y++)
            for (uint x = 0; x < run; x++)
                output[y * output_pitch + x] =
                    one_output(input + y * input_pitch + x, input_pitch, filter);
        return;
    }
    // The last span steps back to end with the run, and makes a few outputs twice.
    for (uint x = 0; x < run; x += SPAN) {
        uint start = min(x, run - SPAN);
        span(input + start, input_pitch, output + start, output_pitch, filter, rows == 2);
    }
}
