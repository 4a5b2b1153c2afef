// Every OpenCL argument is an integer or a pointer, and no call has more than 14. So one signature
// can pass any call on.

#include <stdint.h>

typedef uintptr_t Word;

#define WORDS                                                                                   \
    Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
        Word m, Word n

Word checked_call(const char *call, const char *roles, Word *arguments);

// Makes the loader's `call`, after checking its handles.
#define CHECKED(call, roles, ...) checked_call(#call, roles, (Word[14]){__VA_ARGS__})

// Whether the program holds a reference to `handle`.
int is_held(Word handle);

// What host_memory.c needs to hear from the other parts.
void note_launch(Word queue, Word kernel);
void note_last_release(Word handle);
