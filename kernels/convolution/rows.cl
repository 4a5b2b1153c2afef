// For CPUs: long rows in wide vectors.
//
// A core has caches in place of local memory, and prefetches best along a row. So a work-item
// walks along a RUN of two rows, keeping 2 x DEPTH vectors of sums in registers: enough
// independent multiply-adds to hide each one's latency. A vector read from the input serves both
// rows. Limited by memory for small filters and by arithmetic for large ones.
//
// The host defines FILTER_WIDTH, FILTER_HEIGHT, RUN and LANES.

#include "common.h"
#include "border.h"
#include "vectors.h"

// Twelve sums, two weights and the input fill AVX2's sixteen registers.
#define DEPTH 6
#define SPAN (DEPTH * LANES)

// The pixels under a span, in whole vectors.
#define LINE ((SPAN + FILTER_WIDTH - 1 + LANES - 1) / LANES * LANES)

// With LONG_SUMS, the terms between two carries.
#define TERMS_PER_CARRY 64

// The sums of a span in an upper and a lower row.
typedef struct {
    Vector upper[DEPTH], lower[DEPTH], upper_totals[DEPTH], lower_totals[DEPTH];
    int terms;
} Sums;

// Adds one input row to the upper sums with filter row j, and to the lower with row j - 1. The
// row is read from the image, or where it crosses the edge from a `line` that was gathered.
INLINE void add_row(Sums *sums, global const float *pixels, const float *line, bool is_gathered,
                    FILTER_SPACE float *filter, int j, bool to_upper, bool to_lower)
{
#pragma unroll 1
    for (int i = 0; i < FILTER_WIDTH; i++) {
        float upper = to_upper ? filter[j * FILTER_WIDTH + i] : 1;
        float lower = to_lower ? filter[(j - 1) * FILTER_WIDTH + i] : 1;
#pragma unroll
        for (int v = 0; v < DEPTH; v++) {
            Vector values = is_gathered ? VECTOR_AT(private const, line + i + v * LANES)
                                        : VECTOR_AT(global const, pixels + i + v * LANES);
            if (to_upper)
                sums->upper[v] += PRODUCT(upper, values);
            if (to_lower)
                sums->lower[v] += PRODUCT(lower, values);
        }
        if (LONG_SUMS && ++sums->terms % TERMS_PER_CARRY == 0) {
#pragma unroll
            for (int v = 0; v < DEPTH; v++) {
                CARRY(Vector, sums->upper[v], sums->upper_totals[v]);
                CARRY(Vector, sums->lower[v], sums->lower_totals[v]);
            }
        }
    }
}

// Adds the input row that lies j rows below `at`.
INLINE void add_image_row(Sums *sums, global const float *input, uint pitch, int2 size, int2 at,
                          bool is_inside, FILTER_SPACE float *filter, int j, bool to_upper,
                          bool to_lower)
{
    if (is_inside) {
        global const float *pixels = input + (size_t)(at.y + j) * pitch + at.x;
        add_row(sums, pixels, 0, false, filter, j, to_upper, to_lower);
        return;
    }
    float line[LINE];
    int row = source(at.y + j, size.y);
#pragma unroll 1
    for (int i = 0; i < LINE; i += LANES)
        VECTOR_AT(private, line + i) = load_vector(input, pitch, row, at.x + i, size.x);
    add_row(sums, 0, line, true, filter, j, to_upper, to_lower);
}

// Makes a span of outputs whose filter starts at `at`, and stores those within `room`.
INLINE void span(global const float *input, uint pitch, int2 size, int2 at, bool is_inside,
                 FILTER_SPACE float *filter, global float *output, uint output_pitch, int2 room)
{
    Sums sums;
    sums.terms = 0;
#pragma unroll
    for (int v = 0; v < DEPTH; v++)
        sums.upper[v] = sums.lower[v] = sums.upper_totals[v] = sums.lower_totals[v] = 0;

    add_image_row(&sums, input, pitch, size, at, is_inside, filter, 0, true, false);
#pragma unroll 1
    for (int j = 1; j < FILTER_HEIGHT; j++)
        add_image_row(&sums, input, pitch, size, at, is_inside, filter, j, true, true);
    add_image_row(&sums, input, pitch, size, at, is_inside, filter, FILTER_HEIGHT, false, true);

#pragma unroll
    for (int v = 0; v < DEPTH; v++) {
        Vector upper = LONG_SUMS ? sums.upper_totals[v] + sums.upper[v] : sums.upper[v];
        store_vector(output + v * LANES, upper, room.x - v * LANES);
    }
#pragma unroll
    for (int v = 0; v < DEPTH; v++) {
        Vector lower = LONG_SUMS ? sums.lower_totals[v] + sums.lower[v] : sums.lower[v];
        if (room.y > 1)
            store_vector(output + output_pitch + v * LANES, lower, room.x - v * LANES);
    }
}

kernel void convolve(IMAGES, PLACE, FILTER_SPACE float *restrict filter)
{
    size_t left = get_global_id(0) * RUN, top = get_global_id(1) * 2;
    if (left >= width || top >= height)
        return;
    output += first_output + top * output_pitch + left;
    int run = min(width - left, (size_t)RUN), rows = min(height - top, (size_t)2);

    for (int x = 0; x < run; x += SPAN) {
        // The last span steps back to end with the run, and makes a few outputs twice.
        int start = max(min(x, run - SPAN), 0);
        int2 at = origin + (int2)(left + start, top);
        bool is_inside = at.x >= 0 && at.x <= input_size.x - (SPAN + FILTER_WIDTH - 1) && //
                         at.y >= 0 && at.y < input_size.y - FILTER_HEIGHT;
        // Two calls, so that the usual one is compiled with no tests in it.
        if (is_inside && run >= SPAN && rows == 2)
            span(input, input_pitch, input_size, at, true, filter, output + start, output_pitch,
                 (int2)(SPAN, 2));
        else
            span(input, input_pitch, input_size, at, false, filter, output + start, output_pitch,
                 (int2)(run - start, rows));
    }
}
