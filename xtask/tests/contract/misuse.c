// Makes the mistake that its argument names, for the test driver to catch. PoCL forgives them all.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// The few declarations that this needs, so that the tests need no OpenCL headers.
typedef void *cl_platform_id, *cl_device_id, *cl_context, *cl_command_queue, *cl_mem, *cl_program, *cl_kernel;
enum { CL_DEVICE_TYPE_ALL = 15, CL_MEM_USE_HOST_PTR = 8 };
int clGetPlatformIDs(unsigned, void *, void *), clGetDeviceIDs(void *, uint64_t, unsigned, void *, void *);
void *clCreateContext(void *, unsigned, void *, void *, void *, void *);
void *clCreateCommandQueue(void *, void *, uint64_t, void *), *clCreateKernel(void *, const char *, void *);
void *clCreateBuffer(void *, uint64_t, size_t, void *, void *);
void *clCreateProgramWithSource(void *, unsigned, void *, void *, void *);
int clBuildProgram(void *, unsigned, void *, const char *, void *, void *);
int clSetKernelArg(void *, unsigned, size_t, void *);
int clEnqueueNDRangeKernel(void *, void *, unsigned, void *, void *, void *, unsigned, void *, void *);
int clRetainContext(void *), clReleaseContext(void *), clReleaseMemObject(void *);

int main(int count, char **words)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    if (strcmp(words[1], "released-context") == 0) {
        clReleaseContext(context);
        return clRetainContext(context);
    }

    void *memory = malloc(4096);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4096, memory, NULL);
    if (strcmp(words[1], "freed-memory") == 0) {
        free(memory);
        return 0;
    }

    const char *source = "kernel void one(global int *output) { *output = 1; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "one", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    if (strcmp(words[1], "released-argument") == 0)
        clReleaseMemObject(buffer);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL);
    return clReleaseMemObject(buffer); // "no-wait"
}
