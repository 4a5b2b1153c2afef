// The part of the test driver that counts references. Any use of a handle that the program has
// released aborts it. Some drivers forgive that for as long as something else needs the object.
// With LEAKS set, the number of handles still held is printed at exit.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "handles.h"

#define SLOTS (1 << 20)

static struct Slot {
    Word handle;
    int references;
} slots[SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// The slot that holds `handle`, or the empty one where it belongs.
static size_t find(Word handle)
{
    size_t i = handle / 16 % SLOTS;
    while (slots[i].handle && slots[i].handle != handle)
        i = (i + 1) % SLOTS;
    return i;
}

int is_held(Word handle)
{
    pthread_mutex_lock(&lock);
    int references = slots[find(handle)].references;
    pthread_mutex_unlock(&lock);
    return references > 0;
}

// Adds `change` to a handle's references. A handle that was never seen is passed over.
static void count(const char *call, Word handle, int is_new, int change)
{
    if (!handle)
        return;
    pthread_mutex_lock(&lock);
    size_t i = find(handle);
    if (is_new) {
        slots[i] = (struct Slot){handle, 1};
    } else if (slots[i].handle && slots[i].references == 0) {
        fprintf(stderr, "%s was given a released handle\n", call);
        abort();
    } else if (slots[i].handle) {
        slots[i].references += change;
        if (slots[i].references == 0)
            note_last_release(handle);
    }
    pthread_mutex_unlock(&lock);
}

// `roles` has a letter for each argument, after one for the result:
//     h a handle    + one to retain    - one to release    * a new handle
//     w the length of the wait list that follows    e the place for a new event    . anything else
Word checked_call(const char *call, const char *roles, Word *a)
{
    for (int i = 0; roles[i + 1]; i++) {
        char role = roles[i + 1];
        if (role == 'h' || role == '+' || role == '-')
            count(call, a[i], 0, (role == '+') - (role == '-'));
        for (unsigned n = 0; role == 'w' && n < (unsigned)a[i]; n++)
            count(call, ((Word *)a[i + 1])[n], 0, 0);
    }
    Word (*real)(WORDS) = dlsym(RTLD_NEXT, call);
    Word result = real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                       a[12], a[13]);
    if (roles[0] == '*')
        count(call, result, 1, 0);
    for (int i = 0; roles[i + 1]; i++)
        if (roles[i + 1] == 'e' && a[i])
            count(call, *(Word *)a[i], 1, 0);
    return result;
}

__attribute__((destructor)) static void report_leaks(void)
{
    int held = 0;
    for (size_t i = 0; getenv("LEAKS") && i < SLOTS; i++)
        held += slots[i].references;
    if (getenv("LEAKS"))
        fprintf(stderr, "handles held: %d\n", held);
}

#define WATCH(call, roles)                                                       \
    Word call(WORDS)                                                             \
    {                                                                            \
        return CHECKED(call, roles, a, b, c, d, e, f, g, h, i, j, k, l, m, n); \
    }

#define COUNTED(kind) WATCH(clRetain##kind, ".+") WATCH(clRelease##kind, ".-")

COUNTED(Context)
COUNTED(CommandQueue)
COUNTED(MemObject)
COUNTED(Program)
COUNTED(Kernel)
COUNTED(Event)

WATCH(clCreateContext, "*")
WATCH(clCreateCommandQueue, "*h")
WATCH(clCreateImage, "*h")
WATCH(clCreateSubBuffer, "*h")
WATCH(clCreateProgramWithSource, "*h")
WATCH(clCreateProgramWithBinary, "*h")
WATCH(clCreateKernel, "*h")
WATCH(clCreateUserEvent, "*h")

WATCH(clGetContextInfo, ".h")
WATCH(clGetCommandQueueInfo, ".h")
WATCH(clGetMemObjectInfo, ".h")
WATCH(clGetProgramInfo, ".h")
WATCH(clGetProgramBuildInfo, ".h")
WATCH(clGetKernelInfo, ".h")
WATCH(clGetKernelArgInfo, ".h")
WATCH(clGetEventInfo, ".h")

WATCH(clFlush, ".h")
WATCH(clWaitForEvents, ".w")

WATCH(clEnqueueWriteBuffer, ".hh....w.e")
WATCH(clEnqueueReadBufferRect, ".hh.........w.e")
WATCH(clEnqueueWriteBufferRect, ".hh.........w.e")
WATCH(clEnqueueCopyBuffer, ".hhh...w.e")
WATCH(clEnqueueCopyBufferToImage, ".hhh...w.e")
WATCH(clEnqueueFillBuffer, ".hh....w.e")
WATCH(clEnqueueMapBuffer, ".hh....w.e")
WATCH(clEnqueueUnmapMemObject, ".hh.w.e")
WATCH(clEnqueueMigrateMemObjects, ".hw..w.e")
WATCH(clEnqueueMarkerWithWaitList, ".hw.e")
