// The simplest version: each work-item computes one output pixel with two nested loops.
//
//     output[y][x] = sum over (j, i) of filter[j][i] * input[y + j][x + i]
//
// `width` and `height` are the output's size. The input is larger by filter size - 1 on each axis.
// A pitch is the distance from one row to the next, in floats.
//
// Memory loads limit the speed: each multiply-add loads both a weight and a pixel.

kernel void convolve(global const float *restrict input, uint input_pitch,
                     global float *restrict output, uint output_pitch, uint width, uint height,
                     uint filter_width, uint filter_height, constant float *restrict filter)
{
    // The launch is rounded up to whole work-groups, so some work-items have no output.
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0;
    for (uint j = 0; j < filter_height; j++) {
        global const float *pixels = input + (y + j) * input_pitch + x;
        constant float *weights = filter + j * filter_width;
        for (uint i = 0; i < filter_width; i++)
            sum += weights[i] * pixels[i];
    }
    output[y * output_pitch + x] = sum;
}
