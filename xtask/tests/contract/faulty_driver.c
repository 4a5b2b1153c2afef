// Stands between a sample and the OpenCL loader (LD_PRELOAD), to make faults that no driver at
// hand has. FAULT names one.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is(const char *fault)
{
    return getenv("FAULT") && strcmp(getenv("FAULT"), fault) == 0;
}

// "launch": the 12th kernel launch fails, and every one after it.
int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned dimensions, void *offset,
                           void *global, void *local, unsigned waits, void *list, void *event)
{
    static atomic_int launches;
    if (is("launch") && ++launches >= 12)
        return -5; // CL_OUT_OF_RESOURCES
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits,
                                        list, event);
}

// "zero-clock" and "backward-clock": timestamps that make no sense.
int clGetEventProfilingInfo(void *event, unsigned query, size_t size, uint64_t *value, size_t *got)
{
    int status = REAL(clGetEventProfilingInfo)(event, query, size, value, got);
    if (value && is("zero-clock"))
        *value = 0;
    if (value && is("backward-clock"))
        *value = ~*value;
    return status;
}

// "small": 32 KiB of local memory, buffers of up to 1 MiB, and groups of at most 16 x 2 x 1.
int clGetDeviceInfo(void *device, unsigned query, size_t size, uint64_t *value, size_t *got)
{
    int status = REAL(clGetDeviceInfo)(device, query, size, value, got);
    if (value && is("small")) {
        if (query == 0x1023) // CL_DEVICE_LOCAL_MEM_SIZE
            *value = 32 << 10;
        if (query == 0x1010) // CL_DEVICE_MAX_MEM_ALLOC_SIZE
            *value = 1 << 20;
        if (query == 0x1005) // CL_DEVICE_MAX_WORK_ITEM_SIZES
            memcpy(value, (size_t[]){16, 2, 1}, 3 * sizeof(size_t));
    }
    return status;
}

// "empty-platform": the first platform is listed twice, and has no devices the first time.
int clGetPlatformIDs(unsigned room, void **platforms, unsigned *count)
{
    if (!is("empty-platform"))
        return REAL(clGetPlatformIDs)(room, platforms, count);
    int status = REAL(clGetPlatformIDs)(room ? room - 1 : 0, room ? platforms + 1 : NULL, count);
    if (room)
        platforms[0] = platforms[1];
    if (count)
        ++*count;
    return status;
}

int clGetDeviceIDs(void *platform, uint64_t type, unsigned room, void **devices, unsigned *count)
{
    static atomic_int calls;
    if (is("empty-platform") && calls++ == 0)
        return -1; // CL_DEVICE_NOT_FOUND
    return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
}
