// Asks about a context after releasing it, while a queue still holds it. PoCL forgives this.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    clCreateCommandQueue(context, device, 0, NULL);
    clReleaseContext(context);
    return clRetainContext(context);
}
