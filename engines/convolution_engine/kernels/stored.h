// What rows.cl and separable_cpu.cl share. These CPU kernels read and write pixels as they are
// stored, with no planes of floats in between.
//
// Besides what vectors.h asks for, the host defines DIVISOR, TOP for an integer Output,
// CACHED_VALUES, and a work-item's share: a RUN of outputs in each of ROWS rows, DEPTH vectors at a
// time. With COUNT_NON_FINITE, a float that is NaN or infinite counts as clipped. The host then
// knows whether a sum may have overflowed.

#include "vectors.h"

#define ROUND_UP(number, step) (((number) + (step) - 1) / (step) * (step))

// The parameters that other kernels call IMAGES.
#define STORED_IMAGES                                                                     \
    global const Input *restrict input, uint input_pitch, global Output *restrict output, \
        uint output_pitch, uint width, uint height

// A span is the outputs of one row that are summed together. The sums of ROWS spans, which are
// ROWS x DEPTH vectors, stay in registers.
#define SPAN (DEPTH * LANES)
#define FOR_EACH_SUM(k, v)                           \
    _Pragma("unroll") for (int k = 0; k < ROWS; k++) \
        _Pragma("unroll") for (int v = 0; v < DEPTH; v++)

// An ordinary store first reads the cache line that it overwrites. STREAM is x86's non-temporal
// store, which writes a whole line past the cache, and FINISH_STREAMING shows such stores to other
// cores. That pays where an output IS_LARGE, and would not have stayed in the cache anyway.
// FETCH_SOON is a prefetch: it starts to bring a line into the cache before a load needs it.
//
// Both are used only with AVX-512, whose vectors have 16 lanes. On AMD's Zen 3, which has AVX2, they
// gain little, and a filter takes up to twice as long where the rows lie a multiple of 2 KiB apart.
#if defined(__x86_64__) && defined(__clang__) && LANES == 16
#define STREAM(place, value) __builtin_nontemporal_store(value, place)
#define FINISH_STREAMING() __builtin_ia32_sfence()
#define FETCH_SOON(place) __builtin_prefetch((const void *)(size_t)(place), 0, 2)
#else
#define STREAM(place, value) (*(place) = (value))
#define FINISH_STREAMING()
#define FETCH_SOON(place)
#endif
#define IS_LARGE ((ulong)width * height > CACHED_VALUES)
#define CACHE_LINE 64

// Adds `values`, from input row j, to each row k of the sums that needs that input row. The weight
// for row k is in row j - k of a filter column, whose `height` weights lie `step` apart.
INLINE void add_to_rows(Vector sums[ROWS][DEPTH], const Vector values[DEPTH],
                        FILTER_SPACE float *column, int step, int j, int height)
{
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
        if (j - k < 0 || j - k >= height)
            continue;
#pragma unroll
        for (int v = 0; v < DEPTH; v++)
            sums[k][v] += PRODUCT(column[(j - k) * step], values[v]);
    }
}

// A count for each lane.
typedef WITH_LANES(int) Counts;

#ifdef COUNT_NON_FINITE
#define IS_COUNTED(floats) ~(fabs(floats) < INFINITY)
#else
#define IS_COUNTED(floats) 0
#endif

constant float LANE_NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// Stores the sums that lie within `room`, and counts those that an integer Output cannot hold.
INLINE void store_sums(global Output *place, Vector sums, int room, Counts *clipped)
{
    sums /= DIVISOR;
    Counts is_stored = VECTOR_AT(constant, LANE_NUMBERS) < (float)room;
#ifdef TOP
    // In a vector, a comparison that holds gives -1, so subtracting the result adds 1 to a count.
    // Every comparison with NaN is false, so a NaN counts as clipped.
    Counts fits = sums >= -0.5f & sums < TOP + 0.5f;
    *clipped -= is_stored & ~fits;
    sums = sums > 0 ? sums : 0;
    sums = sums < TOP ? sums : TOP;

    // Adding 2^23 rounds to the nearest, ties to even, and leaves the result in the low bits.
    // Converting to Output, as with convert_uchar8, keeps only those low bits.
    WITH_LANES(uint) bits = WITH_LANES(as_uint)(sums + 0x1p23f);
    store_vector(place, WITH_LANES(JOIN(convert_, Output))(bits), room);
#else
    *clipped -= is_stored & IS_COUNTED(sums);
    store_vector(place, sums, room);
#endif
}

// Stores the part of a span that lies within `room`, across and down.
INLINE void store_span(global Output *place, uint pitch, Vector results[ROWS][DEPTH], int2 room,
                       bool is_large, Counts *clipped)
{
#ifndef TOP
    bool has_whole_lines = ((size_t)place | (pitch | SPAN) * sizeof(float)) % CACHE_LINE == 0;
    if (is_large && has_whole_lines && room.x >= SPAN && room.y == ROWS) {
        FOR_EACH_SUM(k, v) {
            Vector sums = results[k][v] / DIVISOR;
            *clipped -= IS_COUNTED(sums);
            STREAM((global Vector *)(place + (size_t)k * pitch) + v, sums);
        }
        return;
    }
#endif
#pragma unroll 1
    for (int k = 0; k < room.y; k++, place += pitch)
#pragma unroll
        for (int v = 0; v < DEPTH; v++)
            store_sums(place + v * LANES, results[k][v], room.x - v * LANES, clipped);
}

// Ends a work-item, and adds its counts to the total.
INLINE void finish(global uint *total, Counts clipped)
{
    FINISH_STREAMING();
#if defined(TOP) || defined(COUNT_NON_FINITE)
    int count = 0;
    for (int i = 0; i < LANES; i++)
        count += ((int *)&clipped)[i];
    if (count > 0)
        atomic_add(total, count);
#endif
}
