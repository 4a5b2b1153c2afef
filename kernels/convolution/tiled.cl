// plain_fixed.cl with one change: a work-group copies the input that it needs into local memory.
//
// Neighbouring outputs share almost all of their input, which the earlier kernels load again for
// each output. Local memory limits the speed: there is still one read for every multiply-add.
// On a CPU, local memory is ordinary memory, and the copy gains nothing.
//
// The host defines FILTER_WIDTH, FILTER_HEIGHT, GROUP_X and GROUP_Y.

// The tile is the input under the group's outputs, plus the border (apron) that the filter needs.
#define TILE_WIDTH (GROUP_X + FILTER_WIDTH - 1)
#define TILE_HEIGHT (GROUP_Y + FILTER_HEIGHT - 1)

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))
void convolve(global const float *restrict input, uint input_pitch,
              global float *restrict output, uint output_pitch, uint width, uint height,
              constant float *restrict filter)
{
    local float tile[TILE_HEIGHT][TILE_WIDTH];
    uint column = get_local_id(0), row = get_local_id(1);
    uint left = get_global_id(0) - column, top = get_global_id(1) - row;

    // The work-items share the copying of the tile. Past the input's edge they repeat the last
    // pixel. Those values affect only outputs that are never stored.
    for (uint j = row; j < TILE_HEIGHT; j += GROUP_Y) {
        size_t y = min(top + j, height + FILTER_HEIGHT - 2);
        for (uint i = column; i < TILE_WIDTH; i += GROUP_X)
            tile[j][i] = input[y * input_pitch + min(left + i, width + FILTER_WIDTH - 2)];
    }
    // Every work-item must reach the barrier, so none may return before it.
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0;
    for (uint j = 0; j < FILTER_HEIGHT; j++)
        for (uint i = 0; i < FILTER_WIDTH; i++)
            sum += filter[j * FILTER_WIDTH + i] * tile[row + j][column + i];

    size_t x = left + column, y = top + row;
    if (x < width && y < height)
        output[y * output_pitch + x] = sum;
}
