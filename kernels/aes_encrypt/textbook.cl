// Rung 1: the four steps of a round as FIPS-197 gives them, with the S-box in local memory.
//
// Limited by arithmetic: every round works MixColumns out afresh.

#include "aes.h"

#define TABLE_WORDS 256

INLINE uint table_word(uint i, global const uchar *sbox)
{
    return sbox[i];
}

INLINE uint4 sub_bytes(uint4 state, local const uint *sbox)
{
    uint4 result = 0;
    for (uint row = 0; row < 4; row++) {
        uint4 bytes = BYTE(state, row);
        result |= (uint4)(sbox[bytes.x], sbox[bytes.y], sbox[bytes.z], sbox[bytes.w]) << 8 * row;
    }
    return result;
}

INLINE uint4 shift_rows(uint4 state)
{
    uint4 result = 0;
    for (uint row = 0; row < 4; row++)
        result |= roll_columns(state, row * SHIFT) & 0xffu << 8 * row;
    return result;
}

INLINE uint4 mix_columns(uint4 s)
{
    return (uint4)(mix_column(s.x), mix_column(s.y), mix_column(s.z), mix_column(s.w));
}

INLINE uint4 cipher(uint4 state, constant uint4 *keys, local const uint *sbox)
{
    state ^= keys[0];
    for (int round = 1; round < ROUNDS; round++)
        state = mix_columns(shift_rows(sub_bytes(state, sbox))) ^ keys[round];
    return shift_rows(sub_bytes(state, sbox)) ^ keys[ROUNDS];
}

#include "modes.h"
