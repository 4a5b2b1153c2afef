// The processor's own AES instructions, on a CPU driver. One instruction is one round.
//
// A CPU wants the opposite shape from a GPU: few work-items, each on a long run of adjacent
// blocks. A round takes several clocks but a new one can start every clock, so a work-item
// keeps DEPTH registers in flight. Limited by main memory.

#include "aes.h"
#include "x86.h"

#define DEPTH 8
#define BATCH (DEPTH * WIDTH)

// The processor's own prefetcher stops at the end of each page, so the kernel prefetches its input
// a page ahead.
#define PAGE 4096
#define LINE 64

// A buffer that wraps host memory may be aligned only to a block, and not to a register.
typedef struct __attribute__((packed, aligned(16))) {
    Wide blocks;
} Unaligned;

INLINE Wide apply_round(Wide state, int round, const Wide *keys)
{
    if (round == 0)
        return state ^ keys[0];
    return round < ROUNDS ? middle_round(state, keys[round]) : last_round(state, keys[round]);
}

// Encrypts or decrypts BATCH blocks. In CTR, the counter's low word must not carry within them.
INLINE void whole_batch(global const Unaligned *input, global Wide *output, uint4 counter,
                        const Wide *keys)
{
#pragma unroll
    for (size_t byte = 0; byte < DEPTH * sizeof(Wide); byte += LINE)
        fetch_soon((global const char *)input + PAGE + byte);

    Wide state[DEPTH];
#pragma unroll
    for (int i = 0; i < DEPTH; i++) {
        Wide words = SPREAD(counter) + (PLACES + SPREAD((uint4)(0, 0, 0, i * WIDTH)));
        state[i] = CTR ? SWAP_BYTES(words) : input[i].blocks;
    }
#pragma unroll
    for (int round = 0; round <= ROUNDS; round++) {
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            state[i] = apply_round(state[i], round, keys);
    }
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        stream(output + i, CTR ? input[i].blocks ^ state[i] : state[i]);
}

INLINE uint4 one_block(uint4 data, uint4 counter, const Wide *keys)
{
    uint4 block = CTR ? counter : data;
    Wide state = SPREAD(block);
    for (int round = 0; round <= ROUNDS; round++)
        state = apply_round(state, round, keys);
    return CTR ? data ^ state.s0123 : state.s0123;
}

static __attribute__((noinline)) void run_blocks(global const uint4 *input, global uint4 *output,
                                                 ulong start, ulong end, ulong2 counter,
                                                 constant uint4 *keys)
{
    Wide wide_keys[ROUNDS + 1];
    for (int round = 0; round <= ROUNDS; round++)
        wide_keys[round] = SPREAD(keys[round]);

    while (start < end) {
        uint4 words = counter_words(counter, start);
        bool carries = CTR ? words.w > UINT_MAX - BATCH : false;
        bool is_aligned = (size_t)(output + start) % sizeof(Wide) == 0;
        if (is_aligned && start + BATCH <= end && !carries) {
            whole_batch((global const Unaligned *)(input + start), (global Wide *)(output + start),
                        words, wide_keys);
            start += BATCH;
        } else {
            output[start] = one_block(input[start], counter_block(counter, start), wide_keys);
            start++;
        }
    }
}

// PoCL 5 and 6 abort when they make a binary of a kernel that has assembly in its own body. PoCL 6
// also inlines any function with vectors that it takes to be too wide, as run_blocks may be. This
// function has no such vectors, so it keeps the assembly out of the kernel.
static __attribute__((noinline)) void run_share(global const uint4 *input, global uint4 *output,
                                                ulong blocks, ulong2 counter, constant uint4 *keys,
                                                ulong item, ulong items)
{
    // The first work-item also takes the `lead` blocks before the output's first cache line.
    ulong run = BATCH * (blocks / (BATCH * items) + 1), lead = -(size_t)output % LINE / 16;
    ulong start = item == 0 ? 0 : lead + item * run;
    run_blocks(input, output, start, min(lead + (item + 1) * run, blocks), counter, keys);
    finish_streaming();
}

kernel void aes(global const uint4 *input, global uint4 *output, ulong blocks, ulong2 counter,
                constant uint4 *keys, global const uchar *sbox)
{
    run_share(input, output, blocks, counter, keys, get_global_id(0), get_global_size(0));
}
