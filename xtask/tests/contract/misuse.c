// Makes the mistake that its argument names, for the test driver to catch. PoCL forgives them all.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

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
