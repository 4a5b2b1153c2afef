// The rows rung for a filter that is a column times a row: both passes in one kernel.
//
// A work-item takes a RUN of ROWS rows. It runs the column filter into lines that stay in its
// first-level cache, and then the row filter along those. Limited by memory for small filters,
// and by loads for large ones.
//
// The weights are the row's and then the column's. The host defines FILTER_WIDTH, FILTER_HEIGHT,
// RUN, ROWS and LANES.

#include "common.h"
#include "border.h"
#include "vectors.h"

// ROWS x DEPTH vectors of sums stay in registers.
#define DEPTH 2
#define SPAN (DEPTH * LANES)

#define INPUT_ROWS (ROWS + FILTER_HEIGHT - 1)

// Both passes work in whole spans, so a line has room for one too many of each.
#define LINE ((RUN + FILTER_WIDTH - 1) / SPAN * SPAN + 2 * SPAN)

// Fills a span of each line from place i on, out of the image's columns from x on.
INLINE void filter_columns(Vector lines[ROWS][LINE / LANES], int i, global const float *input,
                           uint pitch, const int *rows, int x, FILTER_SPACE float *weights)
{
    // A window of ROWS input rows slides down, so that each is read once. Left as a loop: unrolled,
    // compilers make one sum after the other, and each multiply-add waits for the last.
    Vector sums[ROWS][DEPTH] = {{0}}, window[ROWS][DEPTH] = {{0}};
#pragma unroll 1
    for (int j = 0; j < INPUT_ROWS; j++) {
        global const float *pixels = input + (size_t)rows[j] * pitch + x;
#pragma unroll
        for (int v = 0; v < DEPTH; v++) {
#pragma unroll
            for (int k = 1; k < ROWS; k++)
                window[k - 1][v] = window[k][v];
            window[ROWS - 1][v] = is_zero(rows[j]) ? 0 : VECTOR_AT(global const, pixels + v * LANES);
        }
        if (j < ROWS - 1)
            continue;
#pragma unroll
        for (int k = 0; k < ROWS; k++)
#pragma unroll
            for (int v = 0; v < DEPTH; v++)
                sums[k][v] += PRODUCT(weights[j - (ROWS - 1)], window[k][v]);
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++)
#pragma unroll
        for (int v = 0; v < DEPTH; v++)
            lines[k][i / LANES + v] = sums[k][v];
}

// The same for a span that crosses the edge of the image.
INLINE void filter_edge_columns(Vector lines[ROWS][LINE / LANES], int i, global const float *input,
                                uint pitch, const int *rows, int x, int len,
                                FILTER_SPACE float *weights)
{
#pragma unroll 1
    for (int v = 0; v < DEPTH; v++) {
        Vector column[INPUT_ROWS];
#pragma unroll 1
        for (int j = 0; j < INPUT_ROWS; j++)
            column[j] = load_vector(input, pitch, rows[j], x + v * LANES, len);
#pragma unroll 1
        for (int k = 0; k < ROWS; k++) {
            Vector sum = 0;
            for (int j = 0; j < FILTER_HEIGHT; j++)
                sum += PRODUCT(weights[j], column[k + j]);
            lines[k][i / LANES + v] = sum;
        }
    }
}

kernel void convolve(IMAGES, PLACE, FILTER_SPACE float *restrict weights)
{
    size_t left = get_global_id(0) * RUN, top = get_global_id(1) * ROWS;
    if (left >= width || top >= height)
        return;
    int run = min(width - left, (size_t)RUN);

    int rows[INPUT_ROWS];
    for (int j = 0; j < INPUT_ROWS; j++)
        rows[j] = source(origin.y + (int)top + j, input_size.y);

    Vector lines[ROWS][LINE / LANES];
    int needed = (run + SPAN - 1) / SPAN * SPAN + FILTER_WIDTH - 1;
    for (int i = 0; i < needed; i += SPAN) {
        int x = origin.x + (int)left + i;
        if (x >= 0 && x <= input_size.x - SPAN)
            filter_columns(lines, i, input, input_pitch, rows, x, weights + FILTER_WIDTH);
        else
            filter_edge_columns(lines, i, input, input_pitch, rows, x, input_size.x,
                                weights + FILTER_WIDTH);
    }

    output += first_output + top * output_pitch + left;
    for (int x = 0; x < run; x += SPAN) {
        Vector sums[ROWS][DEPTH] = {{0}};
#pragma unroll 1
        for (int i = 0; i < FILTER_WIDTH; i++)
#pragma unroll
            for (int k = 0; k < ROWS; k++)
#pragma unroll
                for (int v = 0; v < DEPTH; v++)
                    sums[k][v] += PRODUCT(
                        weights[i], VECTOR_AT(private, (float *)lines[k] + x + i + v * LANES));
#pragma unroll
        for (int k = 0; k < ROWS; k++)
#pragma unroll
            for (int v = 0; v < DEPTH; v++)
                if (top + k < height)
                    store_vector(output + k * output_pitch + x + v * LANES, sums[k][v],
                                 run - x - v * LANES);
    }
}
