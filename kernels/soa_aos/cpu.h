// What the CPU kernels share.

// CPU drivers would otherwise leave small functions as calls.
#define INLINE static inline __attribute__((always_inline))

// An ordinary store first reads the line that it overwrites. x86 can write a whole one past the
// cache, after which a fence makes it visible to other cores.
#if defined(__x86_64__) && defined(__clang__)
#define STREAM(place, value) __builtin_nontemporal_store(value, place)
#define FINISH_STREAMING() __builtin_ia32_sfence()
#else
#define STREAM(place, value) (*(place) = (value))
#define FINISH_STREAMING()
#endif
