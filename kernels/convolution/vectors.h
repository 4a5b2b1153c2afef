// A CPU's vectors, at any address and across the edge of an image. The host defines LANES, the
// floats in one.

#define PASTE(a, b) a##b
#define VECTOR_OF(lanes) PASTE(float, lanes)
typedef VECTOR_OF(LANES) Vector;

// A vector at any float's address. Only `packed` may lower a type's alignment.
typedef struct __attribute__((packed, aligned(4))) {
    Vector floats;
} Unaligned;

#define VECTOR_AT(space, address) (((space Unaligned *)(address))->floats)

// The pixels from x on, in a row that source() gave.
INLINE Vector load_vector(global const float *input, uint pitch, int row, int x, int len)
{
    if (!is_zero(row) && x >= 0 && x <= len - LANES)
        return VECTOR_AT(global const, input + (size_t)row * pitch + x);
    // As vector code this would be gather instructions, which some processors run very slowly.
    float values[LANES];
#ifdef __clang__
#pragma clang loop vectorize(disable) unroll(disable)
#endif
    for (int i = 0; i < LANES; i++)
        values[i] = pixel_in_row(input, pitch, row, x + i, len);
    return VECTOR_AT(private, values);
}

// Stores as much of a vector as lies within the `room` floats from `place` on.
INLINE void store_vector(global float *place, Vector vector, int room)
{
    if (room >= LANES) {
        VECTOR_AT(global, place) = vector;
        return;
    }
    float values[LANES];
    VECTOR_AT(private, values) = vector;
#pragma unroll 1
    for (int i = 0; i < room; i++)
        place[i] = values[i];
}
