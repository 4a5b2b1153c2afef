// The part of the test driver that watches buffers which use the host's memory. It aborts the
// program if such memory is freed before its buffer, or if such a buffer is released while a kernel
// may still be running on it. It also aborts a launch that has a released buffer as an argument.

#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "handles.h"

#define MOST_BORROWED 256
#define MOST_ARGUMENTS 65536
#define USE_HOST_PTR 8

static struct Borrowed {
    Word buffer, start, end;
    Word busy_queue; // The queue of the last launch, until that queue is finished.
} borrowed[MOST_BORROWED];
static atomic_int borrowed_count;

static struct Argument {
    Word kernel, index, buffer;
    int is_released;
} arguments[MOST_ARGUMENTS];
static int argument_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define EACH(item, list, count) for (__typeof__(&list[0]) item = list; item < list + count; item++)

static void fail(const char *message)
{
    fputs(message, stderr);
    abort();
}

Word clCreateBuffer(Word context, Word flags, Word size, Word start, Word status)
{
    Word buffer = CHECKED(clCreateBuffer, "*h", context, flags, size, start, status);
    pthread_mutex_lock(&lock);
    if (buffer && (flags & USE_HOST_PTR) && borrowed_count < MOST_BORROWED)
        borrowed[borrowed_count++] = (struct Borrowed){buffer, start, start + size, 0};
    pthread_mutex_unlock(&lock);
    return buffer;
}

Word clSetKernelArg(Word kernel, unsigned index, size_t size, Word *value)
{
    Word buffer = value && size == sizeof(Word) && is_held(*value) ? *value : 0;
    pthread_mutex_lock(&lock);
    EACH(one, arguments, argument_count)
        if (one->kernel == kernel && one->index == index)
            *one = arguments[--argument_count];
    if (buffer && argument_count < MOST_ARGUMENTS)
        arguments[argument_count++] = (struct Argument){kernel, index, buffer, 0};
    pthread_mutex_unlock(&lock);
    return CHECKED(clSetKernelArg, ".h", kernel, index, size, (Word)value);
}

void note_launch(Word queue, Word kernel)
{
    pthread_mutex_lock(&lock);
    EACH(argument, arguments, argument_count) {
        if (argument->kernel != kernel)
            continue;
        if (argument->is_released)
            fail("a kernel was launched with a released buffer\n");
        EACH(one, borrowed, borrowed_count)
            if (one->buffer == argument->buffer)
                one->busy_queue = queue;
    }
    pthread_mutex_unlock(&lock);
}

Word clFinish(Word queue)
{
    Word status = CHECKED(clFinish, ".h", queue);
    pthread_mutex_lock(&lock);
    EACH(one, borrowed, borrowed_count)
        if (one->busy_queue == queue)
            one->busy_queue = 0;
    pthread_mutex_unlock(&lock);
    return status;
}

void note_last_release(Word handle)
{
    pthread_mutex_lock(&lock);
    EACH(one, borrowed, borrowed_count) {
        if (one->buffer == handle && one->busy_queue)
            fail("a buffer in the host's memory was released while it was in use\n");
        if (one->buffer == handle)
            *one = borrowed[--borrowed_count];
    }
    for (int i = argument_count - 1; i >= 0; i--) {
        arguments[i].is_released |= arguments[i].buffer == handle;
        if (arguments[i].kernel == handle)
            arguments[i] = arguments[--argument_count];
    }
    pthread_mutex_unlock(&lock);
}

static void require_unborrowed(Word start, Word size)
{
    pthread_mutex_lock(&lock);
    EACH(one, borrowed, borrowed_count)
        if (one->start < start + size && start < one->end)
            fail("the host's memory was freed before its buffer\n");
    pthread_mutex_unlock(&lock);
}

void __libc_free(void *memory);

void free(void *memory)
{
    if (memory && borrowed_count > 0)
        require_unborrowed((Word)memory, malloc_usable_size(memory));
    __libc_free(memory);
}

int munmap(void *memory, size_t size)
{
    if (borrowed_count > 0)
        require_unborrowed((Word)memory, size);
    return syscall(SYS_munmap, memory, size);
}
