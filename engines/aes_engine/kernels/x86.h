// The x86 instructions behind the x86 rung. The host defines WIDTH, the blocks in a register:
// 1 for AES-NI, 2 or 4 for VAES.
//
// The rounds are inline assembly because a driver may compile for an older processor than the one
// it runs on, and would then refuse the builtins. probe.cl asks the processor itself.

#if WIDTH == 4
typedef uint16 Wide;
#define SPREAD(block) ((Wide)(block, block, block, block))
#define PLACES ((Wide)(0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3))
#elif WIDTH == 2
typedef uint8 Wide;
#define SPREAD(block) ((Wide)(block, block))
#define PLACES ((Wide)(0, 0, 0, 0, 0, 0, 0, 1))
#else
typedef uint4 Wide;
#define SPREAD(block) (block)
#define PLACES ((Wide)(0))
#endif

#if INVERSE
#define INSTRUCTION "aesdec"
#else
#define INSTRUCTION "aesenc"
#endif

// The constraint "x" allows registers 0 to 15, and "v" also 16 to 31 where there is AVX-512. An AES
// instruction on registers 16 to 31 needs both AVX-512 and VAES, and Skylake and Cascade Lake have
// no VAES. So "v" is used only with a WIDTH of 4, which implies both.
#if WIDTH == 4
#define ROUND(suffix, state, key) \
    __asm__("v" INSTRUCTION suffix " %1, %0, %0" : "+v"(state) : "v"(key))
#elif defined(__AVX__)
#define ROUND(suffix, state, key) \
    __asm__("v" INSTRUCTION suffix " %1, %0, %0" : "+x"(state) : "x"(key))
#else
#define ROUND(suffix, state, key) __asm__(INSTRUCTION suffix " %1, %0" : "+x"(state) : "x"(key))
#endif

INLINE Wide middle_round(Wide state, Wide key)
{
    ROUND("", state, key);
    return state;
}

INLINE Wide last_round(Wide state, Wide key)
{
    ROUND("last", state, key);
    return state;
}

// Starts bringing a cache line into the second-level cache. A prefetch never faults, so the address
// may be invalid.
INLINE void fetch_soon(global const char *place)
{
    __asm__ volatile("prefetcht1 (%0)" : : "r"(place));
}

// A non-temporal store, which bypasses the cache. An ordinary store would first read the line that
// it overwrites.
INLINE void stream(global Wide *place, Wide value)
{
    __builtin_nontemporal_store(value, place);
}

// Makes streamed stores visible to other cores.
INLINE void finish_streaming(void)
{
    __builtin_ia32_sfence();
}
