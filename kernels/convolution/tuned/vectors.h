// A CPU's vectors, at any address and across the edge of an image. The host defines LANES, the
// floats in one, and Input, Output and CHANNELS.
//
// A row holds values of type Input or Output, with the CHANNELS of each pixel together. Widths,
// pitches and every x count those values. A plane is one channel of floats.

// With 8 lanes, WITH_LANES(uchar) is uchar8. `##` does not expand its operands, so JOIN does first.
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define WITH_LANES(name) JOIN(name, LANES)

typedef WITH_LANES(float) Vector;

// A vector at the address of any of its lanes. Only `packed` may lower a type's alignment.
#define UNALIGNED(Type) \
    struct __attribute__((packed, aligned(sizeof(Type)))) { WITH_LANES(Type) lanes; }
typedef UNALIGNED(float) Floats;
typedef UNALIGNED(Input) Inputs;
typedef UNALIGNED(Output) Outputs;

#define VECTOR_AT(space, address) (((space Floats *)(address))->lanes)

// As vector code, a loop over scattered places would be gather instructions, which some processors
// run very slowly.
#ifdef __clang__
#define ONE_AT_A_TIME _Pragma("clang loop vectorize(disable) unroll(disable)")
#else
#define ONE_AT_A_TIME
#endif

// The input from `place` on, as floats.
INLINE Vector load_inside(global const Input *place)
{
    return WITH_LANES(convert_float)(((global const Inputs *)place)->lanes);
}

// Like source(), for the value at x in a row of `len` values. Its channel stays the same, and a
// -1 for a zero stays negative.
INLINE int source_column(int x, int len)
{
    int channel = (x % CHANNELS + CHANNELS) % CHANNELS;
    return source((x - channel) / CHANNELS, len / CHANNELS) * CHANNELS + channel;
}

// The input from x on, in a row that source() gave. It may reach past either end of the row.
INLINE Vector load_vector(global const Input *input, uint pitch, int row, int x, int len)
{
    if (is_zero(row))
        return 0;
    input += (size_t)row * pitch;
    if (x >= 0 && x <= len - LANES)
        return load_inside(input + x);
    float values[LANES];
    ONE_AT_A_TIME for (int i = 0; i < LANES; i++) {
        int column = source_column(x + i, len);
        values[i] = is_zero(column) ? 0 : input[column];
    }
    return VECTOR_AT(private, values);
}

// Stores as much of a vector as lies within the `room` values from `place` on.
INLINE void store_vector(global Output *place, WITH_LANES(Output) vector, int room)
{
    if (room >= LANES) {
        ((global Outputs *)place)->lanes = vector;
        return;
    }
    Output values[LANES];
    ((Outputs *)values)->lanes = vector;
#pragma unroll 1
    for (int i = 0; i < room; i++)
        place[i] = values[i];
}
