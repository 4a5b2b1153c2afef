// Stands between a sample and the OpenCL loader (LD_PRELOAD), to make faults that no driver at
// hand has. FAULT names one. The checks in handles.c and host_memory.c are always on.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "handles.h"

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is(const char *fault)
{
    return getenv("FAULT") && strcmp(getenv("FAULT"), fault) == 0;
}

// Of all the processes that run in one folder, only the first to ask gets a yes.
static int is_first_with(const char *fault)
{
    return is(fault) && mkdir(fault, 0700) == 0;
}

// "crash": one build crashes.
int clBuildProgram(Word program, unsigned count, Word devices, Word options, Word notify, Word data)
{
    if (is_first_with("crash"))
        abort();
    return CHECKED(clBuildProgram, ".h", program, count, devices, options, notify, data);
}

// "flip": every 300th blocking read comes back with one bit wrong.
int clEnqueueReadBuffer(Word queue, Word buffer, unsigned blocking, Word offset, size_t size,
                        char *bytes, unsigned waits, Word list, Word event)
{
    static atomic_int reads;
    int status = CHECKED(clEnqueueReadBuffer, ".hh....w.e", queue, buffer, blocking, offset, size,
                         (Word)bytes, waits, list, event);
    if (is("flip") && blocking && ++reads % 300 == 0)
        bytes[size - 1] ^= 0x10;
    return status;
}

// "kernel-limit": every kernel allows smaller groups than the device does.
#define KERNEL_LIMIT 32

int clGetKernelWorkGroupInfo(Word kernel, Word device, unsigned query, size_t size, size_t *value,
                             Word got)
{
    int status =
        CHECKED(clGetKernelWorkGroupInfo, ".h", kernel, device, query, size, (Word)value, got);
    if (value && is("kernel-limit") && query == 0x11b0) // CL_KERNEL_WORK_GROUP_SIZE
        *value = KERNEL_LIMIT;
    return status;
}

// "launch": the 12th kernel launch fails, and every one after it. "hang": one never returns.
// "late-start": the first 50 do nothing. "stall": each waits for an event that never comes.
int clEnqueueNDRangeKernel(Word queue, Word kernel, unsigned dimensions, Word offset, Word global,
                           size_t *local, unsigned waits, Word list, Word event)
{
    static atomic_int launches;
    if (is("launch") && ++launches >= 12)
        return -5; // CL_OUT_OF_RESOURCES
    if (is_first_with("hang"))
        pause();
    if (is("late-start") && ++launches <= 50)
        return CHECKED(clEnqueueMarkerWithWaitList, ".hw.e", queue, waits, list, event);
    if (is("stall")) {
        static Word never;
        Word context = 0; // CL_QUEUE_CONTEXT
        ((int (*)(Word, unsigned, size_t, Word *, Word))dlsym(RTLD_DEFAULT, "clGetCommandQueueInfo"))(
            queue, 0x1090, sizeof context, &context, 0);
        never = ((Word (*)(Word, Word))dlsym(RTLD_DEFAULT, "clCreateUserEvent"))(context, 0);
        return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, 1,
                                            (Word)&never, event);
    }
    note_launch(queue, kernel);
    size_t group = 1;
    for (unsigned i = 0; local && i < dimensions; i++)
        group *= local[i];
    if (is("kernel-limit") && group > KERNEL_LIMIT)
        return -54; // CL_INVALID_WORK_GROUP_SIZE
    return CHECKED(clEnqueueNDRangeKernel, ".hh....w.e", queue, kernel, dimensions, offset, global,
                   (Word)local, waits, list, event);
}

// "...-clock": timestamps that make no sense, or that count in the wrong unit.
int clGetEventProfilingInfo(Word event, unsigned query, size_t size, uint64_t *value, Word got)
{
    int status = CHECKED(clGetEventProfilingInfo, ".h", event, query, size, (Word)value, got);
    if (value && is("zero-clock"))
        *value = 0;
    if (value && is("backward-clock"))
        *value = ~*value;
    if (value && is("counting-clock"))
        *value = query - 0x1280; // 0 to 3, for queued, submitted, started and ended
    if (value && is("slow-clock"))
        *value /= 42;
    if (value && is("fast-clock"))
        *value *= 42;
    return status;
}

// "no-sub-devices": they are not offered, and the call is missing.
int clCreateSubDevices(Word device, Word properties, unsigned room, Word devices, Word count)
{
    if (is("no-sub-devices"))
        abort();
    return REAL(clCreateSubDevices)(device, properties, room, devices, count);
}

