// For NVIDIA's GPUs: the correlation as matrix products, on the tensor cores.
//
// A row of weights, applied to 16 neighbouring outputs, is a band matrix: each of its rows is the
// row above, moved one column to the right. So a block of outputs is a sum, over the filter's rows,
// of that row's band matrix times the pixels under it. Three things make that fast and accurate:
//
// - Tensor cores multiply bf16 values, which have 8 bits. So each float is split into a high and a
//   low part, and three terms are summed: high x high, high x low and low x high.
// - Half of a band matrix is zeros. With a PERIOD of at least the filter's width, an output weighs
//   at most one of the columns c and c + PERIOD. Paired so, the matrix is "2:4 sparse", and the
//   tensor cores skip the zeros.
// - A warp keeps ROWS rows of sums, so one read of the tile feeds them all, as in `registers`.
//
// The zeros that remain would turn an infinity into NaN, so the image must be finite. Limited by
// memory up to about 8 x 8, and then by the tensor cores.
//
// The host defines FILTER_HEIGHT, PERIOD, PRODUCTS, HAS_EXTRA_COLUMN, WARPS, ROWS, BLOCKS, and the
// tile's TILE_WIDTH, PITCH and SKEW.

#include "common.h"
#include "border.h"
#include "mma.h"

#define GROUP (WARPS * WARP)

// One matrix product adds to 16 columns of 8 rows, which lie ROWS apart. A block is ROWS such
// products' outputs, so it is 16 wide and 8 * ROWS high. A warp has BLOCKS of them side by side.
#define GROUP_WIDTH (WARPS * BLOCKS * 16)
#define GROUP_HEIGHT (8 * ROWS)

// The tile has a plane of high parts and a plane of low parts, with two pixels to a word. SKEW
// moves every ROWS-th row along, so that the 8 rows of a product lie in different banks.
#define TILE_HEIGHT (GROUP_HEIGHT + FILTER_HEIGHT - 1)
#define ROW_START(y) ((y) * PITCH + (y) / ROWS * SKEW)
#define PLANE ((ROW_START(TILE_HEIGHT) + 3) / 4 * 4)

// The tile is loaded in quads of four pixels.
#define QUADS_ACROSS (TILE_WIDTH / 4)
#define QUADS (QUADS_ACROSS * TILE_HEIGHT)
#define QUADS_EACH ((QUADS + GROUP - 1) / GROUP)

// Four lanes share the 2 * PERIOD pixels under a row of a block. A Share is one lane's pixels from
// one plane, and is aligned so that the lane reads it in as few loads as it can.
#define SHARE_WORDS (PERIOD / 4)
typedef struct __attribute__((aligned(SHARE_WORDS % 4 == 0 ? 16 : SHARE_WORDS % 2 == 0 ? 8 : 4))) {
    uint words[SHARE_WORDS];
} Share;

// Splits a quad of pixels, and stores the parts as quad number `index` of the tile. The high part is
// cut off, so it cannot overflow, and the low part is rounded.
INLINE void store_parts(local uint *tile, uint index, float4 pixels)
{
    float4 low = pixels - as_float4(as_uint4(pixels) & 0xffff0000);
    local uint *place = tile + ROW_START(index / QUADS_ACROSS) + index % QUADS_ACROSS * 2;
    *(local uint2 *)place = (uint2)(cut_to_bf16(pixels.lo), cut_to_bf16(pixels.hi));
    *(local uint2 *)(place + PLANE) = (uint2)(round_to_bf16(low.lo), round_to_bf16(low.hi));
}

