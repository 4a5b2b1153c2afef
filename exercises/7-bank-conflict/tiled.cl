// The tile is stored column by column, each padded to a multiple of 16. This is correct, but slow.
// docs/exercises.md gives the command to run, and says how to tell that the exercise is solved.

#define TILE_WIDTH (GROUP_X + FILTER_WIDTH - 1)
#define TILE_HEIGHT (GROUP_Y + FILTER_HEIGHT - 1)

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))
void convolve(global const float *restrict input, uint input_pitch,
              global float *restrict output, uint output_pitch, uint width, uint height,
              constant float *restrict filter)
{
    local float tile[TILE_WIDTH][(TILE_HEIGHT + 15) / 16 * 16];
    uint column = get_local_id(0), row = get_local_id(1);
    uint left = get_global_id(0) - column, top = get_global_id(1) - row;

    for (uint j = row; j < TILE_HEIGHT; j += GROUP_Y) {
        size_t y = min(top + j, height + FILTER_HEIGHT - 2);
        for (uint i = column; i < TILE_WIDTH; i += GROUP_X)
            tile[i][j] = input[y * input_pitch + min(left + i, width + FILTER_WIDTH - 2)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0;
    for (uint j = 0; j < FILTER_HEIGHT; j++)
        for (uint i = 0; i < FILTER_WIDTH; i++)
            sum += filter[j * FILTER_WIDTH + i] * tile[column + i][row + j];

    size_t x = left + column, y = top + row;
    if (x < width && y < height)
        output[y * output_pitch + x] = sum;
}
