// The rows rung for a filter that is a column times a row: both passes in one kernel.
//
// A work-item takes a RUN of outputs in each of ROWS rows. It runs the column filter into lines
// that stay in the cache, and then runs the row filter along those lines. Limited by memory for
// small filters, and by loads for large ones.
//
// The weights are the row's and then the column's. The filter's size is an argument, so that one
// build serves every size. The host defines MOST_HEIGHT, MOST_REACH and what stored.h asks for.

#include "common.h"
#include "border.h"
#include "stored.h"

// The most input rows that a work-item reads.
#define MOST_INPUT_ROWS (ROWS + MOST_HEIGHT - 1)
// The floats in a line between the two passes. The row pass reads up to MOST_REACH values past its
// last span, and the column pass may write one more span past those values.
#define LINE (ROUND_UP(RUN, SPAN) + ROUND_UP(MOST_REACH, LANES) + SPAN)
typedef Vector Line[LINE / LANES];

// Runs the column filter on a span of the image's columns from x on, and writes the results into
// each line from index i on.
INLINE void filter_columns(Line *lines, int i, global const Input *input, uint pitch,
                           const int *rows, int x, FILTER_SPACE float *weights, int count)
{
    // This loop is not unrolled. If it were, compilers would make one sum after the other, and each
    // multiply-add would wait for the one before.
    Vector sums[ROWS][DEPTH] = {{0}};
#pragma unroll 1
    for (int j = 0; j < ROWS + count - 1; j++) {
        if (is_zero(rows[j]))
            continue;
        Vector values[DEPTH];
#pragma unroll
        for (int v = 0; v < DEPTH; v++)
            values[v] = load_inside(input + (size_t)rows[j] * pitch + x + v * LANES);
        add_to_rows(sums, values, weights, 1, j, count);
    }
    FOR_EACH_SUM(k, v) lines[k][i / LANES + v] = sums[k][v];
}

// Runs the column filter on one vector of the image's columns from x on, which may cross the edge
// of the image. The results go into each line from index i on.
INLINE void filter_edge_columns(Line *lines, int i, global const Input *input, uint pitch,
                                const int *rows, int x, int len, FILTER_SPACE float *weights,
                                int count)
{
    // The input is loaded a column at a time, so that the border is applied to each column only
    // once.
    Vector values[MOST_INPUT_ROWS];
    ONE_AT_A_TIME for (int lane = 0; lane < LANES; lane++) {
        int column = source_column(x + lane, len);
        ONE_AT_A_TIME for (int j = 0; j < ROWS + count - 1; j++) {
            bool is_blank = is_zero(rows[j]) || is_zero(column);
            ((float *)&values[j])[lane] = is_blank ? 0 : input[(size_t)rows[j] * pitch + column];
        }
    }
    Vector sums[ROWS] = {0};
#pragma unroll 1
    for (int j = 0; j < count; j++)
#pragma unroll
        for (int k = 0; k < ROWS; k++)
            sums[k] += PRODUCT(weights[j], values[k + j]);
#pragma unroll
    for (int k = 0; k < ROWS; k++)
        lines[k][i / LANES] = sums[k];
}

// Runs the row filter along a span of each line, from place x on.
INLINE void filter_rows(Vector results[ROWS][DEPTH], Line *lines, int x, FILTER_SPACE float *weights,
                        int count)
{
    Vector sums[ROWS][DEPTH] = {{0}};
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        FOR_EACH_SUM(k, v) {
            float *place = (float *)lines[k] + x + i * CHANNELS + v * LANES;
            sums[k][v] += PRODUCT(weights[i], VECTOR_AT(private, place));
        }
    }
    FOR_EACH_SUM(k, v) results[k][v] = sums[k][v];
}

kernel void convolve(STORED_IMAGES, PLACE, global uint *all_clipped, uint filter_width,
                     uint filter_height, FILTER_SPACE float *restrict weights)
{
    size_t left = get_global_id(0) * RUN, top = get_global_id(1) * ROWS;
    if (left >= width || top >= height)
        return;
    int2 room = (int2)(min(width - left, (size_t)RUN), min(height - top, (size_t)ROWS));

    int rows[MOST_INPUT_ROWS];
    ONE_AT_A_TIME for (int j = 0; j < ROWS + filter_height - 1; j++)
        rows[j] = source(origin.y + (int)top + j, input_size.y);

    Line lines[ROWS];
    FILTER_SPACE float *column_weights = weights + filter_width;
    int needed = ROUND_UP(room.x, SPAN) + (filter_width - 1) * CHANNELS;
    for (int i = 0; i < needed;) {
        int x = origin.x + (int)left + i;
        if (x >= 0 && x <= input_size.x - SPAN) {
            filter_columns(lines, i, input, input_pitch, rows, x, column_weights, filter_height);
            i += SPAN;
        } else {
            filter_edge_columns(lines, i, input, input_pitch, rows, x, input_size.x, column_weights,
                                filter_height);
            i += LANES;
        }
    }

    output += first_output + top * output_pitch + left;
    Counts clipped = 0;
    for (int x = 0; x < room.x; x += SPAN) {
        Vector results[ROWS][DEPTH];
        filter_rows(results, lines, x, weights, filter_width);
        store_span(output + x, output_pitch, results, room - (int2)(x, 0), IS_LARGE, &clipped);
    }
    finish(all_clipped, clipped);
}
