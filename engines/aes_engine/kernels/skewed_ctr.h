// CTR for the skewed rung, with most of the first two rounds worked out once.
//
// A work-item takes every 256th block of a strip, so from one of its blocks to the next only
// byte 14 of the counter changes, until that byte carries. One byte reaches one column in
// round 1, and that column makes four look-ups in round 2. The other 27 look-ups of these
// rounds repeat, which leaves 133 of AES-128's 160.
//
// The host defines STRIDE as 256, the distance between a work-item's blocks, and makes the global
// size a multiple of STRIDE.

// What byte 14 (row 2 of column 3) adds to column 1 in round 1.
INLINE uint through_round_1(const Lookup *lookup, uint byte_14)
{
    uint byte = byte_14 ^ BYTE(lookup->keys[0].w, 2);
    return lookup->table[BANKS * byte + 2 * TEAM];
}

// What column 1 adds to the state in round 2.
INLINE uint4 through_round_2(const Lookup *lookup, uint column)
{
    return (uint4)(look_up(lookup, column, 1, 1), look_up(lookup, column, 0, 0),
                   look_up(lookup, column, 3, 3), look_up(lookup, column, 2, 2));
}

INLINE void counter_mode(const Lookup *lookup, global const uint4 *input, global uint4 *output,
                         ulong blocks, ulong2 start)
{
    ulong strip = STRIDE * ((blocks + get_global_size(0) - 1) / get_global_size(0));
    ulong block = get_global_id(0) / STRIDE * strip + get_global_id(0) % STRIDE;
    ulong end = min(block + strip, blocks);
    uint4 next = block < end ? input[block] : 0; // each block is read one iteration early

    while (block < end) {
        // Do the first two rounds in full, and then XOR byte 14's share in again, which removes it.
        // What is left stays the same until byte 14 carries.
        uint4 counter = counter_block(start, block);
        uint byte_14 = BYTE(counter.w, 2);
        uint4 round_1 =
            roll_columns(mix_round(lookup, counter ^ lookup->keys[0]), lookup->team) ^ lookup->keys[1];
        uint4 round_2 = mix_round(lookup, round_1) ^ lookup->keys[2];
        uint fixed_1 = round_1.y ^ through_round_1(lookup, byte_14);
        uint4 fixed_2 = round_2 ^ through_round_2(lookup, round_1.y);

        for (; byte_14 < 256 && block < end; byte_14++, block += STRIDE) {
            uint4 data = next;
            if (block + STRIDE < end)
                next = input[block + STRIDE];
            uint column = fixed_1 ^ through_round_1(lookup, byte_14);
            output[block] = data ^ finish(lookup, fixed_2 ^ through_round_2(lookup, column), 3);
        }
    }
}
