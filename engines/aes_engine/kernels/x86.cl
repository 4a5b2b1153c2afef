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

INLINE Wide apply_round(Wide state, int round, const Wide *keys)
{
    if (round == 0)
        return state ^ keys[0];
    return round < ROUNDS ? middle_round(state, keys[round]) : last_round(state, keys[round]);
}

// Encrypts or decrypts BATCH blocks. In CTR, the counter's low word must not carry within them.
INLINE void whole_batch(global const Wide *input, global Wide *output, uint4 counter,
                        const Wide *keys)
{
#pragma unroll
    for (size_t byte = 0; byte < DEPTH * sizeof(Wide); byte += LINE)
        fetch_soon((global const char *)input + PAGE + byte);

    Wide state[DEPTH];
#pragma unroll
    for (int i = 0; i < DEPTH; i++) {
        Wide words = SPREAD(counter) + (PLACES + SPREAD((uint4)(0, 0, 0, i * WIDTH)));
        state[i] = CTR ? SWAP_BYTES(words) : input[i];
    }
#pragma unroll
    for (int round = 0; round <= ROUNDS; round++) {
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            state[i] = apply_round(state[i], round, keys);
    }
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        stream(output + i, CTR ? input[i] ^ state[i] : state[i]);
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

    // Only a buffer that wraps host memory can be less aligned than a register.
    bool aligned = ((size_t)input | (size_t)output) % sizeof(Wide) == 0;
    for (ulong first = start; first < end; first += BATCH) {
        uint4 words = counter_words(counter, first);
        bool carries = CTR ? words.w > UINT_MAX - BATCH : false;
        if (aligned && first + BATCH <= end && !carries) {
            whole_batch((global const Wide *)(input + first), (global Wide *)(output + first),
                        words, wide_keys);
            continue;
        }
        for (ulong block = first; block < min(first + BATCH, end); block++)
            output[block] = one_block(input[block], counter_block(counter, block), wide_keys);
    }
}

// PoCL 5 and 6 abort when they make a binary of a kernel that has assembly in its own body. PoCL 6
// also inlines any function with vectors that it takes to be too wide, as run_blocks may be. This
// function has no such vectors, so it keeps the assembly out of the kernel.
static __attribute__((noinline)) void run_share(global const uint4 *input, global uint4 *output,
                                                ulong blocks, ulong2 counter, constant uint4 *keys,
                                                ulong item, ulong items)
{
    ulong run = BATCH * (blocks / (BATCH * items) + 1), start = item * run;
    run_blocks(input, output, start, min(start + run, blocks), counter, keys);
    finish_streaming();
}

kernel void aes(global const uint4 *input, global uint4 *output, ulong blocks, ulong2 counter,
                constant uint4 *keys, global const uchar *sbox)
{
    run_share(input, output, blocks, counter, keys, get_global_id(0), get_global_size(0));
}
