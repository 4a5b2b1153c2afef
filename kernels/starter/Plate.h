// Generated from the Rust struct Plate. Change that, and not this file.
#ifndef SHARED_STRUCT_Plate
#define SHARED_STRUCT_Plate

typedef struct {
    uint width;
    uint height;
    float rate;
    float outside;
} Plate;

_Static_assert(__builtin_offsetof(Plate, width) == 0, "the host has Plate.width at byte 0");
_Static_assert(__builtin_offsetof(Plate, height) == 4, "the host has Plate.height at byte 4");
_Static_assert(__builtin_offsetof(Plate, rate) == 8, "the host has Plate.rate at byte 8");
_Static_assert(__builtin_offsetof(Plate, outside) == 12, "the host has Plate.outside at byte 12");
_Static_assert(sizeof(Plate) == 16, "the host's Plate has 16 bytes");

#endif
