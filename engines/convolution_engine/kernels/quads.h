// A quad is a float4: four neighbouring pixels, which a GPU moves in one instruction.

// Stores as much of a quad as lies within the `room` floats from `place` on.
INLINE void store_part(global float *place, float4 floats, uint room)
{
    place[0] = floats.x;
    if (room > 1)
        place[1] = floats.y;
    if (room > 2)
        place[2] = floats.z;
    if (room > 3)
        place[3] = floats.w;
}

// Eight neighbouring floats of a row: all that four outputs need under four weights.
typedef struct {
    float4 left, right;
} Window;

// Adds the products of the first `count` weights to four outputs.
INLINE float4 add_window(float4 sum, float4 weights, Window window, int count)
{
    float4 l = window.left, r = window.right;
    sum += PRODUCT(weights.x, l);
    if (count > 1)
        sum += PRODUCT(weights.y, (float4)(l.y, l.z, l.w, r.x));
    if (count > 2)
        sum += PRODUCT(weights.z, (float4)(l.z, l.w, r.x, r.y));
    if (count > 3)
        sum += PRODUCT(weights.w, (float4)(l.w, r.x, r.y, r.z));
    return sum;
}

// The host pads each row of weights to whole quads. On NVIDIA's GPUs, weights that fit are passed
// by value, because a multiply-add can take such an argument as an operand, with no load and no
// register. The host then defines WEIGHTS_BY_VALUE, and WEIGHT_QUADS as the number of quads in all.
#define FILTER_QUADS ((FILTER_WIDTH + 3) / 4)
#ifdef WEIGHTS_BY_VALUE
typedef struct {
    float4 quads[WEIGHT_QUADS];
} Weights;
typedef const float4 *Quads;
#define QUADS(weights) weights.quads
#else
typedef FILTER_SPACE float4 *Weights, *Quads;
#define QUADS(weights) weights
#endif
