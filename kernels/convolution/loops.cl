// plain.cl again, with five ways to write the inner loop.
//
//     rung          the host defines
//     plain         nothing; this stands in where plain.cl cannot take the filter
//     unrolled      UNROLLED
//     unrolled-if   UNROLLED, BRANCHES
//     float4        VECTOR
//     float4-if     VECTOR, BRANCHES
//
// Each has a "-fixed" twin, for which the host also defines FILTER_WIDTH and FILTER_HEIGHT. The
// compiler then knows every trip count, unrolls the loops itself and drops dead branches.
//
// Limited by loads: each multiply-add fetches both of its operands.

#include "common.h"

#ifdef FILTER_WIDTH
#define COLUMNS FILTER_WIDTH
#define ROWS FILTER_HEIGHT
#else
#define COLUMNS filter_width
#define ROWS filter_height
#endif

// The products of one filter row's last `count` weights, at most three.
INLINE float add_remainder(float sum, global const float *pixels, FILTER_SPACE float *weights,
                           uint count)
{
#ifdef BRANCHES
    if (count > 0)
        sum += PRODUCT(weights[0], pixels[0]);
    if (count > 1)
        sum += PRODUCT(weights[1], pixels[1]);
    if (count > 2)
        sum += PRODUCT(weights[2], pixels[2]);
#else
    for (uint i = 0; i < count; i++)
        sum += PRODUCT(weights[i], pixels[i]);
#endif
    return sum;
}

kernel void convolve(IMAGES, uint filter_width, uint filter_height,
                     FILTER_SPACE float *restrict filter)
{
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0, total = 0;
    float4 sums = 0, totals = 0;
    for (uint j = 0; j < ROWS; j++) {
        global const float *pixels = input + (y + j) * input_pitch + x;
        FILTER_SPACE float *weights = filter + j * COLUMNS;
        uint i = 0;
#if defined(VECTOR)
        // Four separate sums, which need not wait for one another.
        for (; i + 4 <= COLUMNS; i += 4)
            sums += PRODUCT(vload4(0, weights + i), vload4(0, pixels + i));
        sum = add_remainder(sum, pixels + i, weights + i, COLUMNS % 4);
#elif defined(UNROLLED)
        // A quarter as many tests and jumps.
        for (; i + 4 <= COLUMNS; i += 4) {
            sum += PRODUCT(weights[i], pixels[i]);
            sum += PRODUCT(weights[i + 1], pixels[i + 1]);
            sum += PRODUCT(weights[i + 2], pixels[i + 2]);
            sum += PRODUCT(weights[i + 3], pixels[i + 3]);
        }
        sum = add_remainder(sum, pixels + i, weights + i, COLUMNS % 4);
#else
        for (; i < COLUMNS; i++)
            sum += PRODUCT(weights[i], pixels[i]);
#endif
        if (LONG_SUMS) {
            CARRY(float, sum, total);
            CARRY(float4, sums, totals);
        }
    }
    if (LONG_SUMS) {
        sum += total;
        sums += totals;
    }
    output[y * output_pitch + x] = sum + (sums.x + sums.y + sums.z + sums.w);
}
