// Rung 3: tables.cl with one change. Each local memory bank holds its own copy of the table. Each
// of 32 neighbouring work-items reads only its own bank, so there are no bank conflicts.
//
// The 32 copies of one table fill 32 KiB. The other three rows' tables do not fit, so their entries
// are computed by rotating this table's. Those rotations and address arithmetic limit the speed.
//
// A block is a uint4 that holds the four columns of the state, each with row 0 in its low byte.
// That is simply the 16 bytes as they lie in memory.
//
// The host defines BANKS, ROUNDS (10, 12 or 14), and CTR and INVERSE (0 or 1). Decryption is
// FIPS-197's "equivalent inverse cipher": the same steps, with another S-box, shift and matrix.

// Without forced inlining, CPU drivers compile the steps of a round as function calls.
#define INLINE static inline __attribute__((always_inline))

// The contribution of one `row` of the state to the round's result, ignoring the other rows.
INLINE uint4 look_up(uint4 state, uint row, local const uint *table)
{
    // ShiftRows: in row r, column c takes its byte from column c + r (c - r for the inverse).
    uint columns = INVERSE ? -row : row;
    state = columns & 1 ? state.yzwx : state;
    state = columns & 2 ? state.zwxy : state;
    uint4 bytes = state >> 8 * row & 0xff;
    uint4 at = BANKS * bytes + (uint)get_local_id(0) % BANKS;
    uint4 entries = (uint4)(table[at.x], table[at.y], table[at.z], table[at.w]);
    return entries << 8 * row | entries >> (-8 * row & 31);
}

// SubBytes, ShiftRows and MixColumns. MixColumns is linear, so the four rows' results are XORed.
INLINE uint4 whole_round(uint4 state, local const uint *table)
{
    return look_up(state, 0, table) ^ look_up(state, 1, table) ^ look_up(state, 2, table) ^
           look_up(state, 3, table);
}

// The last round has no MixColumns. Each column of the mixing matrix sums to 1, so the XOR of an
// entry's four bytes is the plain S-box value, and no second table is needed.
INLINE uint4 last_round(uint4 state, local const uint *table)
{
    uint4 result = 0;
#pragma unroll
    for (uint row = 0; row < 4; row++) {
        uint4 entries = look_up(state, row, table);
        entries ^= entries >> 16;
        result |= ((entries ^ entries >> 8) & 0xff) << 8 * row;
    }
    return result;
}

// Multiplies each of the 16 bytes by x in GF(2^8), modulo x^8 + x^4 + x^3 + x + 1.
static inline uint4 times_two(uint4 bytes)
{
    uint4 overflows = bytes >> 7 & 0x01010101;
    return (bytes & 0x7f7f7f7f) << 1 ^ overflows * 0x1b;
}

// Rotates the rows: each row takes the bytes of the row that is `rows` below it, wrapping around.
static inline uint4 from_below(uint4 state, uint rows)
{
    return state >> 8 * rows | state << (32 - 8 * rows);
}

// MixColumns: in each column a, row r becomes 2 a[r] + 3 a[r + 1] + a[r + 2] + a[r + 3].
static inline uint4 mix_columns(uint4 a)
{
    // The inverse matrix is the forward one times the matrix with rows (5, 0, 4, 0).
    if (INVERSE)
        a ^= times_two(times_two(a ^ from_below(a, 2)));
    uint4 next = from_below(a, 1);
    return times_two(a ^ next) ^ next ^ from_below(a, 2) ^ from_below(a, 3);
}

// The counter for block `block` in CTR mode: the 128-bit number `start + block`, big-endian.
static inline uint4 counter_block(ulong2 start, ulong block)
{
    ulong low = start.y + block;
    ulong high = start.x + (low < block);
    uint4 words = (uint4)((uint)(high >> 32), (uint)high, (uint)(low >> 32), (uint)low);
    return words << 24 | (words & 0xff00) << 8 | (words >> 8 & 0xff00) | words >> 24;
}

kernel void aes(global const uint4 *input, global uint4 *output, ulong blocks, ulong2 counter,
                constant uint4 *keys, global const uchar *sbox)
{
    // The work-group fills the table once, and then loops over many blocks.
    local uint table[256 * BANKS];
    for (uint i = get_local_id(0); i < 256 * BANKS; i += get_local_size(0))
        table[i] = mix_columns((uint4)((uint)sbox[i / BANKS])).x;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (ulong block = get_global_id(0); block < blocks; block += get_global_size(0)) {
        // ECB encrypts the data. CTR encrypts a counter, and XORs the result with the data.
        uint4 data = input[block];
        uint4 state = CTR ? counter_block(counter, block) : data;

        // The XOR with the round key is the AddRoundKey step.
        state ^= keys[0];
#pragma unroll
        for (int round = 1; round < ROUNDS; round++)
            state = whole_round(state, table) ^ keys[round];
        state = last_round(state, table) ^ keys[ROUNDS];

        output[block] = CTR ? data ^ state : state;
    }
}
