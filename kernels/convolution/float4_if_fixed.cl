// float4_if.cl with one change: the host defines FILTER_WIDTH and FILTER_HEIGHT when it builds.
// The `if` conditions are then constants, so the compiler keeps only the products that are needed.

kernel void convolve(global const float *restrict input, uint input_pitch,
                     global float *restrict output, uint output_pitch, uint width, uint height,
                     constant float *restrict filter)
{
    // The launch is rounded up to whole work-groups, so some work-items have no output.
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0;
    float4 sums = 0;
    for (uint j = 0; j < FILTER_HEIGHT; j++) {
        global const float *pixels = input + (y + j) * input_pitch + x;
        constant float *weights = filter + j * FILTER_WIDTH;
        uint i = 0;
        for (; i + 4 <= FILTER_WIDTH; i += 4)
            sums += vload4(0, weights + i) * vload4(0, pixels + i);
        if (FILTER_WIDTH % 4 > 0)
            sum += weights[i] * pixels[i];
        if (FILTER_WIDTH % 4 > 1)
            sum += weights[i + 1] * pixels[i + 1];
        if (FILTER_WIDTH % 4 > 2)
            sum += weights[i + 2] * pixels[i + 2];
    }
    output[y * output_pitch + x] = sum + (sums.x + sums.y + sums.z + sums.w);
}