// With these faults, PoCL's `basic` device poses as a GPU. With all but "gpu" it lacks something.
static void pose_as_gpu(unsigned query, void *value)
{
    if (query == 0x1000 && (is("gpu") || is("old") || is("unavailable") || is("no-compiler") ||
                            is("big-endian") || is("embedded")))
        *(uint64_t *)value = 4; // CL_DEVICE_TYPE
    if (query == 0x103d && is("old")) // CL_DEVICE_OPENCL_C_VERSION
        memcpy(value, "OpenCL C 1.1", 12);
    if (query == 0x102e && is("embedded")) // CL_DEVICE_PROFILE, in the room of FULL_PROFILE
        memcpy(value, "EMBEDDED_PRO", 12);
    if ((query == 0x1026 && is("big-endian")) || (query == 0x1027 && is("unavailable")) ||
        (query == 0x1028 && is("no-compiler")))
        *(uint32_t *)value = 0;
}

// "two-gpus": every device poses as a GPU. `basic` has one compute unit, so it is the weaker.
// "laptop": the same, but only `basic` has memory of its own.
static void pose_as_two_gpus(unsigned query, void *value, int is_basic)
{
    if (query == 0x1000) // CL_DEVICE_TYPE
        *(uint64_t *)value = 4;
    if (query == 0x1002) // CL_DEVICE_MAX_COMPUTE_UNITS
        *(uint32_t *)value = is_basic ? 1 : 2;
    if (query == 0x1035) // CL_DEVICE_HOST_UNIFIED_MEMORY
        *(uint32_t *)value = is("laptop") && !is_basic;
}

// "nvidia-MN": the device has NVIDIA's extensions, and compute capability M.N.
static int pose_as_nvidia(unsigned query, void *value, size_t *got)
{
    static const char extensions[] = "cl_nv_device_attribute_query cl_nv_compiler_options";
    const char *fault = getenv("FAULT");
    int is_capability = query == 0x4000 || query == 0x4001;
    if (!fault || strncmp(fault, "nvidia-", 7) != 0 || !(is_capability || query == 0x1030))
        return 0;
    if (got)
        *got = is_capability ? sizeof(uint32_t) : sizeof extensions;
    if (value && is_capability)
        *(uint32_t *)value = fault[7 + query - 0x4000] - '0';
    else if (value) // CL_DEVICE_EXTENSIONS
        memcpy(value, extensions, sizeof extensions);
    return 1;
}

// "small": 32 KiB of local memory, buffers of up to 1 MiB, and groups of at most 16 x 2 x 1.
int clGetDeviceInfo(void *device, unsigned query, size_t size, uint64_t *value, size_t *got)
{
    if (pose_as_nvidia(query, value, got))
        return 0;
    int status = REAL(clGetDeviceInfo)(device, query, size, value, got);
    if (!value || status != 0)
        return status;
    if (is("small")) {
        if (query == 0x1023) // CL_DEVICE_LOCAL_MEM_SIZE
            *value = 32 << 10;
        if (query == 0x1010) // CL_DEVICE_MAX_MEM_ALLOC_SIZE
            *value = 1 << 20;
        if (query == 0x1005) // CL_DEVICE_MAX_WORK_ITEM_SIZES
            memcpy(value, (size_t[]){16, 2, 1}, 3 * sizeof(size_t));
    }
    if (is("no-images") && query == 0x1016) // CL_DEVICE_IMAGE_SUPPORT
        memset(value, 0, size);
    if (is("no-sub-devices") && query == 0x1044) // CL_DEVICE_PARTITION_PROPERTIES
        memset(value, 0, size);

    char name[256] = "";
    REAL(clGetDeviceInfo)(device, 0x102b, sizeof name, (uint64_t *)name, NULL); // CL_DEVICE_NAME
    int is_basic = strncmp(name, "basic", 5) == 0 || strncmp(name, "cpu-minimal", 11) == 0;
    if (is_basic)
        pose_as_gpu(query, value);
    if (is("two-gpus") || is("laptop"))
        pose_as_two_gpus(query, value, is_basic);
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

// "interrupt": Ctrl-C comes while `split` moves its second column into place.
int rename(const char *from, const char *to)
{
    static atomic_int moves;
    if (is("interrupt") && strstr(from, ".split") && ++moves == 2)
        kill(getpid(), SIGINT);
    return REAL(rename)(from, to);
}
