// Generated from the Rust struct Point. Change that, and not this file.
#ifndef SHARED_STRUCT_Point
#define SHARED_STRUCT_Point

typedef struct {
    float position[3];
    float mass;
} Point;

_Static_assert(__builtin_offsetof(Point, position) == 0, "the host has Point.position at byte 0");
_Static_assert(__builtin_offsetof(Point, mass) == 12, "the host has Point.mass at byte 12");
_Static_assert(sizeof(Point) == 16, "the host's Point has 16 bytes");

#endif
