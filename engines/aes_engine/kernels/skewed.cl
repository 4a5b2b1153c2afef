// All four tables in 32 KiB, with neither bank conflicts nor rotations.
//
// Each row's table gets 8 of the 32 banks. The 32 work-items that run together form four teams
// of 8, and the teams take the rows in different orders: at step s, team t looks up row
// (s + t) % 4. At any moment each table serves one team, and each bank one work-item.
//
//     step    team 0  team 1  team 2  team 3
//      0      row 0   row 1   row 2   row 3
//      1      row 1   row 2   row 3   row 0    and so on
//
// All teams run the same instructions on the same registers, so team t's columns come out rolled by
// t places each round. The result is still right, provided that the round keys are rolled to match.
// The state is rolled back once, at the end.
//
// Limited by picking bytes and making addresses of them, which nvidia.cl cuts to one instruction.
// The host defines BANKS, and STRIDE for skewed_ctr.h.

#include "aes.h"

#define TEAM (BANKS / 4)

// The last round after which the columns have not yet rolled. In CTR, skewed_ctr.h treats round 1
// separately, and the rolling starts after it.
#define LAST_STILL_ROUND CTR

// nvidia.cl defines HAS_FETCH, and has its own Place, place_of(), byte_picker() and fetch().
#ifndef HAS_FETCH
typedef local const uint *Place;

INLINE Place place_of(local const uint *word)
{
    return word;
}

INLINE uint byte_picker(uint row)
{
    return 8 * row;
}

// The entry for the picked byte of `word`, in the copy of a table that starts at `place`.
INLINE uint fetch(Place place, uint word, uint picker)
{
    return place[BANKS * (word >> picker & 0xff)];
}
#endif

// What a work-item keeps in registers.
typedef struct {
    local const uint *table;
    uint team;
    uint picker[4]; // for each step, which byte of a column to take
    Place copy[4];  // for each step, this work-item's copy of that row's table
    uint4 keys[ROUNDS + 1];
} Lookup;

// How far a team's columns have rolled after `round`, modulo 4.
INLINE uint drift(uint team, int round)
{
    return round > LAST_STILL_ROUND ? (LAST_STILL_ROUND - round) * SHIFT * team : 0;
}

INLINE uint look_up(const Lookup *lookup, uint column, int step, int table_step)
{
    return fetch(lookup->copy[table_step], column, lookup->picker[step]);
}

// One step's table look-ups for all four columns, with ShiftRows applied first.
INLINE uint4 look_up_step(const Lookup *lookup, uint4 state, int step, int table_step)
{
    uint4 s = roll_columns(state, step * SHIFT);
    return (uint4)(look_up(lookup, s.x, step, table_step), look_up(lookup, s.y, step, table_step),
                   look_up(lookup, s.z, step, table_step), look_up(lookup, s.w, step, table_step));
}

// A middle round without AddRoundKey: SubBytes, ShiftRows and MixColumns, as table look-ups.
INLINE uint4 mix_round(const Lookup *lookup, uint4 state)
{
    return look_up_step(lookup, state, 0, 0) ^ look_up_step(lookup, state, 1, 1) ^
           look_up_step(lookup, state, 2, 2) ^ look_up_step(lookup, state, 3, 3);
}

// One step of the last round: words that hold the plain S-box value in the step's own row.
INLINE uint4 substitute(const Lookup *lookup, uint4 state, int step)
{
    // A forward entry is (2s, s, s, 3s), so the table of the row above has s in this row.
    uint4 entries = look_up_step(lookup, state, step, (step + 3) % 4);
    if (INVERSE) {
        // An inverse entry is (14s, 9s, 13s, 11s), and these four sum to s.
        entries ^= entries << 16 | entries >> 16;
        entries ^= entries << 8 | entries >> 24;
    }
    return entries;
}

INLINE uint4 blend(uint4 inside, uint4 outside, uint mask)
{
    return (inside & mask) | (outside & ~mask);
}

// Runs the rounds from `first` to the end.
INLINE uint4 finish(const Lookup *lookup, uint4 state, int first)
{
#pragma unroll
    for (int round = 1; round < ROUNDS; round++)
        if (round >= first)
            state = mix_round(lookup, state) ^ lookup->keys[round];

    uint even_steps = roll_rows(0x00ff00ff, lookup->team);
    uint early_steps = roll_rows(0x0000ffff, lookup->team);
    uint4 early = blend(substitute(lookup, state, 0), substitute(lookup, state, 1), even_steps);
    uint4 late = blend(substitute(lookup, state, 2), substitute(lookup, state, 3), even_steps);
    state = blend(early, late, early_steps) ^ lookup->keys[ROUNDS];
    return roll_columns(state, -drift(lookup->team, ROUNDS));
}

#include "skewed_ctr.h"

kernel void aes(global const uint4 *input, global uint4 *output, ulong blocks, ulong2 counter,
                constant uint4 *keys, global const uchar *sbox)
{
    local uint table[256 * BANKS];
    for (uint i = get_local_id(0); i < 256 * BANKS; i += get_local_size(0))
        table[i] = roll_rows(mix_column(sbox[i / BANKS]), i % BANKS / TEAM);
    barrier(CLK_LOCAL_MEM_FENCE);

    Lookup lookup;
    lookup.table = table;
    lookup.team = get_local_id(0) % BANKS / TEAM;
#pragma unroll
    for (uint step = 0; step < 4; step++) {
        uint row = (step + lookup.team) % 4;
        lookup.picker[step] = byte_picker(row);
        lookup.copy[step] = place_of(table + TEAM * row + get_local_id(0) % TEAM);
    }
#pragma unroll
    for (int round = 0; round <= ROUNDS; round++)
        lookup.keys[round] = roll_columns(keys[round], drift(lookup.team, round));

    if (CTR) {
        counter_mode(&lookup, input, output, blocks, counter);
        return;
    }

    // Each block is read one iteration early, so that it arrives while the one before is encrypted.
    uint4 next = get_global_id(0) < blocks ? input[get_global_id(0)] : 0;
    for (ulong block = get_global_id(0); block < blocks; block += get_global_size(0)) {
        uint4 state = next ^ lookup.keys[0];
        if (block + get_global_size(0) < blocks)
            next = input[block + get_global_size(0)];
        output[block] = finish(&lookup, state, 1);
    }
}
