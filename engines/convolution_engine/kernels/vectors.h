// Loads and stores of a CPU's vectors, at any address and across the edge of an image. The host
// defines LANES, the number of floats in a vector, and Input, Output and CHANNELS.
//
// A row holds values of type Input or Output, with the CHANNELS of each pixel together. Widths,
// pitches and every x count those values. A plane is one channel of floats.

// With 8 lanes, WITH_LANES(uchar) is uchar8. The `##` operator does not expand macros in its
// operands, so JOIN expands them before PASTE joins them.
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define WITH_LANES(name) JOIN(name, LANES)

typedef WITH_LANES(float) Vector;

// A vector that is aligned only as one of its elements is. The vector is wrapped in a struct
// because only `packed` may lower a type's alignment.
#define UNALIGNED(Type) \
    struct __attribute__((packed, aligned(sizeof(Type)))) { WITH_LANES(Type) lanes; }
typedef UNALIGNED(float) Floats;
typedef UNALIGNED(Input) Inputs;
typedef UNALIGNED(Output) Outputs;

#define VECTOR_AT(space, address) (((space Floats *)(address))->lanes)

// ONE_AT_A_TIME keeps a loop from being vectorised. As vector code, a loop over scattered addresses
// would be gather instructions, which some processors run very slowly.
#ifdef __clang__
#define ONE_AT_A_TIME _Pragma("clang loop vectorize(disable) unroll(disable)")
#else
#define ONE_AT_A_TIME
#endif

// Loads a vector of the input from `place` on, as floats. All of it must lie inside the image.
INLINE Vector load_inside(global const Input *place)
{
    return WITH_LANES(convert_float)(((global const Inputs *)place)->lanes);
}

// Applies the border to x, in a row of `len` values with CHANNELS to a pixel. Returns the index of
// the same channel in the pixel that source() gives, or a negative number for a zero.
INLINE int source_column(int x, int len)
{
    int channel = (x % CHANNELS + CHANNELS) % CHANNELS;
    return source((x - channel) / CHANNELS, len / CHANNELS) * CHANNELS + channel;
}

// Loads a vector of the input from x on, which may reach past either end of the row. `row` must be
// a result of source().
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
