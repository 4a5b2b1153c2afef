// Direct sums that visit only the pixels that count. They mend what the FFT cannot do accurately:
// they add the outliers that the FFT was told to leave out, and redo the outputs that are too faint
// for it. Usually such pixels are few, or lie among zeros, and then both sums are short.
//
// The input, with its border, is cut into blocks of the size of a cell. `survey` finds each block's
// largest magnitude. From those the host makes two maps, with a bit for each block, and `mend` skips
// the blocks whose bit is clear.
//
// Magnitudes are compared as their bits, which sort in the same order with NaN above all. The host
// defines CELL_WIDTH and CELL_HEIGHT.

#define TINY_WEIGHT 0x1p-52f

#include "common.h"
#include "border.h"

#if CELL_WIDTH != 8 || CELL_HEIGHT != 4
#error "a cell is four rows of one float8"
#endif

#define SIGN 0x80000000u
#define FOR_EACH_ROW(k) _Pragma("unroll") for (int k = 0; k < CELL_HEIGHT; k++)

// The eight pixels from (x, y) on, which may lie past the image's edge.
INLINE float8 load_eight(global const float *input, uint pitch, int2 size, int x, int y)
{
    if (x >= 0 && x <= size.x - 8 && y >= 0 && y < size.y)
        return vload8(0, input + (size_t)y * pitch + x);
    float8 pixels = 0;
#pragma unroll 1
    for (int i = 0; i < 8; i++) {
        pixels = pixels.s12345670;
        pixels.s7 = pixel(input, pitch, size, x + i, y);
    }
    return pixels;
}

INLINE uint largest_of(uint8 eight)
{
    uint4 four = max(eight.lo, eight.hi);
    return max(max(four.x, four.y), max(four.z, four.w));
}

// Stores the largest magnitude in each of `blocks` blocks, with SIGN set if a pixel has a minus.
kernel void survey(global const float *restrict input, uint input_pitch, PLACE, int2 blocks,
                   global uint *restrict peaks)
{
    uint block = get_global_id(0);
    if (block >= (uint)blocks.x * blocks.y)
        return;
    int2 at = origin + (int2)(block % blocks.x * CELL_WIDTH, block / blocks.x * CELL_HEIGHT);
    uint8 largest = 0, signs = 0;
    for (int y = 0; y < CELL_HEIGHT; y++) {
        uint8 bits = as_uint8(load_eight(input, input_pitch, input_size, at.x, at.y + y));
        largest = max(largest, bits & ~SIGN);
        signs |= bits & SIGN;
    }
    peaks[block] = largest_of(largest) | largest_of(signs);
}

// Whether any output of the cell at `corner` is too faint for the FFT. `limits` has the faintest
// value that can be trusted in each pair of tiles, and a tile has `step` outputs each way.
static bool is_inexact(global const float *values, uint pitch, int2 size, int2 corner, int2 step,
                       global const float *limits)
{
    int tiles_across = (size.x + step.x - 1) / step.x;
    int2 end = min(corner + (int2)(CELL_WIDTH, CELL_HEIGHT), size);
    // A cell nearly always lies in one tile, so the two outer loops take a single turn.
    for (int tile_y = corner.y / step.y; tile_y * step.y < end.y; tile_y++) {
        for (int tile_x = corner.x / step.x; tile_x * step.x < end.x; tile_x++) {
            float limit = limits[(tile_y * tiles_across + tile_x) / 2];
            if (limit == INFINITY)
                return true;
            int2 tile = (int2)(tile_x, tile_y) * step;
            int2 from = max(corner, tile), to = min(end, tile + step);
            for (int y = from.y; limit > 0 && y < to.y; y++)
                for (int x = from.x; x < to.x; x++)
                    if (fabs(values[(size_t)y * pitch + x]) < limit)
                        return true;
        }
    }
    return false;
}

// One pixel times eight weights from a `row` of the filter, or zeros if there is no such row.
INLINE float8 weigh(float8 value, global const float *filter, int pitch, int row, int rows)
{
    if (row < 0 || row >= rows)
        return 0;
    float8 weights = vload8(0, filter + row * pitch);
    return PRODUCT(weights, value);
}

// Adds the pixels in one row of a block whose magnitudes are above `floor`. The row starts at `place`
// in the cell's window. Each row of `filter` is reversed and has zeros on both sides, so a pixel's
// weights for a row of the cell are eight neighbours.
INLINE void add_pixels(float8 *sums, float8 pixels, uint floor, int2 place,
                       global const float *filter, int2 filter_size)
{
    if (largest_of(as_uint8(pixels) & ~SIGN) <= floor)
        return;
    int pitch = filter_size.x + 2 * (CELL_WIDTH - 1);
    int count = min(CELL_WIDTH, filter_size.x + CELL_WIDTH - 1 - place.x);
    filter += filter_size.x + CELL_WIDTH - 2 - place.x;
#pragma unroll 1
    for (int i = 0; i < count; i++, pixels = pixels.s12345670) {
        if ((as_uint(pixels.s0) & ~SIGN) <= floor)
            continue;
        // As a loop, these four lines would make Intel's GPUs keep the sums in slow memory.
        sums[0] += weigh(pixels.s0, filter - i, pitch, place.y, filter_size.y);
        sums[1] += weigh(pixels.s0, filter - i, pitch, place.y - 1, filter_size.y);
        sums[2] += weigh(pixels.s0, filter - i, pitch, place.y - 2, filter_size.y);
        sums[3] += weigh(pixels.s0, filter - i, pitch, place.y - 3, filter_size.y);
    }
}

