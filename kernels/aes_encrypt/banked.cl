// Rung 3: a copy of the table in every bank. Each of 32 neighbouring work-items reads only its
// own bank, so look-ups never collide.
//
// Thirty-two copies of one table fill 32 KiB. The tables of the other three rows do not fit,
// and are made by rotating. Limited by those rotations and by address arithmetic.
//
// The host defines BANKS.

#include "aes.h"

#define TABLE_WORDS (256 * BANKS)

INLINE uint table_word(uint i, global const uchar *sbox)
{
    return mix_column(sbox[i / BANKS]);
}

INLINE uint look_up(local const uint *table, uint byte, uint row)
{
    return roll_rows(table[BANKS * byte + (uint)get_local_id(0) % BANKS], row);
}

#include "table_rounds.h"
#include "modes.h"
