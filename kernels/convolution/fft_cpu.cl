// Rung 16, for CPUs: fft.cl's overlap-save, in the shape that a core wants.
//
// One work-item takes a pair of tiles through all three passes while they sit in its cache.
// A vector holds 8 neighbouring lines, so the transform itself never shuffles lanes; only the
// change from columns to rows and back does, 8 x 8 at a time. Limited by arithmetic and by the
// second-level cache.

#include "common.h"

#define LANES 8
typedef float8 Real;
typedef struct __attribute__((packed, aligned(4))) {
    float8 floats;
} Unaligned;
#include "fft16.h"

// Scratch and spectrum are laid out as [band][x]: a vector holds 8 vertical frequencies. One
// spare entry a band keeps a walk across the bands out of a single cache set.
#define BANDS (SIZE / LANES)
#define BAND_PITCH (SIZE + 1)

// fft16()'s step again, on a 16 x 16 square.
static void fft256(Complex *line, global const float2 *twiddles)
{
    Complex square[SIZE], x[16];
    for (int part = 0; part < 16; part++) {
#pragma unroll
        for (int n = 0; n < 16; n++)
            x[n] = line[part + 16 * n];
        fft16(x);
#pragma unroll
        for (int k = 0; k < 16; k++) {
            float2 turn = twiddles[16 * part + k];
            square[16 * part + k] = k == 0 ? x[k] : multiply(x[k], turn.x, turn.y);
        }
    }
    for (int part = 0; part < 16; part++) {
#pragma unroll
        for (int n = 0; n < 16; n++)
            x[n] = square[part + 16 * n];
        fft16(x);
#pragma unroll
        for (int k = 0; k < 16; k++)
            line[part + 16 * k] = x[k];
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

// Eight floats from (x, y) on. Whatever lies past `size` counts as zero.
INLINE float8 load(global const float *image, size_t pitch, uint x, uint y, uint2 size)
{
    if (y < size.y && x + LANES <= size.x)
        return ((global const Unaligned *)(image + y * pitch + x))->floats;
    float values[LANES] = {0};
    for (uint i = 0; y < size.y && x + i < size.x; i++)
        values[i] = image[y * pitch + x + i];
    return vload8(0, values);
}

// Stores those of eight floats that lie before `end`.
INLINE void store(global float *image, size_t pitch, uint x, uint y, uint2 end, float8 vector)
{
    if (y < end.y && x + LANES <= end.x) {
((global Unaligned *)(image + y * pitch + x))->floats = vector;
        return;
    }
    float values[LANES];
    vstore8(vector, 0, values);
    for (uint i = 0; y < end.y && x + i < end.x; i++)
        image[y * pitch + x + i] = values[i];
}

kernel void convolve(IMAGES, uint filter_width, uint filter_height,
                     global const float16 *restrict spectrum,
                     global const float2 *restrict twiddles, global float16 *restrict scratch,
                     uint pairs)
{
    global Complex *tile = (global Complex *)scratch + get_global_id(0) * BANDS * BAND_PITCH;
    uint2 step = (uint2)(STEP_X, STEP_Y), size = (uint2)(width, height);
    uint2 input_size = size + (uint2)(filter_width - 1, filter_height - 1);
    Complex line[SIZE];

    for (uint pair = get_global_id(0); pair < pairs; pair += get_global_size(0)) {
        uint2 a = tile_corner(2 * pair, width, filter_width, filter_height);
        uint2 b = tile_corner(2 * pair + 1, width, filter_width, filter_height);

        // Down the columns, 8 at a time.
        for (uint x = 0; x < SIZE; x += LANES) {
            for (uint y = 0; y < SIZE; y++)
                line[y] = (Complex){load(input, input_pitch, a.x + x, a.y + y, input_size),
                                    load(input, input_pitch, b.x + x, b.y + y, input_size)};
            fft256(line, twiddles);
            for (uint band = 0; band < BANDS; band++) {
                transpose_complex(line + band * LANES);
                for (uint i = 0; i < LANES; i++)
                    tile[band * BAND_PITCH + x + i] = line[band * LANES + i];
            }
        }

        // Along the rows, times the filter's spectrum, and back. The parts stay swapped.
        for (uint band = 0; band < BANDS; band++) {
            for (uint x = 0; x < SIZE; x++)
                line[x] = tile[band * BAND_PITCH + x];
            fft256(line, twiddles);
            for (uint x = 0; x < SIZE; x++) {
                Complex gain = ((global const Complex *)spectrum)[band * SIZE + x];
                line[x] = swap_parts(multiply(line[x], gain.re, gain.im));
            }
            fft256(line, twiddles);
            for (uint x = 0; x < SIZE; x++)
                tile[band * BAND_PITCH + x] = line[x];
        }

        // Back up the columns that did not wrap round.
        uint2 a_end = min(a + step, size), b_end = min(b + step, size);
        for (uint x = 0; x < step.x; x += LANES) {
            for (uint band = 0; band < BANDS; band++) {
                for (uint i = 0; i < LANES; i++)
                    line[band * LANES + i] = tile[band * BAND_PITCH + x + i];
                transpose_complex(line + band * LANES);
            }
            fft256(line, twiddles);
            for (uint y = 0; y < step.y; y++) {
                store(output, output_pitch, a.x + x, a.y + y, a_end, line[y].im);
                store(output, output_pitch, b.x + x, b.y + y, b_end, line[y].re);
            }
        }
    }
}
