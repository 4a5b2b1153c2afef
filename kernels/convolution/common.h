// What every rung shares. All of them compute the valid region of a correlation:
//
//     output[y][x] = sum over (j, i) of filter[j][i] * input[y + j][x + i]
//
// so the input is larger than the output by the filter's size minus 1 each way. A pitch is the
// distance from one row to the next, in floats.

// CPU drivers would otherwise leave small functions as calls.
#define INLINE static inline __attribute__((always_inline))

// The first parameters of every kernel. Width and height are the output's.
#define IMAGES                                                                           \
    global const float *restrict input, uint input_pitch, global float *restrict output, \
        uint output_pitch, uint width, uint height

// Weights lie in `constant` memory, unless the host finds them too many for it.
#ifndef FILTER_SPACE
#define FILTER_SPACE constant
#endif

// 0 * NaN is NaN. For an image that has such values, the host asks for zero weights to be left
// out, as scipy does.
#ifdef SKIP_ZEROS
#define PRODUCT(weight, value) ((weight) != 0 ? (weight) * (value) : 0)
#else
#define PRODUCT(weight, value) ((weight) * (value))
#endif
