// Rung 2: SubBytes and MixColumns worked out in advance, one table of 256 words for each row.
// A round is then 16 look-ups and 16 XORs.
//
// Limited by bank conflicts. A GPU's local memory has 32 banks, word i lying in bank i % 32,
// and a bank serves one word a clock. Of 32 random look-ups, three or four meet in the
// busiest bank, and the other work-items wait.

#include "aes.h"

#define TABLE_WORDS (4 * 256)

INLINE uint table_word(uint i, global const uchar *sbox)
{
    return roll_rows(mix_column(sbox[i % 256]), i / 256);
}

INLINE uint look_up(local const uint *table, uint byte, uint row)
{
    return table[256 * row + byte];
}

#include "table_rounds.h"
#include "modes.h"
