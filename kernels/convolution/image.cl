// plain_fixed.cl with one change: the input is an OpenCL image object instead of a buffer.
//
// A kernel reads an image by x and y, through a sampler. A GPU does that in its texture units,
// which compute the address, convert the pixel to floats, and cache 2-D blocks as well as rows.
// A CPU must do all of that in software. The host defines FILTER_WIDTH and FILTER_HEIGHT.

// Coordinates are in pixels, reads past the edge give the nearest pixel, and none is interpolated.
constant sampler_t sampler =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void convolve(read_only image2d_t input,
                     global float *restrict output, uint output_pitch, uint width, uint height,
                     constant float *restrict filter)
{
    // The launch is rounded up to whole work-groups, so some work-items have no output.
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0;
    for (uint j = 0; j < FILTER_HEIGHT; j++) {
        constant float *weights = filter + j * FILTER_WIDTH;
        // read_imagef() returns four channels. This image has only the first, which is .x.
        for (uint i = 0; i < FILTER_WIDTH; i++)
            sum += weights[i] * read_imagef(input, sampler, (int2)(x + i, y + j)).x;
    }
    output[y * output_pitch + x] = sum;
}
