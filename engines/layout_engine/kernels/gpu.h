// How the GPU transpose reads an element.
//
// Where a tile's rows start or end in the middle of a 256-byte stretch of memory, a neighbouring
// group soon wants the rest of the stretch. Recent NVIDIA GPUs can be told to bring all 256 bytes
// into the shared cache at once, which memory serves faster than two parts. The host defines
// WIDE_FETCH for 32-bit elements on those GPUs.

static inline Element fetch(global const Element *place)
{
#ifdef WIDE_FETCH
    uint word;
    asm("ld.global.nc.L2::256B.u32 %0, [%1];" : "=r"(word) : "l"(place));
    return word;
#else
    return *place;
#endif
}
