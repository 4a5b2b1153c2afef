// For CPUs: long rows in wide vectors.
//
// A core has caches in place of local memory, and prefetches best along a row. So a work-item
// walks along a RUN of ROWS rows, keeping ROWS x DEPTH vectors of sums in registers: enough
// independent multiply-adds to hide each one's latency. It takes the filter a column at a time, so
// that each vector of input and each weight is read once and serves all the rows. Limited by memory
// for small filters and by arithmetic for large ones.
//
// The host defines FILTER_WIDTH, FILTER_HEIGHT, SLAB and what stored.h asks for.

#include "common.h"
#include "border.h"
#include "stored.h"

// The loop over the filter's rows is unrolled, so a tall filter is taken SLAB rows at a time. These
// are the most input rows under a slab.
#define INPUT_ROWS (ROWS + SLAB - 1)
// The distance from the filter's first column to its last, counted in stored values.
#define REACH ((FILTER_WIDTH - 1) * CHANNELS)
// One row of the input that a span of outputs needs, rounded up to whole vectors.
#define LINE ROUND_UP(SPAN + REACH, LANES)
typedef Vector Line[LINE / LANES];

// With LONG_SUMS, the filter's columns that are added between one CARRY and the next.
#define COLUMNS_PER_CARRY (64 / SLAB)

// How far ahead of a span the input is prefetched, in values.
#define AHEAD 128

// The input under a slab, for a span of outputs. `at` is the position of its top left corner, and
// only the first `needed` values of each row feed outputs that are stored.
typedef struct {
    global const Input *image;
    uint pitch;
    int2 size, at;
    int needed;
} Window;

typedef struct {
    Vector parts[ROWS][DEPTH], totals[ROWS][DEPTH];
} Sums;

// Copies the rows of a window that crosses the image's edge, with its border.
static void copy_edge(Line *lines, Window window, int rows)
{
    for (int j = 0; j < rows; j++) {
        int row = source(window.at.y + j, window.size.y);
        for (int i = 0; i < LINE; i += LANES) {
            Vector values = 0;
            if (i < window.needed)
                values = load_vector(window.image, window.pitch, row, window.at.x + i, window.size.x);
            lines[j][i / LANES] = values;
        }
    }
}

// Adds the products of a slab of `height` filter rows. The input is `lines` if it `is_copied`, and
// otherwise the image from `corner` on. `sums` must be declared `private`: from OpenCL C 2.0 on, a
// pointer with no address space may point anywhere, and add_to_rows() would not take it.
INLINE void add_columns(private Sums *sums, bool is_copied, Line *lines, global const Input *corner,
                        size_t pitch, FILTER_SPACE float *slab, int height)
{
#pragma unroll 1
    for (int i = 0; i < FILTER_WIDTH; i++) {
#pragma unroll
        for (int j = 0; j < INPUT_ROWS; j++) {
            if (j >= ROWS + height - 1)
                continue;
            Vector values[DEPTH];
#pragma unroll
            for (int v = 0; v < DEPTH; v++) {
                size_t x = i * CHANNELS + v * LANES;
                values[v] = is_copied ? VECTOR_AT(private, (float *)lines[j] + x)
                                      : load_inside(corner + j * pitch + x);
            }
            add_to_rows(sums->parts, values, slab + i, FILTER_WIDTH, j, height);
        }
        if (LONG_SUMS && i % COLUMNS_PER_CARRY == 0)
            FOR_EACH_SUM(k, v) CARRY(Vector, sums->parts[k][v], sums->totals[k][v]);
    }
}

INLINE void add_slab(private Sums *sums, Window window, FILTER_SPACE float *slab, int height)
{
    Line lines[INPUT_ROWS];
    int rows = ROWS + height - 1;
    size_t pitch = window.pitch;
    if (window.at.x < 0 || window.at.x > window.size.x - LINE || //
        window.at.y < 0 || window.at.y > window.size.y - rows) {
        copy_edge(lines, window, rows);
    } else {
        // The span above has brought all but the last ROWS rows into the cache.
        global const Input *corner = window.image + window.at.y * pitch + window.at.x;
        FOR_EACH_SUM(k, v) FETCH_SOON(corner + (height - 1 + k) * pitch + v * LANES + AHEAD);

        // Integers are copied, so that they are converted once and not for each filter column. So
        // are rows that lie a multiple of 2 KiB apart, which would evict each other from the cache.
        bool would_evict = (pitch % 512 == 0) & (FILTER_WIDTH > 3);
        if (sizeof(Input) == sizeof(float) && !would_evict) {
            add_columns(sums, false, lines, corner, pitch, slab, height);
            return;
        }
#pragma unroll 1
        for (int j = 0; j < rows; j++)
            for (int i = 0; i < LINE; i += LANES)
                lines[j][i / LANES] = load_inside(corner + j * pitch + i);
    }
    add_columns(sums, true, lines, 0, 0, slab, height);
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
        Window window = {.image = input, .pitch = input_pitch, .size = input_size,
                         .at = origin + (int2)(left + x, top), .needed = room.x - x + REACH};
        Sums sums;
        FOR_EACH_SUM(k, v) sums.parts[k][v] = sums.totals[k][v] = 0;
#pragma unroll 1
        for (int j = 0; j + SLAB <= FILTER_HEIGHT; j += SLAB, window.at.y += SLAB)
            add_slab(&sums, window, filter + j * FILTER_WIDTH, SLAB);
        if (FILTER_HEIGHT % SLAB > 0)
            add_slab(&sums, window, filter + FILTER_HEIGHT / SLAB * SLAB * FILTER_WIDTH,
                     FILTER_HEIGHT % SLAB);

        Vector results[ROWS][DEPTH];
        FOR_EACH_SUM(k, v)
            results[k][v] = LONG_SUMS ? sums.totals[k][v] + sums.parts[k][v] : sums.parts[k][v];
        store_span(output + x, output_pitch, results, room - (int2)(x, 0), IS_LARGE, &clipped);
    }
    finish(all_clipped, clipped);
}
