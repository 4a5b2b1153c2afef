// float4.cl with one change: three `if` statements replace the loop over the remainder of a
// filter row, which is at most three products.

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
        if (filter_width % 4 > 0)
            sum += weights[i] * pixels[i];
        if (filter_width % 4 > 1)
            sum += weights[i + 1] * pixels[i + 1];
        if (filter_width % 4 > 2)
            sum += weights[i + 2] * pixels[i + 2];
    }
    output[y * output_pitch + x] = sum + (sums.x + sums.y + sums.z + sums.w);
}
