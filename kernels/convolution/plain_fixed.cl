// plain.cl with one change: the host defines FILTER_WIDTH and FILTER_HEIGHT when it builds.
// The compiler then knows each loop's iteration count, and unrolls the loops automatically.
//
// Memory loads limit the speed: each multiply-add still loads its pixel.

kernel void convolve(global const float *restrict input, uint input_pitch,
                     global float *restrict output, uint output_pitch, uint width, uint height,
                     constant float *restrict filter)
{
    // The launch is rounded up to whole work-groups, so some work-items have no output.
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0;
    for (uint j = 0; j < FILTER_HEIGHT; j++) {
        global const float *pixels = input + (y + j) * input_pitch + x;
        constant float *weights = filter + j * FILTER_WIDTH;
        for (uint i = 0; i < FILTER_WIDTH; i++)
            sum += weights[i] * pixels[i];
    }
    output[y * output_pitch + x] = sum;
}
