// What both FFT rungs share: their parameters, where the tiles lie, and the extremes of their values.
//
// The host defines SIZE, the side of a tile: 256, 512, 1024 or 2048. The filter is real, so two
// tiles ride in one complex transform, one as the real part and one as the imaginary.

// A tile yields `step` outputs each way. The rest wrap round its edge, and are thrown away.
// `reach` is the filter's size minus 1. A launch works on the `pairs` from `first_pair` on.
//
// With `of_magnitudes`, each pixel's sign is dropped. With `adds`, results are added to the output.
// The two buffers of extremes may be null.
#define PARAMETERS                                                                              \
    IMAGES, PLACE, int2 step, int2 reach, global const uint *pairs, uint first_pair,            \
        uint pair_count, global float2 *restrict spectrum, global const float2 *restrict twiddles, \
        global float2 *restrict scratch, uint of_magnitudes, uint adds, global uint *input_extremes, \
        global uint *output_extremes

// A line of a tile is cut into 16 runs of PARTS points, and each of those into RADIX runs of 16.
#define PARTS (SIZE / 16)
#define RADIX (SIZE / 256)

typedef struct {
    int2 corner;  // of its outputs
    int2 outputs; // how many it yields
    int2 inputs;  // how many it needs; the rest count as zero
} Tile;

// Tiles are numbered along the rows. One past the last is empty.
INLINE Tile find_tile(uint number, uint width, uint height, int2 step, int2 reach)
{
    uint across = (width + step.x - 1) / step.x;
    int2 corner = (int2)(number % across, number / across) * step;
    if (corner.y >= height)
        return (Tile){corner, (int2)(0), (int2)(0)};
    int2 outputs = min(step, (int2)(width, height) - corner);
    return (Tile){corner, outputs, outputs + reach};
}

// The host decides from three extremes of each pair whether its results can be trusted: the largest
// input, the faintest input, and the faintest output. They are kept as the bits of magnitudes,
// which are in the same order as the magnitudes themselves, with NaN above all.
#define EXTREMES 3
#define LARGEST_INPUT 0
#define FAINTEST_INPUT 1
#define FAINTEST_OUTPUT 2
