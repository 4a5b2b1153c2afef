// Work-items that have no output pixel return early, to save time. Is that allowed?
// docs/exercises.md gives the command to run, and says how to tell that the exercise is solved.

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
    if (left + column >= width || top + row >= height)
        return;

    for (uint j = row; j < TILE_HEIGHT; j += GROUP_Y) {
        size_t y = min(top + j, height + FILTER_HEIGHT - 2);
        for (uint i = column; i < TILE_WIDTH; i += GROUP_X)
            tile[j][i] = input[y * input_pitch + min(left + i, width + FILTER_WIDTH - 2)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0;
    for (uint j = 0; j < FILTER_HEIGHT; j++)
        for (uint i = 0; i < FILTER_WIDTH; i++)
            sum += filter[j * FILTER_WIDTH + i] * tile[row + j][column + i];

    size_t x = left + column, y = top + row;
    output[y * output_pitch + x] = sum;
}
