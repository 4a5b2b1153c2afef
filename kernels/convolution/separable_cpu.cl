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
INLINE void filter_columns(float lines[ROWS][LINE], int i, global const float *input, uint pitch,
                           const int *rows, int x, FILTER_SPACE float *weights)
{
    Vector sums[ROWS][DEPTH] = {{0}};
#pragma unroll
    for (int j = 0; j < INPUT_ROWS; j++) {
#pragma unroll
        for (int v = 0; v < DEPTH; v++) {
            Vector values = 0;
            if (!is_zero(rows[j]))
                values = VECTOR_AT(global const, input + (size_t)rows[j] * pitch + x + v * LANES);
#pragma unroll
            for (int k = 0; k < ROWS; k++)
                if (j >= k && j - k < FILTER_HEIGHT)
                    sums[k][v] += PRODUCT(weights[j - k], values);
        }
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++)
#pragma unroll
        for (int v = 0; v < DEPTH; v++)
            VECTOR_AT(private, &lines[k][i + v * LANES]) = sums[k][v];
}

// The same for a span that crosses the edge of the image.
INLINE void filter_edge_columns(float lines[ROWS][LINE], int i, global const float *input,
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
            VECTOR_AT(private, &lines[k][i + v * LANES]) = sum;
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

    Vector storage[ROWS][LINE / LANES];
    float(*lines)[LINE] = (float(*)[LINE])storage;
    int needed = (run + SPAN - 1) / SPAN * SPAN + FILTER_WIDTH - 1;
    for (int i = 0; i < needed; i += SPAN) {
        int x = origin.x + (int)left + i;
        if (x >= 0 && x <= input_size.x - SPAN)
            filter_columns(lines, i, input, input_pitch, rows, x, weights + FILTER_WIDTH);
        else
            filter_edge_columns(lines, i, input, input_pitch, rows, x, input_size.x,
                                weights + FILTER_WIDTH);
    }

    output += (first_row + top) * output_pitch + left;
    for (int x = 0; x < run; x += SPAN) {
        Vector sums[ROWS][DEPTH] = {{0}};
#pragma unroll 1
        for (int i = 0; i < FILTER_WIDTH; i++)
#pragma unroll
            for (int k = 0; k < ROWS; k++)
#pragma unroll
                for (int v = 0; v < DEPTH; v++)
                    sums[k][v] +=
                        PRODUCT(weights[i], VECTOR_AT(private, &lines[k][x + i + v * LANES]));
#pragma unroll
        for (int k = 0; k < ROWS; k++)
#pragma unroll
            for (int v = 0; v < DEPTH; v++)
                if (top + k < height)
                    store_vector(output + k * output_pitch + x + v * LANES, sums[k][v],
                                 run - x - v * LANES);
    }
}
