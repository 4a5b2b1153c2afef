// What the CPU kernels share.

// CPU drivers would otherwise leave small functions as calls.
#define INLINE static inline __attribute__((always_inline))

// Left to itself, a compiler may turn a loop of scattered loads into gather instructions, which
// some processors run ten times slower than the loads. AS_WRITTEN keeps a loop from being vectorised.
// ONE_AT_A_TIME also keeps it from being unrolled, after which Clang 16 may still form gathers.
#ifdef __clang__
#define AS_WRITTEN _Pragma("clang loop vectorize(disable) interleave(disable)")
#define ONE_AT_A_TIME _Pragma("clang loop vectorize(disable) unroll(disable)")
#else
#define AS_WRITTEN
#define ONE_AT_A_TIME
#endif

// An ordinary store first reads the cache line that it overwrites. STREAM is x86's non-temporal
// store, which writes a whole line without going through the cache. FINISH_STREAMING is the fence
// that makes such stores visible to other cores. Intel's runtime hides the processor from a kernel,
// so there the host defines STREAMING.
#if defined(__x86_64__) && defined(__clang__)
#define STREAM(place, value) __builtin_nontemporal_store(value, place)
#define FINISH_STREAMING() __builtin_ia32_sfence()
#define FETCH_SOON(place) __builtin_prefetch((const void *)(size_t)(place))
#elif defined(STREAMING)
#define STREAM(place, value) __builtin_nontemporal_store(value, place)
#define FINISH_STREAMING() mem_fence(CLK_GLOBAL_MEM_FENCE)
#define FETCH_SOON(place) prefetch(place, 1)
#else
#define STREAM(place, value) (*(place) = (value))
#define FINISH_STREAMING()
#define FETCH_SOON(place) prefetch(place, 1)
#endif
