// The layout of a record, for the kernels that split records into columns and join them again.
//
// The host defines RECORD, the bytes in a record, and FIELDS, the number of fields. OFFSETS and
// SIZES list each field's place in a record. All the columns are in one buffer, each with room for
// `room` records: the column of field f begins at byte `room * STARTS[f]`.

constant ushort offsets[FIELDS] = {OFFSETS};
constant ushort sizes[FIELDS] = {SIZES};
constant ushort starts[FIELDS] = {STARTS};

// Once a loop over the fields is unrolled, each offset and size in it is a constant, and so each
// field gets code of its own. With many fields that code would be too large, so the loop is kept.
#if FIELDS <= MOST_UNROLLED
#define EACH_FIELD _Pragma("unroll")
#else
#define EACH_FIELD _Pragma("unroll 1")
#endif
