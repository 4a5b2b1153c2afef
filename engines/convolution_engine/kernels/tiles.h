// What both FFT rungs share: their parameters, where the tiles lie, and the extremes of the tiles'
// values.
//
// The host defines SIZE, the side of a tile, which is a power of two. The filter is real, so a pair
// of tiles shares one complex transform, one tile as the real part and one as the imaginary part.

// The parameters of every FFT kernel. A tile yields `step` outputs each way. Its other results wrap
// round its edge, and are thrown away. `reach` is the filter's size minus 1. A launch works on the
// pairs of tiles that `pairs` lists, from entry `first_pair` on.
//
// A pixel counts as zero if its magnitude, compared as an integer, exceeds `cutoff`. With
// `of_magnitudes`, each pixel's sign is dropped. With `adds`, results are added to the output.
// The two buffers of extremes may be null.
#define PARAMETERS                                                                              \
    IMAGES, PLACE, int2 step, int2 reach, global const uint *pairs, uint first_pair,            \
        uint pair_count, global float2 *restrict spectrum, global const float2 *restrict twiddles, \
        global float2 *restrict scratch, uint cutoff, uint of_magnitudes, uint adds,            \
        global uint *input_extremes, global uint *output_extremes

typedef struct {
    int2 corner;  // the position of the tile's first output
    int2 outputs; // how many outputs the tile yields, across and down
    int2 inputs;  // how many input pixels the tile needs; its other points count as zero
} Tile;

// Tiles are numbered along the rows. A number past the last tile gives an empty tile, which
// completes the last pair when the count is odd.
INLINE Tile find_tile(uint number, uint width, uint height, int2 step, int2 reach)
{
    uint across = (width + step.x - 1) / step.x;
    int2 corner = (int2)(number % across, number / across) * step;
    if (corner.y >= height)
        return (Tile){corner, (int2)(0), (int2)(0)};
    int2 outputs = min(step, (int2)(width, height) - corner);
    return (Tile){corner, outputs, outputs + reach};
}

// The host decides from three extremes of each pair of tiles whether the pair's results can be
// trusted: the largest input, the faintest input, and the faintest output. Each extreme is kept as
// the bits of a magnitude. As integers, such bits sort in the same order as the magnitudes
// themselves, with NaN above all.
#define EXTREMES 3
#define LARGEST_INPUT 0
#define FAINTEST_INPUT 1
#define FAINTEST_OUTPUT 2
