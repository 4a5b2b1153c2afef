// No tables at all. bitsliced.h computes the S-box with logic gates, on many blocks at
// once. So no address and no branch depends on the key or the data. Logic gates can also use a
// CPU's widest vectors, which table look-ups cannot. Limited by logic instructions.
//
// The host defines LANES, the width of a vector, and Word, such a vector of uints. A work-item
// takes eight rows of LANES neighbouring blocks at a time.

#include "aes.h"
#include "bitsliced.h"

// A row is LANES neighbouring blocks, as they lie in memory. Each of its quarters is one Word.
typedef union {
    Word quarters[4];
    uint4 blocks[LANES];
} Row;

// A row that is aligned only as a block is. Only `packed` may lower a type's alignment.
typedef struct __attribute__((packed, aligned(16))) {
    Word quarters[4];
} AnyRow;

INLINE Row read_row(global const uint4 *input, ulong first, ulong blocks)
{
    Row row;
    if (first + LANES <= blocks) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            row.quarters[i] = ((global const AnyRow *)(input + first))->quarters[i];
        return row;
    }
    for (uint lane = 0; lane < LANES; lane++)
        row.blocks[lane] = first + lane < blocks ? input[first + lane] : 0;
    return row;
}

INLINE void write_row(Row row, global uint4 *output, ulong first, ulong blocks)
{
    if (first + LANES <= blocks) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            ((global AnyRow *)(output + first))->quarters[i] = row.quarters[i];
        return;
    }
    for (uint lane = 0; first + lane < blocks; lane++)
        output[first + lane] = row.blocks[lane];
}

// De-interleaves the row's uints: the even ones go to its first half, and the odd ones to its
// second. Doing that twice leaves one column of all the blocks in each quarter.
INLINE Row deal(Row row)
{
#if LANES > 1
    Word a = row.quarters[0], b = row.quarters[1], c = row.quarters[2], d = row.quarters[3];
    row.quarters[0] = (Word)(a.even, b.even);
    row.quarters[1] = (Word)(c.even, d.even);
    row.quarters[2] = (Word)(a.odd, b.odd);
    row.quarters[3] = (Word)(c.odd, d.odd);
#endif
    return row;
}

// Interleaves the uints of the row's two halves, which undoes deal().
INLINE Row riffle(Row row)
{
#if LANES > 1
    Word a = row.quarters[0], b = row.quarters[1], c = row.quarters[2], d = row.quarters[3];
    Word halves[4][2] = {{a, c}, {a, c}, {b, d}, {b, d}};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        row.quarters[i].even = i % 2 ? halves[i][0].hi : halves[i][0].lo;
        row.quarters[i].odd = i % 2 ? halves[i][1].hi : halves[i][1].lo;
    }
#endif
    return row;
}

// The counters of a row, with one column in each quarter.
INLINE Row counter_columns(ulong2 start, ulong first)
{
    const union {
        uint each[16];
        Word all;
    } lanes = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
    uint4 counter = counter_words(start, first);
    uint words[4] = {counter.x, counter.y, counter.z, counter.w};
    Row row;
    Word carry = lanes.all;
#pragma unroll
    for (int column = 3; column >= 0; column--) {
        Word sum = words[column] + carry;
        carry = (words[column] & ~sum) >> 31; // the top bit has gone from 1 to 0
        row.quarters[column] = SWAP_BYTES(sum);
    }
    return row;
}

// The hint keeps Intel's CPU runtime from vectorising across work-items, since the kernel already
// works on vectors.
kernel __attribute__((vec_type_hint(Word))) void
aes(global const uint4 *input, global uint4 *output, ulong blocks, ulong2 counter,
    constant uint4 *keys, global const uchar *sbox)
{
    local uint key_planes[KEY_PLANES];
    for (uint i = get_local_id(0); i < KEY_PLANES; i += get_local_size(0))
        key_planes[i] = key_plane(i, keys);
    barrier(CLK_LOCAL_MEM_FENCE);

    // Each group has one run of blocks. Within it, neighbouring work-items take neighbouring rows.
    ulong stride = LANES * get_local_size(0);
    ulong run = 8 * stride * ((blocks - 1) / (8 * LANES * get_global_size(0)) + 1);
    ulong start = get_group_id(0) * run, end = min(start + run, blocks);
    for (ulong first = start + LANES * get_local_id(0); first < end; first += 8 * stride) {
        Word words[32];
#pragma unroll
        for (int i = 0; i < 8; i++) {
            ulong block = first + i * stride;
            Row row = CTR ? counter_columns(counter, block) : deal(deal(read_row(input, block, end)));
#pragma unroll
            for (int column = 0; column < 4; column++)
                words[8 * column + i] = row.quarters[column];
        }
        // The rounds touch no global memory for so long that a CPU stops prefetching by itself.
        if (LANES > 1 ? first + 16 * stride <= end : false) {
            prefetch(input + first + (CTR ? 0 : 8 * stride), 8 * LANES);
            prefetch(output + first, 8 * LANES);
        }
        cipher_eight(words, key_planes);
#pragma unroll
        for (int i = 0; i < 8; i++) {
            ulong block = first + i * stride;
            Row row = riffle(riffle((Row){{words[i], words[8 + i], words[16 + i], words[24 + i]}}));
            if (CTR) {
                Row data = read_row(input, block, end);
#pragma unroll
                for (int quarter = 0; quarter < 4; quarter++)
                    row.quarters[quarter] ^= data.quarters[quarter];
            }
            write_row(row, output, block, end);
        }
    }
}
