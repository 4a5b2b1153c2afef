// For CPUs: long rows in wide vectors.
//
// A core has caches in place of local memory, and prefetches best along a row. So a work-item
// walks along a RUN of ROWS rows, keeping ROWS x DEPTH vectors of sums in registers: enough
// independent multiply-adds to hide each one's latency. A vector read from the input serves all
// the rows. Limited by memory for small filters and by arithmetic for large ones.
//
// The host defines FILTER_WIDTH, FILTER_HEIGHT and what stored.h asks for.

#include "common.h"
#include "border.h"
#include "stored.h"

// The floats in one row of the input that a span of outputs needs, rounded up to whole vectors.
#define LINE ROUND_UP(SPAN + REACH, LANES)

// With LONG_SUMS, the number of terms that are added between one CARRY and the next.
#define TERMS_PER_CARRY 64

// The input that a span of outputs needs. `at` is the position of the filter's top left corner for
// the span's first output.
typedef struct {
    global const Input *image;
    uint pitch;
    int2 size, at;
    // Whether the input can be read straight from the image. Otherwise, the first `needed` values
    // of each row are copied.
    bool is_in_place;
    int needed;
} Window;

typedef struct {
    Vector parts[ROWS][DEPTH], totals[ROWS][DEPTH];
    int terms;
} Sums;

// Copies row j of the window, with its border, and turns it into floats.
INLINE void copy_row(float *line, Window window, int j)
{
    int row = source(window.at.y + j, window.size.y);
#pragma unroll 1
    for (int i = 0; i < LINE; i += LANES) {
        Vector values = 0;
        if (i < window.needed)
            values = load_vector(window.image, window.pitch, row, window.at.x + i, window.size.x);
        VECTOR_AT(private, line + i) = values;
    }
}

// Adds row j of the window to the sums, a column of the filter at a time. `sums` must be declared
// `private`: from OpenCL C 2.0 on, a pointer with no address space may point anywhere, and
// add_to_rows() would not take it.
INLINE void add_row(private Sums *sums, Window window, float *line, FILTER_SPACE float *filter,
                    int j)
{
    size_t start = (size_t)(window.at.y + j) * window.pitch + window.at.x;
    if (!window.is_in_place)
        copy_row(line, window, j);
#pragma unroll 1
    for (int i = 0; i < FILTER_WIDTH; i++) {
        Vector values[DEPTH];
#pragma unroll
        for (int v = 0; v < DEPTH; v++) {
            size_t x = i * CHANNELS + v * LANES;
            values[v] = window.is_in_place ? load_inside(window.image + start + x)
                                           : VECTOR_AT(private, line + x);
        }
        add_to_rows(sums->parts, values, filter + i, FILTER_WIDTH, j);
        if (LONG_SUMS && ++sums->terms % TERMS_PER_CARRY == 0)
            FOR_EACH_SUM(k, v) CARRY(Vector, sums->parts[k][v], sums->totals[k][v]);
    }
}

INLINE void sum_span(Vector results[ROWS][DEPTH], Window window, FILTER_SPACE float *filter)
{
    float line[LINE];
    Sums sums;
    sums.terms = 0;
    FOR_EACH_SUM(k, v) sums.parts[k][v] = sums.totals[k][v] = 0;

#pragma unroll 1
    for (int j = 0; j < INPUT_ROWS; j++)
        add_row(&sums, window, line, filter, j);
    FOR_EACH_SUM(k, v)
        results[k][v] = LONG_SUMS ? sums.totals[k][v] + sums.parts[k][v] : sums.parts[k][v];
}

kernel void convolve(STORED_IMAGES, PLACE, global uint *all_clipped,
                     FILTER_SPACE float *restrict filter)
{
    size_t left = get_global_id(0) * RUN, top = get_global_id(1) * ROWS;
    if (left >= width || top >= height)
        return;
    output += first_output + top * output_pitch + left;
    int2 room = (int2)(min(width - left, (size_t)RUN), min(height - top, (size_t)ROWS));

    Counts clipped = 0;
    for (int x = 0; x < room.x; x += SPAN) {
        int2 at = origin + (int2)(left + x, top);
        bool is_inside = at.x >= 0 && at.x <= input_size.x - (SPAN + REACH) && //
                         at.y >= 0 && at.y <= input_size.y - INPUT_ROWS;
        Window window = {.image = input, .pitch = input_pitch, .size = input_size, .at = at,
                         .is_in_place = false, .needed = room.x - x + REACH};

        // Integers are always copied, so that they are converted once for a span and not for each
        // column of the filter. sum_span() is called in both branches, so that the compiler
        // specialises each call for its value of `is_in_place`.
        Vector results[ROWS][DEPTH];
        if (is_inside && sizeof(Input) == sizeof(float)) {
            window.is_in_place = true;
            sum_span(results, window, filter);
        } else {
            sum_span(results, window, filter);
        }
        store_span(output + x, output_pitch, results, room - (int2)(x, 0), &clipped);
    }
    add_clipped(all_clipped, clipped);
}
