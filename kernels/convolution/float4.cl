// unrolled.cl with one change: the four products go into the four lanes of a vector. Each lane is
// a separate sum, so the four additions do not depend on each other.

kernel void convolve(global const float *restrict input, uint input_pitch,
                     global float *restrict output, uint output_pitch, uint width, uint height,
                     uint filter_width, uint filter_height, constant float *restrict filter)
{
    // The launch is rounded up to whole work-groups, so some work-items have no output.
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0;
    float4 sums = 0;
    for (uint j = 0; j < filter_height; j++) {
        global const float *pixels = input + (y + j) * input_pitch + x;
        constant float *weights = filter + j * filter_width;
        uint i = 0;
        for (; i + 4 <= filter_width; i += 4)
            sums += vload4(0, weights + i) * vload4(0, pixels + i);
        pixels += i;
        weights += i;
        for (uint k = 0; k < filter_width % 4; k++)
            sum += weights[k] * pixels[k];
    }
    output[y * output_pitch + x] = sum + (sums.x + sums.y + sums.z + sums.w);
}
