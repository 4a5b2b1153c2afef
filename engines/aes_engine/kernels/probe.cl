// Finds how many blocks one x86 AES instruction can take on this device: 0, 1, 2 or 4.
// It builds on every driver, and answers 0 wherever the x86 rung cannot run.

#if defined(__x86_64__) && defined(__clang__)

static uint cpuid_ecx(uint leaf)
{
    uint eax = leaf, ebx, ecx = 0, edx;
    __asm__ volatile("cpuid" : "+a"(eax), "=b"(ebx), "+c"(ecx), "=d"(edx));
    return ecx;
}

static uint aes_width(void)
{
    bool aes = cpuid_ecx(1) >> 25 & 1;
#if defined(__AVX512F__)
    return !aes ? 0 : cpuid_ecx(7) >> 9 & 1 ? 4 : 1;
#elif defined(__AVX2__)
    return !aes ? 0 : cpuid_ecx(7) >> 9 & 1 ? 2 : 1;
#else
    return aes;
#endif
}

#else

static uint aes_width(void)
{
    return 0;
}

#endif

kernel void probe(global uint *answer)
{
    *answer = aes_width();
}