// Loads a tile that lies inside the image. All of a work-item's loads are in flight together.
INLINE void load_inner_tile(local uint *tile, global const float *corner, uint pitch, bool is_aligned)
{
    float4 pixels[QUADS_EACH];
    UNROLL for (uint i = 0; i < QUADS_EACH; i++) {
        uint index = min(i * GROUP + (uint)get_local_id(0), (uint)QUADS - 1);
        global const float *from = corner + (index / QUADS_ACROSS * pitch + index % QUADS_ACROSS * 4);
        pixels[i] = is_aligned ? *(global const float4 *)from : vload4(0, from);
    }
    UNROLL for (uint i = 0; i < QUADS_EACH; i++) {
        uint index = i * GROUP + get_local_id(0);
        if ((i + 1) * GROUP <= QUADS || index < QUADS)
            store_parts(tile, index, pixels[i]);
    }
}

// Loads the tile whose corner is at pixel `at` of the image.
INLINE void load_tile(local uint *tile, global const float *input, uint pitch, int2 size, int2 at)
{
    if (at.x >= 0 && at.x <= size.x - TILE_WIDTH && at.y >= 0 && at.y <= size.y - TILE_HEIGHT) {
        global const float *corner = input + (size_t)at.y * pitch + at.x;
        if ((pitch | at.x) % 4 == 0)
            load_inner_tile(tile, corner, pitch, true);
        else
            load_inner_tile(tile, corner, pitch, false);
        return;
    }
#pragma unroll 2
    for (uint index = get_local_id(0); index < QUADS; index += GROUP) {
        int x = at.x + index % QUADS_ACROSS * 4, row = source(at.y + index / QUADS_ACROSS, size.y);
        float pixels[4];
        UNROLL for (int i = 0; i < 4; i++)
            pixels[i] = pixel_in_row(input, pitch, row, x + i, size.x);
        store_parts(tile, index, (float4)(pixels[0], pixels[1], pixels[2], pixels[3]));
    }
}

// A lane's pixels for the three terms make one list of words: the high parts, the low parts, and
// the high parts again. Each product takes the next four. The weights past the list's end are zeros.
INLINE uint4 pixels_for(int product, private const Share *high, private const Share *low)
{
    uint words[4];
    UNROLL for (int i = 0; i < 4; i++) {
        int term = (4 * product + i) / SHARE_WORDS, word = (4 * product + i) % SHARE_WORDS;
        words[i] = term == 1 ? low->words[word] : high->words[word];
    }
    return (uint4)(words[0], words[1], words[2], words[3]);
}

// Up to a width of 16, each of the three terms is one product. All three matrices then have their
// zeros in the same places, and the first two hold the same high parts of the weights. Reading those
// operands only once saves loads and registers.
#define SAME_PLACES(product) (PRODUCTS == 3 ? 0 : product)
#define SAME_VALUES(product) (PRODUCTS == 3 ? product / 2 * 2 : product)

// A filter of width 17 just overflows three products. Ordinary multiply-adds do its last column
// faster than a fourth product would. `under` is the word of the tile that lies under the column's
// first weight, for the lane's first two outputs.
INLINE void add_extra_column(float4 sums[BLOCKS][ROWS], local const uint *under,
                             global const float *column)
{
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        UNROLL for (int y = 0; y < 2 * ROWS + FILTER_HEIGHT - 1; y++) {
            local const uint *high = under + ROW_START(y) + 8 * block;
            float2 pair = from_bf16(high[0]) + from_bf16(high[PLANE]);
            // The parts of the largest floats add up to infinity.
            pair = clamp(pair, -FLT_MAX, FLT_MAX);
            UNROLL for (int row = 0; row < 2 * ROWS; row++) {
                if (y - row < 0 || y - row >= FILTER_HEIGHT)
                    continue;
                if (row < ROWS)
                    sums[block][row].even += column[y - row] * pair;
                else
                    sums[block][row - ROWS].odd += column[y - row] * pair;
            }
        }
    }
}

