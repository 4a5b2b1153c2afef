// Splitting and joining records on a GPU, by way of a tile of TILE records in local memory.
//
// Fields have any size and any offset, so picking them out takes small, scattered accesses. All of
// those accesses go to local memory. Global memory sees only adjacent words: the tile is one run of
// the records, and one run of each column. Limited by memory.
//
// A team of TEAM work-items takes each field. The host defines TEAM, TILE and GROUP. A tile is
// whole uint4s of records and whole words of each column, and the columns have room for whole
// tiles.

#include "records.h"

#define VECTORS (TILE * RECORD / 16)
#define STEPS ((VECTORS + GROUP - 1) / GROUP)

// The number of this work-item's team. When the group is one team, the number is a constant 0, so
// that the compiler sees that every work-item starts at field 0.
#define OWN_TEAM (TEAM == GROUP ? 0 : get_local_id(0) / TEAM)

// SPREAD gives a word's index in local memory, where a spare word follows every 32. Without the
// spare words, the same field of records of 32 or 64 bytes would lie in just a few banks.
#define SPREAD(word) ((word) + (word) / 32)

// The byte offset in local memory of byte `i` of this tile's part of the column of `field`.
static inline uint place_of(uint field, uint i)
{
    uint byte = i / sizes[field] * RECORD + offsets[field] + i % sizes[field];
    return 4 * SPREAD(byte / 4) + byte % 4;
}

// Whether every word of the field's column is also a word of the tile.
static inline bool is_whole_words(uint field)
{
    return (RECORD | offsets[field] | sizes[field]) % 4 == 0;
}

static inline uint get_word(local const uint *tile, uint field, uint word)
{
    if (is_whole_words(field))
        return tile[place_of(field, 4 * word) / 4];
    uint value = 0;
#pragma unroll
    for (uint byte = 0; byte < 4; byte++)
        value |= (uint)((local const uchar *)tile)[place_of(field, 4 * word + byte)] << 8 * byte;
    return value;
}

static inline void put_word(local uint *tile, uint field, uint word, uint value)
{
    if (is_whole_words(field)) {
        tile[place_of(field, 4 * word) / 4] = value;
        return;
    }
#pragma unroll
    for (uint byte = 0; byte < 4; byte++)
        ((local uchar *)tile)[place_of(field, 4 * word + byte)] = value >> 8 * byte;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
split(global const uchar *restrict records, global uchar *restrict columns, ulong count, ulong room)
{
    local uint tile[SPREAD(4 * VECTORS)];
    uint item = get_local_id(0);
    ulong first = get_group_id(0) * TILE;
    records += first * RECORD;

    // All reads come before the first use, so that they are in flight together.
    if (first + TILE <= count) {
        uint4 vectors[STEPS];
#pragma unroll
        for (uint step = 0; step < STEPS; step++)
            vectors[step] = ((global const uint4 *)records)[min(step * GROUP + item, VECTORS - 1U)];
#pragma unroll
        for (uint step = 0; step < STEPS; step++)
            if (step * GROUP + item < VECTORS)
                vstore4(vectors[step], 0, tile + SPREAD(4 * (step * GROUP + item)));
    } else {
        // The records end within the last tile.
        for (uint byte = item; byte < TILE * RECORD; byte += GROUP) {
            uchar value = byte < (count - first) * RECORD ? records[byte] : 0;
            ((local uchar *)tile)[4 * SPREAD(byte / 4) + byte % 4] = value;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_FIELD
    for (uint field = OWN_TEAM; field < FIELDS; field += GROUP / TEAM) {
        global uint *column = (global uint *)(columns + room * starts[field] + first * sizes[field]);
        uint words = TILE * sizes[field] / 4;
        for (uint start = 0; start < words; start += TEAM) {
            uint word = start + item % TEAM;
            if (word < words)
                column[word] = get_word(tile, field, word);
        }
    }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
join(global const uchar *restrict columns, global uchar *restrict records, ulong count, ulong room)
{
    local uint tile[SPREAD(4 * VECTORS)];
    uint item = get_local_id(0);
    ulong first = get_group_id(0) * TILE;
    records += first * RECORD;
#ifdef HAS_PADDING
    for (uint word = item; word < 4 * VECTORS; word += GROUP)
        tile[SPREAD(word)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    EACH_FIELD
    for (uint field = OWN_TEAM; field < FIELDS; field += GROUP / TEAM) {
        global const uint *column =
            (global const uint *)(columns + room * starts[field] + first * sizes[field]);
        uint words = TILE * sizes[field] / 4;
        for (uint start = 0; start < words; start += TEAM) {
            // Every work-item reads, so that no branch keeps the reads from starting early.
            uint word = start + item % TEAM, value = column[min(word, words - 1)];
            if (word < words)
                put_word(tile, field, word, value);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (first + TILE <= count) {
#pragma unroll
        for (uint step = 0; step < STEPS; step++) {
            uint vector = step * GROUP + item;
            if (vector < VECTORS)
                ((global uint4 *)records)[vector] = vload4(0, tile + SPREAD(4 * vector));
        }
    } else {
        for (uint byte = item; byte < (count - first) * RECORD; byte += GROUP)
            records[byte] = ((local const uchar *)tile)[4 * SPREAD(byte / 4) + byte % 4];
    }
}
