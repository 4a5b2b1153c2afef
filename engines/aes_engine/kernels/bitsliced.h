// AES on eight blocks at once, with no table. The file that includes this provides Word: a uint,
// or a vector of them with eight blocks in each lane.
//
// The 8 x 128 bits are rearranged into 32 planes. Plane 8 * row + bit holds that one bit of that
// one row, for all four columns of all eight blocks: a byte for each column, and a bit for each
// block. One logic instruction on planes is then one gate in 32 copies of a circuit.

#include "sbox_circuit.h"

#define KEY_PLANES (32 * (ROUNDS + 1))

// Plane i % 32 of round key i / 32, as if all eight blocks were that key.
INLINE uint key_plane(uint i, constant uint4 *keys)
{
    uint4 bits = keys[i / 32] >> i % 32 & 1;
    uint low_bits = bits.x | bits.y << 8 | bits.z << 16 | bits.w << 24;
    return (low_bits << 8) - low_bits; // each 1 becomes 0xff
}

// Transposes 32 x 32 bits, by swapping the opposite corners of ever smaller squares. That turns
// word 8 * column + block into planes, and planes back again.
INLINE void transpose_bits(Word *words)
{
#pragma unroll
    for (uint step = 0; step < 5; step++) {
        uint side = 16 >> step;
        uint low_halves = UINT_MAX / ((1U << side) + 1); // 0x0000ffff, 0x00ff00ff, and so on
#pragma unroll
        for (uint i = 0; i < 32; i++) {
            if (i & side)
                continue;
            Word upper = words[i], lower = words[i | side];
            words[i] = (upper & low_halves) | (lower << side & ~low_halves);
            words[i | side] = (upper >> side & low_halves) | (lower & ~low_halves);
        }
    }
}

// SubBytes, and then ShiftRows. A column is a byte of a plane, so ShiftRows rotates each plane.
INLINE void substitute_and_shift(Word *planes)
{
#pragma unroll
    for (uint row = 0; row < 4; row++) {
        substitute_bits(planes + 8 * row);
        uint places = 8 * row * SHIFT % 32;
#pragma unroll
        for (uint i = 8 * row; i < 8 * row + 8; i++)
            planes[i] = planes[i] >> places | planes[i] << (32 - places) % 32;
    }
}

// Plane i of the state after each byte is multiplied by two in GF(2^8). Each bit moves up one
// place, and the top bit comes back as 0x1b.
INLINE Word doubled(const Word *planes, uint i)
{
    uint bit = i % 8;
    Word moved_up = bit > 0 ? planes[i - 1] : 0;
    return 0x1b >> bit & 1 ? moved_up ^ planes[i - bit + 7] : moved_up;
}

// MixColumns on planes, by the formula of `mix_column` in aes.h. The same bit of the next row is
// eight planes on.
INLINE void mix_planes(Word *planes)
{
    Word sums[32], twice[32];
    if (INVERSE) {
#pragma unroll
        for (uint i = 0; i < 32; i++)
            sums[i] = planes[i] ^ planes[(i + 16) % 32];
#pragma unroll
        for (uint i = 0; i < 32; i++)
            twice[i] = doubled(sums, i);
#pragma unroll
        for (uint i = 0; i < 32; i++)
            planes[i] ^= doubled(twice, i);
    }
    Word next[32];
#pragma unroll
    for (uint i = 0; i < 32; i++) {
        next[i] = planes[(i + 8) % 32];
        sums[i] = planes[i] ^ next[i];
    }
#pragma unroll
    for (uint i = 0; i < 32; i++)
        planes[i] = doubled(sums, i) ^ next[i] ^ sums[(i + 16) % 32];
}

INLINE void add_key(Word *planes, local const uint *key_planes)
{
#pragma unroll
    for (uint i = 0; i < 32; i++)
        planes[i] ^= key_planes[i];
}

// Runs all the rounds on eight blocks. Before and after, word 8 * column + block holds that column
// of that block.
INLINE void cipher_eight(Word *words, local const uint *key_planes)
{
    transpose_bits(words);
    add_key(words, key_planes);
#pragma unroll 1
    for (int round = 1; round <= ROUNDS; round++) {
        substitute_and_shift(words);
        if (round < ROUNDS)
            mix_planes(words);
        add_key(words, key_planes + 32 * round);
    }
    transpose_bits(words);
}
