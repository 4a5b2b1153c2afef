// What the tuned rungs share. They all compute a correlation:
//
//     output[y][x] = sum over (j, i) of filter[j][i] * input[y + j][x + i]
//
// A pitch is the distance from one row to the next, in floats.

// CPU drivers would otherwise leave small functions as calls.
#define INLINE static inline __attribute__((always_inline))

// Clang warns when it cannot unroll a loop as a pragma asks. That is harmless in these kernels.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

// The first parameters of the kernels that read one plane and write another. `width` and `height`
// count the outputs to make.
#define IMAGES                                                                           \
    global const float *restrict input, uint input_pitch, global float *restrict output, \
        uint output_pitch, uint width, uint height

// Weights lie in `constant` memory, unless the host finds them too many for it.
#ifndef FILTER_SPACE
#define FILTER_SPACE constant
#endif

#define FINITE_OR_ZERO(value) (fabs(value) < INFINITY ? (value) : 0)

// 0 * NaN is NaN, but in scipy a weight of at most 2^-52 does not pass a NaN on. The host defines
// TINY_WEIGHT if the filter has such weights and the image may have NaN or infinity.
#ifdef TINY_WEIGHT
#define PRODUCT(weight, value) \
    ((weight) * (fabs(weight) > TINY_WEIGHT ? (value) : FINITE_OR_ZERO(value)))
#else
#define PRODUCT(weight, value) ((weight) * (value))
#endif

// A long sum drifts, because each small term is rounded against a large total. So a kernel gathers
// terms in `part`, and every so often calls CARRY to move `part` into `total`. Whatever rounding
// keeps out of the total stays in the part, and is not lost. This is Kahan's summation. The host
// sets LONG_SUMS for the filters that need it.
#define CARRY(Type, part, total)                  \
    do {                                          \
        Type before = total;                      \
        total += part;                            \
        Type left_over = part - (total - before); \
        part = FINITE_OR_ZERO(left_over);         \
    } while (0)
