// For CPUs: the overlap-save method of fft.cl, with tiles that fit a core's cache.
//
// Two tiles share one complex transform, as its real part and its imaginary part. One work-item
// takes such a pair through every step: load, transform the columns, transform the rows, multiply,
// transform both back, and store. Meanwhile it prefetches this pair's output and the next pair's
// input. Its speed is limited by stores to the L1 cache, and by the L2 cache's bandwidth.

#include "common.h"
#include "border.h"
#include "vectors.h"
#include "tiles.h"

typedef Vector Real;
#include "fft16.h"
#include "lines.h"

// In scratch, a pair of tiles is cut into strips of LANES columns. Each strip is an array of SIZE
// complex vectors, which lines.h calls a line. One extra line holds LANES transposed rows. Each line
// is padded by one element, so that the elements of one row map to different cache sets.
#define STRIPS (SIZE / LANES)
#define STRIP_PITCH (SIZE + 1)

// The vector of row y that starts at column x. `parts` points to the first strip's first real
// vector, or to its first imaginary one.
#define VECTOR_OF(parts, x, y) (parts)[2 * ((x) / LANES * STRIP_PITCH + (y))]

// The largest and the smallest (faintest) absolute value so far in each lane, as the floats' bits.
typedef WITH_LANES(int) Bits;
typedef struct {
    Bits largest, faintest;
} Range;

#define EMPTY_RANGE {(Bits)(0), (Bits)(INT_MAX)}

constant int LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

INLINE Vector note(Range *range, Vector values)
{
    Bits magnitude = WITH_LANES(as_int)(values) & INT_MAX;
    range->largest = magnitude > range->largest ? magnitude : range->largest;
    range->faintest = magnitude < range->faintest ? magnitude : range->faintest;
    return values;
}

// Updates `range` with the first `count` lanes. Returns `values` with the other lanes set to zero.
INLINE Vector note_first(Range *range, Vector values, int count)
{
    Bits is_wanted = WITH_LANES(vload)(0, LANE_NUMBERS) < count, faintest = range->faintest;
    values = note(range, is_wanted ? values : 0);
    range->faintest = is_wanted ? range->faintest : faintest;
    return values;
}

// The bits of the largest magnitude (in x) and of the faintest (in y), over all lanes of `range`.
INLINE uint2 extremes(Range range)
{
    int largest[LANES], faintest[LANES];
    WITH_LANES(vstore)(range.largest, 0, largest);
    WITH_LANES(vstore)(range.faintest, 0, faintest);
    uint2 result = (uint2)(0, INT_MAX);
    for (int i = 0; i < LANES; i++)
        result = (uint2)(max(result.x, (uint)largest[i]), min(result.y, (uint)faintest[i]));
    return result;
}

// Copies a tile's input, which starts at pixel `at`, to the real or the imaginary `parts`.
INLINE void load_tile(global Vector *parts, global const float *input, uint pitch, int2 size,
                      int2 at, Tile tile, int cutoff, bool of_magnitudes, Range *range)
{
    NOT_UNROLLED for (int y = 0; y < SIZE; y++) {
        int row = source(at.y + y, size.y), columns = y < tile.inputs.y ? tile.inputs.x : 0;
        bool is_inside = columns == SIZE && !is_zero(row) && at.x >= 0 && at.x + SIZE <= size.x;
        if (is_inside && cutoff == INT_MAX && !of_magnitudes) {
            global const float *pixels = input + (size_t)row * pitch + at.x;
            _Pragma("unroll 4") for (size_t x = 0; x < SIZE; x += LANES)
                VECTOR_OF(parts, x, y) = note(range, load_inside(pixels + x));
            continue;
        }
        NOT_UNROLLED for (int x = 0; x < SIZE; x += LANES) {
            Vector values = x < columns ? load_vector(input, pitch, row, at.x + x, size.x) : 0;
            values = (WITH_LANES(as_int)(values) & INT_MAX) > cutoff ? 0 : values;
            values = note_first(range, values, columns - x);
            VECTOR_OF(parts, x, y) = of_magnitudes ? fabs(values) : values;
        }
    }
}

// Copies a tile's results to the output, except those that the circular convolution made invalid.
INLINE void store_tile(global const Vector *parts, global float *output, uint pitch, Tile tile,
                       bool adds, Range *range)
{
    NOT_UNROLLED for (int y = 0; y < tile.outputs.y; y++) {
        global float *row = output + (size_t)(tile.corner.y + y) * pitch + tile.corner.x;
        size_t x = 0;
        NOT_UNROLLED for (; !adds && x + LANES <= tile.outputs.x; x += LANES)
            VECTOR_AT(global, row + x) = note(range, VECTOR_OF(parts, x, y));
        NOT_UNROLLED for (; x < tile.outputs.x; x += LANES) {
            int room = tile.outputs.x - x;
            Vector values = VECTOR_OF(parts, x, y);
            if (adds)
                values += load_vector(row + x, 0, 0, 0, min(room, LANES));
            store_vector(row + x, note_first(range, values, room), room);
        }
    }
}

