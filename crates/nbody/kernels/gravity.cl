// One time step of bodies that all attract each other, with one work-item for each body.
// The host defines Real and Real3: float and float3, or double and double3.

// The host generates this header from the struct `Point` in simulation.rs.
#include "Point.h"

// Every body needs the old position of every other, so a step reads `now` and writes `next`.
// `velocities` holds three numbers for each body. `tile` has one element for each work-item.
kernel void advance(global const Point *now, global Point *next, global Real *velocities,
                    uint count, Real time_step, Real softening, local Point *tile)
{
    // The launch is rounded up to whole work-groups. A spare work-item cannot return yet, because
    // its group needs it at the barriers. So it takes the last body, and stores nothing.
    uint body = get_global_id(0), place = get_local_id(0), tile_size = get_local_size(0);
    Point own = now[min(body, count - 1)];
    Real3 position = vload3(0, own.position), acceleration = 0;

    // The group copies one tile of bodies to local memory, where all of its work-items read it.
    // So each body is fetched from global memory once for the group, and not once for each work-item.
    for (uint first = 0; first < count; first += tile_size) {
        uint filled = min(tile_size, count - first);
        if (place < filled)
            tile[place] = now[first + place];
        barrier(CLK_LOCAL_MEM_FENCE); // The tile must be complete before it is read.

        for (uint i = 0; i < filled; i++) {
            // Softening keeps the force finite at distance 0, so a body adds nothing to itself.
            Real3 offset = vload3(0, tile[i].position) - position;
            Real inverse = rsqrt(dot(offset, offset) + softening * softening);
            acceleration += offset * inverse * (tile[i].mass * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE); // All must have read the tile before it is replaced.
    }

    if (body >= count)
        return;
    // This is the semi-implicit Euler method: the new velocity moves the body.
    Real3 velocity = vload3(body, velocities) + time_step * acceleration;
    vstore3(velocity, body, velocities);
    vstore3(position + time_step * velocity, 0, own.position);
    next[body] = own;
}
