// Rung 1: the four steps of a round as FIPS-197 gives them, with the S-box in local memory.
// Arithmetic limits the speed, because every round computes MixColumns instead of looking it up.
//
// A block is a uint4 that holds the four columns of the state, each with row 0 in its low byte.
// That is simply the 16 bytes as they lie in memory.
//
// The host defines ROUNDS (10, 12 or 14), and CTR and INVERSE (0 or 1). Decryption is FIPS-197's
// "equivalent inverse cipher": the same steps, with another S-box, shift and matrix.

// SubBytes: each byte is replaced by its entry in the S-box.
static inline uint4 sub_bytes(uint4 state, local const uint *sbox)
{
    uint4 result = 0;
    for (uint shift = 0; shift < 32; shift += 8) {
        uint4 bytes = state >> shift & 0xff;
        result |= (uint4)(sbox[bytes.x], sbox[bytes.y], sbox[bytes.z], sbox[bytes.w]) << shift;
    }
    return result;
}

// ShiftRows: row r moves r columns to the left, or for the inverse to the right.
static inline uint4 shift_rows(uint4 state)
{
    uint4 one_left = state.yzwx, two_left = state.zwxy, one_right = state.wxyz;
    uint4 row_1 = INVERSE ? one_right : one_left;
    uint4 row_3 = INVERSE ? one_left : one_right;
    return (state & 0xffu) | (row_1 & 0xff00u) | (two_left & 0xff0000u) | (row_3 & 0xff000000u);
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
    // The work-group copies the S-box to local memory once, and then loops over many blocks.
    local uint table[256];
    for (uint i = get_local_id(0); i < 256; i += get_local_size(0))
        table[i] = sbox[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (ulong block = get_global_id(0); block < blocks; block += get_global_size(0)) {
        // ECB encrypts the data. CTR encrypts a counter, and XORs the result with the data.
        uint4 data = input[block];
        uint4 state = CTR ? counter_block(counter, block) : data;

        // The XOR with the round key is the AddRoundKey step. The last round has no MixColumns.
        state ^= keys[0];
        for (int round = 1; round < ROUNDS; round++)
            state = mix_columns(shift_rows(sub_bytes(state, table))) ^ keys[round];
        state = shift_rows(sub_bytes(state, table)) ^ keys[ROUNDS];

        output[block] = CTR ? data ^ state : state;
    }
}
