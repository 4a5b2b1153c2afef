// Both sums tuned for a CPU, which reaches memory speed when each core reads a few long runs at
// once, since the core's prefetcher follows each run. Limited by memory.
//
// A work-item takes a stand, which is a run of STAND neighbouring trees. The host defines STAND,
// and the same names as for sum_plain.cl. Here `apple` counts only the apples that are touched.

#include "cpu.h"

// Eight apples, at any apple's address. Only `packed` may lower a type's alignment.
typedef struct __attribute__((packed, aligned(4))) {
    uint8 apples;
} Eight;

// With only a few apples in a tree, the plain AoS kernel's reads are fast, and writing the totals is
// a large part of the work. So sum_few() gathers totals in the cache, and then writes them with
// non-temporal stores.
INLINE void sum_few(global const uint *orchard, global uint *totals, size_t count)
{
    size_t tree = 0;
    for (; (size_t)totals % sizeof(uint8) == 0 && tree + 64 <= count; tree += 64) {
        uint sums[64];
        for (size_t i = 0; i < 64; i++) {
            uint sum = 0;
            for (size_t apple = 0; apple < APPLES; apple++)
                sum += orchard[(tree + i) * APPLES + apple];
            sums[i] = sum;
        }
        for (size_t i = 0; i < 64; i += 8)
            STREAM((global uint8 *)(totals + tree + i), vload8(0, sums + i));
    }
    AS_WRITTEN
    for (; tree < count; tree++) {
        uint sum = 0;
        for (size_t apple = 0; apple < APPLES; apple++)
            sum += orchard[tree * APPLES + apple];
        totals[tree] = sum;
    }
    FINISH_STREAMING();
}

// The plain AoS kernel already reads one long run. This kernel reads four runs side by side, one
// for each quarter of the stand.
kernel void sum_aos(global const uint *restrict orchard, global uint *restrict totals)
{
    size_t first = get_global_id(0) * STAND, count = min((size_t)TREES - first, (size_t)STAND);
    // With up to four apples in a tree, the compiler picks them out of whole vectors by shuffles.
    // More apples would take gather instructions.
    if ((APPLES <= 4) & (TOUCH == APPLES)) {
        sum_few(orchard + first * APPLES, totals + first, count);
        return;
    }
    size_t quarter = count / 4;
    global const uint(*trees)[APPLES] = (global const uint(*)[APPLES])orchard + first;
    totals += first;

    size_t in_vectors = STEP == 1 ? TOUCH / 8 * 8 : 0;
    AS_WRITTEN
    for (size_t tree = 0; tree < quarter; tree++) {
        uint8 lanes[4] = {0};
        for (size_t apple = 0; apple < in_vectors; apple += 8) {
#pragma unroll
            for (int run = 0; run < 4; run++)
                lanes[run] += ((global const Eight *)&trees[run * quarter + tree][apple])->apples;
        }
#pragma unroll
        for (int run = 0; run < 4; run++) {
            uint8 v = lanes[run];
            uint sum = v.s0 + v.s1 + v.s2 + v.s3 + v.s4 + v.s5 + v.s6 + v.s7;
            AS_WRITTEN
            for (size_t apple = in_vectors; apple < TOUCH; apple++)
                sum += trees[run * quarter + tree][apple * STEP];
            totals[run * quarter + tree] = sum;
        }
    }
    AS_WRITTEN
    for (size_t tree = 4 * quarter; tree < count; tree++) {
        uint sum = 0;
        AS_WRITTEN
        for (size_t apple = 0; apple < TOUCH; apple++)
            sum += trees[tree][apple * STEP];
        totals[tree] = sum;
    }
}

// The plain SoA kernel jumps a whole row for every apple. sum_soa() swaps the two loops, so that it
// walks along up to RUNS rows at a time, eight trees to a vector, while the stand's sums so far stay
// in the cache. The last pass writes the totals with non-temporal stores.
#define RUNS 8
#define EARLIER_ROWS ((TOUCH - 1) / RUNS * RUNS)
#define PITCH ((size_t)(TREES * STEP))

// The sums of `rows` apples, for the eight trees from `first` on.
INLINE uint8 sum_rows(global const uint *first, int rows)
{
    uint8 sums = 0;
#pragma unroll
    for (int row = 0; row < rows; row++)
        sums += ((global const Eight *)(first + row * PITCH))->apples;
    return sums;
}

kernel void sum_soa(global const uint *restrict orchard, global uint *restrict totals)
{
    size_t first = get_global_id(0) * STAND, count = min((size_t)TREES - first, (size_t)STAND);
    orchard += first;
    totals += first;

    uint8 so_far[STAND / 8];
    for (size_t apple = 0; apple < EARLIER_ROWS; apple += RUNS)
        for (size_t i = 0; i < count / 8; i++)
            so_far[i] = sum_rows(orchard + apple * PITCH + 8 * i, RUNS) + (apple ? so_far[i] : 0);

    for (size_t i = 0; i < count / 8; i++) {
        uint8 sums = sum_rows(orchard + EARLIER_ROWS * PITCH + 8 * i, TOUCH - EARLIER_ROWS);
        if (EARLIER_ROWS > 0)
            sums += so_far[i];
        if ((size_t)totals % sizeof(uint8) == 0)
            STREAM((global uint8 *)totals + i, sums);
        else
            ((global Eight *)totals)[i].apples = sums;
    }
    FINISH_STREAMING();

    AS_WRITTEN
    for (size_t tree = count / 8 * 8; tree < count; tree++) {
        uint sum = 0;
        ONE_AT_A_TIME
        for (size_t apple = 0; apple < TOUCH; apple++)
            sum += orchard[apple * PITCH + tree];
        totals[tree] = sum;
    }
}
