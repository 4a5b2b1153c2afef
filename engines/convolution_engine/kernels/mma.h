// The one matrix product of tensor.cl, in two forms: NVIDIA's instruction, and a slow portable
// emulation of it, with which a CPU or a simulator can check the rest of the kernel.
//
// The 32 lanes of a warp compute sums += A x B together. A is 16 x 32 and sparse: each of its rows
// is 8 chunks of 4 columns, and only 2 values of a chunk are stored. B is 32 x 8. Both hold bf16
// values, two to a word, and the sums are floats. With g = lane / 4 and t = lane % 4, a lane holds:
//
//     a       the stored values of chunk t in rows g and g + 8, and then those of chunk t + 4
//     places  where in their chunks those values lie, in 2 bits each. An even lane has chunks 0 to 3
//             and an odd lane chunks 4 to 7, first for row g and then for row g + 8.
//     b       in word i, rows 8 i + 2 t and 8 i + 2 t + 1 of column g
//     sums    columns 2 t and 2 t + 1, of row g and then of row g + 8

#define WARP 32

// What a lane shows to the rest of its warp in the emulation.
typedef struct {
    uint a[4], b[4], places;
} Operands;

// The two bf16 values of a word. Each is the top half of a float.
INLINE float2 from_bf16(uint word)
{
    return as_float2((uint2)(word << 16, word & 0xffff0000));
}

#ifndef EMULATE_MMA

#define UNROLL _Pragma("unroll")

// Newer GPUs are fast only if they are promised that `places` is in order. Older drivers do not
// know that promise, so the host defines ORDERED_METADATA only where the driver does.
#ifdef ORDERED_METADATA
#define MMA "mma.sp::ordered_metadata"
#else
#define MMA "mma.sp"
#endif

// Two floats as the two bf16 values of a word.
INLINE uint cut_to_bf16(float2 pair)
{
    uint word;
    __asm__("cvt.rz.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(pair.y), "f"(pair.x));
    return word;
}

INLINE uint round_to_bf16(float2 pair)
{
    uint word;
    __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(pair.y), "f"(pair.x));
    return word;
}

INLINE float4 multiply_add(float4 sums, uint4 a, uint places, uint4 b, local Operands *unused)
{
    float s0 = sums.s0, s1 = sums.s1, s2 = sums.s2, s3 = sums.s3;
    __asm__(MMA ".sync.aligned.m16n8k32.row.col.f32.bf16.bf16.f32 "
                "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9, %10, %11}, {%0, %1, %2, %3}, %12, 0;"
            : "+f"(s0), "+f"(s1), "+f"(s2), "+f"(s3)
            : "r"(a.s0), "r"(a.s1), "r"(a.s2), "r"(a.s3), "r"(b.s0), "r"(b.s1), "r"(b.s2),
              "r"(b.s3), "r"(places));
    return (float4)(s0, s1, s2, s3);
}

#else

// Unrolled, the emulation would have hundreds of barriers, and take minutes to compile.
#define UNROLL _Pragma("nounroll")

INLINE uint cut_to_bf16(float2 pair)
{
    return as_uint(pair.x) >> 16 | (as_uint(pair.y) & 0xffff0000);
}

INLINE uint round_to_bf16(float2 pair)
{
    return cut_to_bf16(as_float2(as_uint2(pair) + 0x8000));
}

// One element of A x B, from the operands of a whole warp.
static float dot_product(local const Operands *warp, uint row, uint column)
{
    local const Operands *with_row = warp + row % 8 * 4, *with_column = warp + column * 4;
    float sum = 0;
    for (uint chunk = 0; chunk < 8; chunk++) {
        uint stored = with_row[chunk % 4].a[chunk / 4 * 2 + row / 8];
        uint places = with_row[chunk / 4].places >> (row / 8 * 16 + chunk % 4 * 4);
        for (uint i = 0; i < 2; i++) {
            uint k = 4 * chunk + (places >> 2 * i) % 4;
            float2 a = from_bf16(stored), b = from_bf16(with_column[k % 8 / 2].b[k / 8]);
            sum += (i == 0 ? a.x : a.y) * (k % 2 == 0 ? b.x : b.y);
        }
    }
    return sum;
}

// `operands` has an entry for each work-item of the group, all of which must make this call.
INLINE float4 multiply_add(float4 sums, uint4 a, uint places, uint4 b, local Operands *operands)
{
    uint item = get_local_id(0), g = item % WARP / 4, t = item % 4;
    vstore4(a, 0, operands[item].a);
    vstore4(b, 0, operands[item].b);
    operands[item].places = places;
    barrier(CLK_LOCAL_MEM_FENCE);

    local const Operands *warp = operands + item / WARP * WARP;
    sums += (float4)(dot_product(warp, g, 2 * t), dot_product(warp, g, 2 * t + 1),
                     dot_product(warp, g + 8, 2 * t), dot_product(warp, g + 8, 2 * t + 1));
    barrier(CLK_LOCAL_MEM_FENCE);
    return sums;
}

#endif
