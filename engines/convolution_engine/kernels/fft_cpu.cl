// For CPUs: the overlap-save method of fft.cl, arranged to suit a core's cache and vectors.
//
// One work-item takes a pair of tiles through all three passes while they sit in its cache.
// A vector holds 8 neighbouring lines, so the transform itself never shuffles lanes; only the
// change from columns to rows and back does, 8 x 8 at a time. Limited by arithmetic and by the
// second-level cache.

#include "common.h"
#include "border.h"
#include "vectors.h"
#include "tiles.h"

typedef float8 Real;
#include "fft16.h"

// Scratch and spectrum are laid out as [band][x], where a band is 8 vertical frequencies, one in
// each lane of a vector. Each band of scratch has one spare entry, so that the entries at the
// same x do not all fall into a single cache set.
#define BANDS (SIZE / LANES)
#define BAND_PITCH (SIZE + 1)

// Transforms 8 lines at once, one in each lane. The three loops are the three steps of transform()
// in fft.cl. With this function inlined at each call, AMD's and Intel's GPU compilers take a minute.
static __attribute__((noinline)) void transform(Complex *line, global const float2 *twiddles)
{
    Complex square[SIZE], x[16];
    for (int part = 0; part < PARTS; part++) {
#pragma unroll
        for (int n = 0; n < 16; n++)
            x[n] = line[part + PARTS * n];
        fft16(x);
#pragma unroll
        for (int k = 0; k < 16; k++) {
            float2 turn = twiddles[PARTS * k + part];
            square[16 * part + k] = k == 0 ? x[k] : multiply(x[k], turn.x, turn.y);
        }
    }
    for (int i = 0; RADIX > 1 && i < 256; i++) {
#pragma unroll
        for (int r = 0; r < RADIX; r++)
            x[r] = square[i + 256 * r];
        fft_radix(x);
#pragma unroll
        for (int r = 0; r < RADIX; r++) {
            float2 turn = twiddles[PARTS * (i / 16) + 16 * r];
            square[i + 256 * r] = r == 0 ? x[r] : multiply(x[r], turn.x, turn.y);
        }
    }
    for (int part = 0; part < PARTS; part++) {
#pragma unroll
        for (int n = 0; n < 16; n++)
            x[n] = square[part % 16 + part / 16 * 256 + 16 * n];
        fft16(x);
#pragma unroll
        for (int k = 0; k < 16; k++)
            line[part + PARTS * k] = x[k];
    }
}

// Transposes 8 x 8 floats in three rounds, of single floats, pairs and halves.
INLINE void transpose(float8 *v)
{
    float8 s[8], t[8];
#pragma unroll
    for (int i = 0; i < 8; i += 2) {
        float8 a = v[i], b = v[i + 1];
        s[i] = (float8)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5);
        s[i + 1] = (float8)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float8 a = s[i / 2 * 4 + i % 2], b = s[i / 2 * 4 + i % 2 + 2];
        t[2 * i] = (float8)(a.s0, a.s1, b.s0, b.s1, a.s4, a.s5, b.s4, b.s5);
        t[2 * i + 1] = (float8)(a.s2, a.s3, b.s2, b.s3, a.s6, a.s7, b.s6, b.s7);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float8 a = t[i], b = t[i + 4];
        v[i] = (float8)(a.s0, a.s1, a.s2, a.s3, b.s0, b.s1, b.s2, b.s3);
        v[i + 4] = (float8)(a.s4, a.s5, a.s6, a.s7, b.s4, b.s5, b.s6, b.s7);
    }
}

INLINE void transpose_complex(Complex *block)
{
    float8 re[LANES], im[LANES];
#pragma unroll
    for (int i = 0; i < LANES; i++) {
        re[i] = block[i].re;
        im[i] = block[i].im;
    }
    transpose(re);
    transpose(im);
#pragma unroll
    for (int i = 0; i < LANES; i++)
        block[i] = (Complex){re[i], im[i]};
}

// The bits of the largest and of the faintest magnitude so far, lane by lane.
typedef struct {
    int8 largest, faintest;
} Range;

// Updates `range` with the first `count` of eight values. Returns those values, with zeros in the
// other lanes.
INLINE float8 note(Range *range, float8 values, int count)
{
    int8 is_wanted = (int8)(0, 1, 2, 3, 4, 5, 6, 7) < count;
    int8 bits = as_int8(values) & is_wanted, magnitude = bits & INT_MAX;
    int8 faint = magnitude | (~is_wanted & INT_MAX);
    range->largest = magnitude > range->largest ? magnitude : range->largest;
    range->faintest = faint < range->faintest ? faint : range->faintest;
    return as_float8(bits);
}

// The bits of the largest magnitude (in x) and of the faintest (in y), over all lanes of `range`.
static uint2 extremes(Range range)
{
    int largest[LANES], faintest[LANES];
    vstore8(range.largest, 0, largest);
    vstore8(range.faintest, 0, faintest);
    uint2 result = (uint2)(0, INT_MAX);
    for (int i = 0; i < LANES; i++)
        result = (uint2)(max(result.x, (uint)largest[i]), min(result.y, (uint)faintest[i]));
    return result;
}

