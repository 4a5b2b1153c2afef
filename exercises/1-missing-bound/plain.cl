// Each work-item computes one output pixel. The result is correct at 64 x 64. Why not at 50 x 50?
// docs/exercises.md gives the command to run, and says how to tell that the exercise is solved.

kernel void convolve(global const float *restrict input, uint input_pitch,
                     global float *restrict output, uint output_pitch, uint width, uint height,
                     uint filter_width, uint filter_height, constant float *restrict filter)
{
    size_t x = get_global_id(0), y = get_global_id(1);

    float sum = 0;
    for (uint j = 0; j < filter_height; j++) {
        global const float *pixels = input + (y + j) * input_pitch + x;
        constant float *weights = filter + j * filter_width;
        for (uint i = 0; i < filter_width; i++)
            sum += weights[i] * pixels[i];
    }
    output[y * output_pitch + x] = sum;
}
