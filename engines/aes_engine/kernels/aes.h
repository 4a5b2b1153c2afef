// What the tuned rungs share: the layout of a block, the counter, and the field arithmetic.
//
// A block is a uint4 holding the four columns of FIPS-197's state, row 0 in the low byte.
// On a little-endian device that is simply the 16 bytes as they lie in memory.
//
// Decryption is FIPS-197's "equivalent inverse cipher", which has the same steps in the same
// order as encryption. Only the S-box, the shift and the mixing matrix differ, so each rung
// has one routine for both directions.
//
// The host defines ROUNDS (10, 12 or 14), and CTR and INVERSE (0 or 1).

// CPU drivers would otherwise leave these small functions as calls.
#define INLINE static inline __attribute__((always_inline))

// ShiftRows gives column c its row r from column (c + r * SHIFT) % 4.
#define SHIFT (INVERSE ? 3 : 1)

#define BYTE(word, row) (((word) >> (8 * (row))) & 0xff)

// Reverses the four bytes of a uint, or of each lane of a vector of uints.
#define SWAP_BYTES(x) ((x) << 24 | ((x) & 0xff00) << 8 | ((x) >> 8 & 0xff00) | (x) >> 24)

// Moves every row of a column down by `rows`, wrapping round.
INLINE uint roll_rows(uint column, uint rows)
{
    return column << (8 * rows & 31) | column >> (-8 * rows & 31);
}

// Column c of the result is column (c + count) % 4 of the state.
INLINE uint4 roll_columns(uint4 state, uint count)
{
    if (count & 1)
        state = state.yzwx;
    if (count & 2)
        state = state.zwxy;
    return state;
}

// Multiplies four bytes at once by x in GF(2^8), modulo x^8 + x^4 + x^3 + x + 1.
INLINE uint times_two(uint bytes)
{
    return (bytes & 0x7f7f7f7f) << 1 ^ (bytes >> 7 & 0x01010101) * 0x1b;
}

// MixColumns on one column: row r becomes 2 a[r] + 3 a[r + 1] + a[r + 2] + a[r + 3].
INLINE uint mix_column(uint a)
{
    // The inverse matrix is the forward one times the matrix with rows (5, 0, 4, 0).
    if (INVERSE)
        a ^= times_two(times_two(a ^ roll_rows(a, 2)));
    uint next = roll_rows(a, 3);
    return times_two(a ^ next) ^ next ^ roll_rows(a, 2) ^ roll_rows(a, 1);
}

// The 128-bit counter `start + block` as four words, the most significant first.
// `start` holds the high half in x and the low half in y.
INLINE uint4 counter_words(ulong2 start, ulong block)
{
    ulong low = start.y + block;
    ulong high = start.x + (low < block);
    return (uint4)((uint)(high >> 32), (uint)high, (uint)(low >> 32), (uint)low);
}

// The counter `start + block` as a block: big-endian, as SP 800-38A and OpenSSL have it.
INLINE uint4 counter_block(ulong2 start, ulong block)
{
    uint4 words = counter_words(start, block);
    return SWAP_BYTES(words);
}
