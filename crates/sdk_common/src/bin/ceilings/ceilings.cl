// Kernels that measure the two limits on any kernel: memory bandwidth and arithmetic throughput.

kernel void copy(global const uint4 *restrict input, global uint4 *restrict output)
{
    output[get_global_id(0)] = input[get_global_id(0)];
}

// CHAINS independent sequences of multiply-adds, so that none waits for another.
// The host defines Vector, CHAINS and STEPS.
kernel void multiply_add(global const Vector *input, global Vector *output, float scale,
                         float shift)
{
    Vector chains[CHAINS];
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        chains[i] = input[get_global_id(0)] + (float)i;
#pragma unroll 32
    for (int step = 0; step < STEPS; step++) {
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            chains[i] = chains[i] * scale + shift;
    }
    Vector sum = 0;
#pragma unroll
    for (int i = 0; i < CHAINS; i++)
        sum += chains[i];
    output[get_global_id(0)] = sum;
}