// The part of an image of `size` that lies in the rectangle at `corner`.
INLINE Ahead rectangle(global const float *image, uint pitch, int2 size, int2 corner, int2 extent)
{
    int2 first = clamp(corner, (int2)(0), size - 1);
    extent = min(extent, size - first);
    return (Ahead){image + (size_t)first.y * pitch + first.x, pitch, 0, extent.x, extent.y};
}

INLINE void transform_columns(global Complex *strips, global const float2 *twiddles, Ahead *ahead)
{
    NOT_UNROLLED for (int strip = 0; strip < STRIPS; strip++) {
        first_stages(strips + strip * STRIP_PITCH, twiddles, ahead);
        last_stage(strips + strip * STRIP_PITCH, ahead);
    }
}

// One work-item makes the filter's spectrum, with the filter as its input.
kernel void make_spectrum(PARAMETERS)
{
    global Complex *strips = (global Complex *)scratch;
    Range unused = EMPTY_RANGE;
    Ahead nothing = {0};
    NOT_UNROLLED for (int part = 0; part < 2; part++)
        load_tile(&strips->re + part, input, input_pitch, input_size, origin,
                  find_tile(part, 1, 1, step, reach), INT_MAX, of_magnitudes, &unused);
    transform_columns(strips, twiddles, &nothing);
    NOT_UNROLLED for (int y = 0; y < SIZE; y += LANES) {
        global Complex *line = (global Complex *)spectrum + y * STRIPS;
        transpose_line(strips + y, STRIP_PITCH, line, LANES, &nothing);
        first_stages(line, twiddles, &nothing);
        last_stage(line, &nothing);
        NOT_UNROLLED for (int x = 0; x < SIZE; x++)
            line[x] = as_gain(line[x]);
    }
}

// The host launches up to one work-item for each core. Each has its own part of scratch, and takes
// a run of neighbouring pairs.
kernel void convolve(PARAMETERS)
{
    ulong item = get_global_id(0), items = get_global_size(0);
    global Complex *strips = (global Complex *)scratch + item * (STRIPS + 1) * STRIP_PITCH;
    global Complex *line = strips + STRIPS * STRIP_PITCH;
    output += first_output;

    uint end = (item + 1) * pair_count / items;
    for (uint index = item * pair_count / items; index < end; index++) {
        uint pair = pairs[first_pair + index];
        Range inputs = EMPTY_RANGE, outputs = EMPTY_RANGE;
        NOT_UNROLLED for (int part = 0; part < 2; part++) {
            Tile tile = find_tile(2 * pair + part, width, height, step, reach);
            load_tile(&strips->re + part, input, input_pitch, input_size, origin + tile.corner, tile,
                      cutoff, of_magnitudes, &inputs);
        }

        // The two tiles of a pair lie side by side, except at the end of a row of tiles.
        int2 here = find_tile(2 * pair, width, height, step, reach).corner;
        int2 next = find_tile(2 * pair + 2, width, height, step, reach).corner;
        int2 both = (int2)(2 * step.x, step.y);
        Ahead to_write = rectangle(output, output_pitch, (int2)(width, height), here, both);
        Ahead to_read = rectangle(input, input_pitch, input_size, origin + next, both + reach);

        transform_columns(strips, twiddles, &to_write);
        NOT_UNROLLED for (int y = 0; y < SIZE; y += LANES) {
            transpose_line(strips + y, STRIP_PITCH, line, LANES, &to_read);
            first_stages(line, twiddles, &to_read);
            apply_gains(line, (global const Complex *)spectrum + y * STRIPS, &to_read);
            first_stages_backwards(line, twiddles, &to_read);
            transpose_line(line, LANES, strips + y, STRIP_PITCH, &to_read);
        }
        NOT_UNROLLED for (int strip = 0; strip * LANES < step.x; strip++) {
            last_stage(strips + strip * STRIP_PITCH, &to_write);
            first_stages_backwards(strips + strip * STRIP_PITCH, twiddles, &to_write);
        }

        // apply_gains() swapped the real and imaginary parts, so the first tile is now the imaginary one.
        NOT_UNROLLED for (int part = 0; part < 2; part++)
            store_tile(&strips->im - part, output, output_pitch,
                       find_tile(2 * pair + part, width, height, step, reach), adds, &outputs);

        if (input_extremes) {
            atomic_max(&input_extremes[EXTREMES * pair + LARGEST_INPUT], extremes(inputs).x);
            atomic_min(&input_extremes[EXTREMES * pair + FAINTEST_INPUT], extremes(inputs).y);
        }
        if (output_extremes)
            atomic_min(&output_extremes[EXTREMES * pair + FAINTEST_OUTPUT], extremes(outputs).y);
    }
}
