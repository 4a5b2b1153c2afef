// A compute-bound kernel, so that devices which share the job do not compete for memory bandwidth.
// Each round multiplies a and b by about 1.618, the golden ratio. hypot() limits the speed.
//
// The host defines ROUNDS.

kernel void grow(global const float *input, global float *output, uint count)
{
    // The global size is rounded up to whole work-groups, so some work-items have no element.
    size_t i = get_global_id(0);
    if (i >= count)
        return;

    float x = input[i];
    float a = x * x + 1;
    float b = x * x + 2;
    for (int round = 0; round < ROUNDS; round++) {
        a = hypot(a, b);
        b = hypot(a, b);
    }
    output[i] = a + b;
}