// Moves `sums` into a cell's outputs, as far as `room` goes, by Kahan's summation. If `adds` is
// false, the old outputs count as zeros. Returns whether all of them are NaN.
INLINE bool carry_into(global float *place, uint pitch, int2 room, float8 *sums, bool adds)
{
    int8 is_nan = -1;
    FOR_EACH_ROW(k) {
        global float *row = place + (size_t)k * pitch;
        int count = k < room.y ? room.x : 0;
        float8 totals = 0;
        if (count >= CELL_WIDTH) {
            totals = adds ? vload8(0, row) : totals;
            CARRY(float8, sums[k], totals);
            vstore8(totals, 0, row);
            is_nan &= totals != totals;
            continue;
        }
#pragma unroll 1
        for (int i = 0; i < CELL_WIDTH; i++, sums[k] = sums[k].s12345670) {
            float total = adds && i < count ? row[i] : 0;
            CARRY(float, sums[k].s0, total);
            if (i < count) {
                row[i] = total;
                is_nan &= total != total ? -1 : 0;
            }
        }
    }
    return all(is_nan);
}

// Work-item i mends cell i. An inexact cell is summed anew from all its pixels but the zeros. Any
// other cell gets the pixels above `cutoff` added to it.
//
// `maps` has the map of outliers and then the map of pixels that are not zero, each of `map_size`
// words. A launch takes only the rows of a cell's blocks from `block_rows.x` up to `block_rows.y`.
// The first launch compares `magnitudes`, or the output if that is null, with `limits`, and records
// in `redone` which cells are inexact.
kernel void mend(IMAGES, PLACE, global const float *restrict filter, int2 filter_size,
                 global const float *magnitudes, uint magnitudes_pitch, int2 step,
                 global const float *limits, uint cutoff, global const uint *maps, int2 map_size,
                 global uchar *redone, int2 block_rows)
{
    uint cell = get_global_id(0), across = (width + CELL_WIDTH - 1) / CELL_WIDTH;
    int2 first_block = (int2)(cell % across, cell / across);
    int2 corner = first_block * (int2)(CELL_WIDTH, CELL_HEIGHT), size = (int2)(width, height);
    if (corner.y >= size.y)
        return;
    output += first_output;
    if (block_rows.x == 0)
        redone[cell] = is_inexact(magnitudes ? magnitudes : output,
                                  magnitudes ? magnitudes_pitch : output_pitch, size, corner, step,
                                  limits);
    bool is_redone = redone[cell];
    uint floor = is_redone ? 0 : cutoff;
    maps += ((is_redone ? map_size.y : 0) + first_block.y) * map_size.x;

    float8 sums[CELL_HEIGHT];
    FOR_EACH_ROW(k) sums[k] = 0;
    output += (size_t)corner.y * output_pitch + corner.x;
    // A cell that is summed anew starts by having zeros stored in it.
    if (is_redone && block_rows.x == 0)
        carry_into(output, output_pitch, size - corner, sums, false);

    int last_column = first_block.x + (filter_size.x + CELL_WIDTH - 2) / CELL_WIDTH;
    for (int word = first_block.x / 32; word <= last_column / 32; word++) {
        uint in_window = UINT_MAX << max(first_block.x - 32 * word, 0) &
                         UINT_MAX >> max(32 * word + 31 - last_column, 0);
        for (int row = block_rows.x; row < block_rows.y; row++) {
            uint marks = maps[row * map_size.x + word] & in_window;
            // Each turn takes the lowest bit that is set, and clears it.
            for (; marks != 0; marks &= marks - 1) {
                int column = 32 * word + 31 - clz(marks & -marks) - first_block.x;
                int2 place = (int2)(column * CELL_WIDTH, row * CELL_HEIGHT);
#pragma unroll 1
                for (int y = 0; y < CELL_HEIGHT; y++, place.y++) {
                    int2 at = origin + corner + place;
                    float8 pixels = load_eight(input, input_pitch, input_size, at.x, at.y);
                    add_pixels(sums, pixels, floor, place, filter, filter_size);
                }
                // No further pixel can change a NaN, so a cell deep in a hole ends at once.
                if (carry_into(output, output_pitch, size - corner, sums, true))
                    return;
            }
        }
    }
}
