// Splitting and joining records, with one work-item for each TILE records.
//
// A work-item goes over its records once for each field. A TILE of 1 gives the plain rung, in which
// each work-item moves one record. With a tile that fits the cache, a CPU reads each line of the
// records from memory once, and writes each column as one run.

#include "cpu.h"
#include "records.h"

// Any8 and Any4 are integers that may lie at any address. Only `packed` may lower a type's
// alignment.
typedef struct __attribute__((packed)) {
    ulong bytes;
} Any8;

typedef struct __attribute__((packed)) {
    uint bytes;
} Any4;

INLINE void move(global const uchar *from, global uchar *to, uint size)
{
    uint byte = 0;
    for (; byte + 8 <= size; byte += 8)
        ((global Any8 *)(to + byte))->bytes = ((global const Any8 *)(from + byte))->bytes;
    for (; byte + 4 <= size; byte += 4)
        ((global Any4 *)(to + byte))->bytes = ((global const Any4 *)(from + byte))->bytes;
    for (; byte < size; byte++)
        to[byte] = from[byte];
}

kernel void split(global const uchar *restrict records, global uchar *restrict columns, ulong count,
                  ulong room)
{
    ulong first = get_global_id(0) * TILE, end = min(first + TILE, count);
    EACH_FIELD
    for (uint field = 0; field < FIELDS; field++) {
        global uchar *column = columns + room * starts[field];
        AS_WRITTEN
        for (ulong i = first; i < end; i++)
            move(records + i * RECORD + offsets[field], column + i * sizes[field], sizes[field]);
    }
}

kernel void join(global const uchar *restrict columns, global uchar *restrict records, ulong count,
                 ulong room)
{
    ulong first = get_global_id(0) * TILE, end = min(first + TILE, count);
#ifdef HAS_PADDING
    for (ulong byte = first * RECORD; byte < end * RECORD; byte++)
        records[byte] = 0;
#endif
    EACH_FIELD
    for (uint field = 0; field < FIELDS; field++) {
        global const uchar *column = columns + room * starts[field];
        AS_WRITTEN
        for (ulong i = first; i < end; i++)
            move(column + i * sizes[field], records + i * RECORD + offsets[field], sizes[field]);
    }
}
