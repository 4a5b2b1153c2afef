// The skewed rung, with each address made by one instruction.
//
// dp4a is the dot product of two sets of four bytes, plus a word. Against (0, 128, 0, 0) it
// picks byte 1, scales it to a table entry and adds the bank, in place of a shift, a mask and
// a multiply-add. NVIDIA's OpenCL C takes inline PTX; dp4a needs compute capability 6.1.
//
// Limited by local memory itself: 32 look-ups a clock in each multiprocessor.

#define HAS_FETCH

// An address in local memory, which has only 32 bits.
typedef uint Place;

static inline Place place_of(local const uint *word)
{
    return (uint)(size_t)word;
}

// The operand with which dp4a picks byte `row` and multiplies it by 128. A table entry takes 128
// bytes: one word in each of 32 banks.
static inline uint byte_picker(uint row)
{
    return 128u << 8 * row;
}

static inline uint fetch(Place place, uint word, uint picker)
{
    uint address;
    asm("dp4a.u32.u32 %0, %1, %2, %3;" : "=r"(address) : "r"(word), "r"(picker), "r"(place));
    return *(local const uint *)(size_t)address;
}

#include "skewed.cl"