// Loads eight columns of a tile, from column x on, into every other vector of `line`. Those vectors
// are the real parts, or the imaginary parts, of a line of Complex points.
INLINE void load_columns(float8 *line, global const float *input, uint pitch, int2 size, int2 origin,
                         Tile tile, int x, int cutoff, bool of_magnitudes, Range *range)
{
    int2 at = origin + tile.corner;
    int rows = x < tile.inputs.x ? tile.inputs.y : 0;
    for (int y = 0; y < rows; y++) {
        float8 values = load_vector(input, pitch, source(at.y + y, size.y), at.x + x, size.x);
        values = (as_int8(values) & INT_MAX) > cutoff ? 0 : values;
        values = note(range, values, tile.inputs.x - x);
        line[2 * y] = of_magnitudes ? fabs(values) : values;
    }
    for (int y = rows; y < SIZE; y++)
        line[2 * y] = 0;
}

INLINE void store_columns(const float8 *line, global float *output, uint pitch, Tile tile, int x,
                          bool adds, Range *range)
{
    int room = tile.outputs.x - x;
    for (int y = 0; room > 0 && y < tile.outputs.y; y++) {
        global float *row = output + (size_t)(tile.corner.y + y) * pitch + tile.corner.x + x;
        float8 values = line[2 * y];
        if (adds)
            values += load_vector(row, 0, 0, 0, min(room, LANES));
        store_vector(row, note(range, values, room), room);
    }
}

// Transforms down the columns of tiles a and b, 8 at a time, into `bands`.
static Range forward_columns(global Complex *bands, global const float *input, uint pitch, int2 size,
                             int2 origin, Tile a, Tile b, int cutoff, bool of_magnitudes,
                             global const float2 *twiddles)
{
    Complex line[SIZE];
    Range range = {(int8)(0), (int8)(INT_MAX)};
    for (int x = 0; x < SIZE; x += LANES) {
        load_columns(&line[0].re, input, pitch, size, origin, a, x, cutoff, of_magnitudes, &range);
        load_columns(&line[0].im, input, pitch, size, origin, b, x, cutoff, of_magnitudes, &range);
        transform(line, twiddles);
        for (int band = 0; band < BANDS; band++) {
            transpose_complex(line + band * LANES);
            for (int i = 0; i < LANES; i++)
                bands[band * BAND_PITCH + x + i] = line[band * LANES + i];
        }
    }
    return range;
}

// One work-item makes the filter's spectrum, with the filter as its input.
kernel void make_spectrum(PARAMETERS)
{
    global Complex *bands = (global Complex *)scratch;
    Tile a = find_tile(0, 1, 1, step, reach), b = find_tile(1, 1, 1, step, reach);
    forward_columns(bands, input, input_pitch, input_size, origin, a, b, INT_MAX, of_magnitudes,
                    twiddles);
    Complex line[SIZE];
    for (int band = 0; band < BANDS; band++) {
        for (int x = 0; x < SIZE; x++)
            line[x] = bands[band * BAND_PITCH + x];
        transform(line, twiddles);
        for (int x = 0; x < SIZE; x++)
            ((global Complex *)spectrum)[band * SIZE + x] = as_gain(line[x]);
    }
}

// The host launches up to one work-item for each core. Each work-item has its own part of scratch,
// and they share out the pairs of tiles.
kernel void convolve(PARAMETERS)
{
    global Complex *bands = (global Complex *)scratch + get_global_id(0) * BANDS * BAND_PITCH;
    output += first_output;
    Complex line[SIZE];

    for (uint index = get_global_id(0); index < pair_count; index += get_global_size(0)) {
        uint pair = pairs[first_pair + index];
        Tile a = find_tile(2 * pair, width, height, step, reach);
        Tile b = find_tile(2 * pair + 1, width, height, step, reach);
        Range inputs = forward_columns(bands, input, input_pitch, input_size, origin, a, b,
                                       cutoff, of_magnitudes, twiddles);

        // Transform along the rows, multiply by the filter's spectrum, and transform back. The real
        // and imaginary parts stay swapped until the outputs are stored.
        for (int band = 0; band < BANDS; band++) {
            for (int x = 0; x < SIZE; x++)
                line[x] = bands[band * BAND_PITCH + x];
            transform(line, twiddles);
            for (int x = 0; x < SIZE; x++) {
                Complex gain = ((global const Complex *)spectrum)[band * SIZE + x];
                line[x] = swap_parts(multiply(line[x], gain.re, gain.im));
            }
            transform(line, twiddles);
            for (int x = 0; x < SIZE; x++)
                bands[band * BAND_PITCH + x] = line[x];
        }

        // Transform the columns back and store them, leaving out those that wrapped round.
        Range outputs = {(int8)(0), (int8)(INT_MAX)};
        for (int x = 0; x < max(a.outputs.x, b.outputs.x); x += LANES) {
            for (int band = 0; band < BANDS; band++) {
                for (int i = 0; i < LANES; i++)
                    line[band * LANES + i] = bands[band * BAND_PITCH + x + i];
                transpose_complex(line + band * LANES);
            }
            transform(line, twiddles);
            store_columns(&line[0].im, output, output_pitch, a, x, adds, &outputs);
            store_columns(&line[0].re, output, output_pitch, b, x, adds, &outputs);
        }

        if (input_extremes) {
            atomic_max(&input_extremes[EXTREMES * pair + LARGEST_INPUT], extremes(inputs).x);
            atomic_min(&input_extremes[EXTREMES * pair + FAINTEST_INPUT], extremes(inputs).y);
        }
        if (output_extremes)
            atomic_min(&output_extremes[EXTREMES * pair + FAINTEST_OUTPUT], extremes(outputs).y);
    }
}
