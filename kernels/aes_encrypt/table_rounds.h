// Rounds made of look-ups. The rung that includes this file provides look_up(table, byte, row):
// the column that SubBytes and MixColumns make of `byte` standing alone in `row`.
//
// MixColumns is linear, so a whole column is the XOR of four such look-ups.

// Looks up one row of all four columns, after ShiftRows.
INLINE uint4 look_up_row(local const uint *table, uint4 state, uint row)
{
    uint4 bytes = BYTE(roll_columns(state, row * SHIFT), row);
    return (uint4)(look_up(table, bytes.x, row), look_up(table, bytes.y, row),
                   look_up(table, bytes.z, row), look_up(table, bytes.w, row));
}

// The last round has no MixColumns. Each column of the mixing matrix sums to 1, so the XOR of
// an entry's four bytes is the plain S-box value, and no second table is needed.
INLINE uint4 unmix(uint4 entries)
{
    entries ^= entries >> 16;
    return (entries ^ entries >> 8) & 0xff;
}

INLINE uint4 cipher(uint4 state, constant uint4 *keys, local const uint *table)
{
    state ^= keys[0];
#pragma unroll
    for (int round = 1; round < ROUNDS; round++)
        state = look_up_row(table, state, 0) ^ look_up_row(table, state, 1) ^
                look_up_row(table, state, 2) ^ look_up_row(table, state, 3) ^ keys[round];

    uint4 result = keys[ROUNDS];
#pragma unroll
    for (uint row = 0; row < 4; row++)
        result ^= unmix(look_up_row(table, state, row)) << 8 * row;
    return result;
}