// Stores a lane's sums, from `first` on. The host has ordered the band matrix's rows so that those
// sums are two neighbouring outputs, in two runs of ROWS rows. Unless the group `is_whole`, only the
// outputs within `room` are stored, one at a time.
INLINE void store_sums(global float *first, uint pitch, float4 sums[BLOCKS][ROWS], bool is_whole,
                       int2 room)
{
    UNROLL for (int y = 0; y < 2 * ROWS; y++) {
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            float2 pair = y < ROWS ? sums[block][y % ROWS].even : sums[block][y % ROWS].odd;
            global float *place = first + y * pitch + 16 * block;
            if (is_whole)
                *(global float2 *)place = pair;
            if (!is_whole && y < room.y && 16 * block < room.x)
                place[0] = pair.x;
            if (!is_whole && y < room.y && 16 * block + 1 < room.x)
                place[1] = pair.y;
        }
    }
}

// `weights` holds the operands of multiply_add() for each lane: `places` for each of the PRODUCTS
// of a filter row, and then `a` for each product of each filter row. An extra column follows.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
convolve(IMAGES, PLACE, global const uint *restrict weights)
{
    local uint tile[2 * PLANE] __attribute__((aligned(64)));
    local Operands operands[GROUP];
    int2 corner = (int2)(get_group_id(0) * GROUP_WIDTH, get_group_id(1) * GROUP_HEIGHT);
    load_tile(tile, input, input_pitch, input_size, origin + corner);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint lane = get_local_id(0) % WARP, g = lane / 4, t = lane % 4;
    uint warp_left = get_local_id(0) / WARP * BLOCKS * 16;
    global const uint *places = weights + lane;
    global const uint4 *bands = (global const uint4 *)(weights + PRODUCTS * WARP);
    // The four Shares along a row go to lanes t = 0, 2, 1 and 3. So lanes 1 and 3 hold the partners,
    // one PERIOD further on, of the pixels in lanes 0 and 2.
    local const uint *shares =
        tile + ROW_START(g * ROWS) + warp_left / 2 + (t / 2 + t % 2 * 2) * SHARE_WORDS;

    float4 sums[BLOCKS][ROWS];
    UNROLL for (int i = 0; i < BLOCKS * ROWS; i++)
        sums[i / ROWS][i % ROWS] = 0;

    // Each row of pixels is read once, and is multiplied by the band matrix of every filter row
    // that lies over it for one of the rows of sums.
    UNROLL for (int y = 0; y < ROWS + FILTER_HEIGHT - 1; y++) {
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            local const uint *own = shares + ROW_START(y) + 8 * block;
            Share high = *(local const Share *)own, low = *(local const Share *)(own + PLANE);
            UNROLL for (int product = 0; product < PRODUCTS; product++) {
                uint4 pixels = pixels_for(product, &high, &low);
                uint where = places[SAME_PLACES(product) * WARP];
                UNROLL for (int row = 0; row < ROWS; row++) {
                    if (y - row < 0 || y - row >= FILTER_HEIGHT)
                        continue;
                    uint4 band = bands[((y - row) * PRODUCTS + SAME_VALUES(product)) * WARP + lane];
                    sums[block][row] = multiply_add(sums[block][row], band, where, pixels, operands);
                }
            }
        }
    }
    if (HAS_EXTRA_COLUMN)
        add_extra_column(sums, tile + ROW_START(2 * t * ROWS) + (warp_left + PERIOD) / 2 + g,
                         (global const float *)(bands + FILTER_HEIGHT * PRODUCTS * WARP));

    int2 first = corner + (int2)(warp_left + 2 * g, 2 * t * ROWS), size = (int2)(width, height);
    output += first_output + (size_t)first.y * output_pitch + first.x;
    bool is_aligned = (first_output | output_pitch) % 2 == 0;
    // The compiler specialises each of the two calls.
    if (is_aligned && corner.x + GROUP_WIDTH <= size.x && corner.y + GROUP_HEIGHT <= size.y)
        store_sums(output, output_pitch, sums, true, size - first);
    else
        store_sums(output, output_pitch, sums, false, size - first);
}
