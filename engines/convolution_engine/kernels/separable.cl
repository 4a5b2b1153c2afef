// The blocked rung for a filter that is a column times a row: both passes in one kernel, so that
// the image crosses the memory bus once.
//
// A work-item first runs the column filter down one column of the image, from its registers. The
// group's results meet in local memory, where the row filter runs along them. Limited by memory.
//
// The weights are the row's and then the column's. The host defines FILTER_WIDTH, FILTER_HEIGHT,
// GROUP, ROWS, and GROUP_OUTPUTS: the columns that have all their input within the group.

#include "common.h"
#include "border.h"
#include "quads.h"

#define INPUT_ROWS (ROWS + FILTER_HEIGHT - 1)

INLINE float element(Quads quads, int i)
{
    float4 four = quads[i / 4];
    return i % 4 == 0 ? four.x : i % 4 == 1 ? four.y : i % 4 == 2 ? four.z : four.w;
}

// Four neighbouring outputs of the row filter.
INLINE float4 filter_row(local const float4 *values, Quads weights)
{
    float4 sum = 0;
    Window window = {0, values[0]};
#pragma unroll
    for (int i = 0; i < FILTER_QUADS; i++) {
        int count = min(FILTER_WIDTH - 4 * i, 4);
        window.left = window.right;
        if (count > 1)
            window.right = values[i + 1];
        sum = add_window(sum, weights[i], window, count);
    }
    return sum;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
convolve(IMAGES, PLACE, Weights weights)
{
    local int row_starts[INPUT_ROWS];
    local float4 between[ROWS][GROUP / 4];
    int item = get_local_id(0);
    int left = get_group_id(0) * GROUP_OUTPUTS, top = get_global_id(1) * ROWS;

    // The group works out once where each of its input rows starts, so that the loads below need
    // not apply the border to each row.
    for (int j = item; j < INPUT_ROWS; j += GROUP)
        row_starts[j] = source(origin.y + top + j, input_size.y) * (int)input_pitch;
    barrier(CLK_LOCAL_MEM_FENCE);

    int column = source(origin.x + left + item, input_size.x);
    float pixels[INPUT_ROWS];
#pragma unroll
    for (int j = 0; j < INPUT_ROWS; j++) {
        int start = row_starts[j];
        pixels[j] = is_zero(start) || is_zero(column) ? 0 : input[start + column];
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        float sum = 0;
#pragma unroll
        for (int j = 0; j < FILTER_HEIGHT; j++)
            sum += PRODUCT(element(QUADS(weights) + FILTER_QUADS, j), pixels[row + j]);
        ((local float *)between[row])[item] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // For the row filter, the work-items share out the group's outputs again, a quad at a time.
    for (uint i = item; i < ROWS * (GROUP_OUTPUTS / 4); i += GROUP) {
        uint row = i / (GROUP_OUTPUTS / 4), across = i % (GROUP_OUTPUTS / 4);
        uint x = left + 4 * across, y = top + row;
        float4 sum = filter_row(&between[row][across], QUADS(weights));
        global float *place = output + first_output + (size_t)y * output_pitch + x;
        if (y < height && x + 4 <= width && output_pitch % 4 == 0)
            *(global float4 *)place = sum;
        else if (y < height && x < width)
            store_part(place, sum, width - x);
    }
}
