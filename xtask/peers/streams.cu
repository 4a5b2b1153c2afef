// Takes pinned memory through an NVIDIA GPU and back on several CUDA streams, in chunks. The kernel
// only inverts each bit, so this is the least time that CUDA needs for any such job.
//
// Usage: streams BYTES CHUNKS RUNS STREAMS. It prints each run's seconds, and fails if a byte is wrong.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>

const int MOST_STREAMS = 8, BLOCK = 256;

void require(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(1);
    }
}

__global__ void invert(ulonglong2 *words, size_t count)
{
    size_t i = size_t(blockIdx.x) * BLOCK + threadIdx.x;
    if (i < count)
        words[i] = {~words[i].x, ~words[i].y};
}

int main(int, char **arguments)
{
    size_t bytes = atoll(arguments[1]), chunk = bytes / atoll(arguments[2]);
    unsigned long long *input, *output;
    require(cudaMallocHost(&input, bytes));
    require(cudaMallocHost(&output, bytes));
    std::mt19937_64 random;
    for (size_t i = 0; i < bytes / 8; i++)
        input[i] = random();

    int count = atoi(arguments[4]);
    cudaStream_t streams[MOST_STREAMS];
    ulonglong2 *buffers[MOST_STREAMS];
    for (int i = 0; i < count; i++) {
        require(cudaStreamCreate(&streams[i]));
        require(cudaMalloc(&buffers[i], chunk));
    }
    memset(output, 0, bytes);
    // The first run is a warm-up.
    for (int run = 0; run <= atoi(arguments[3]); run++) {
        auto start = std::chrono::steady_clock::now();
        for (size_t at = 0; at < bytes; at += chunk) {
            int i = at / chunk % count;
            require(cudaMemcpyAsync(buffers[i], input + at / 8, chunk, cudaMemcpyDefault, streams[i]));
            invert<<<(chunk / 16 + BLOCK - 1) / BLOCK, BLOCK, 0, streams[i]>>>(buffers[i], chunk / 16);
            require(cudaMemcpyAsync(output + at / 8, buffers[i], chunk, cudaMemcpyDefault, streams[i]));
        }
        require(cudaDeviceSynchronize());
        std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
        if (run > 0)
            printf("%.9f\n", seconds.count());
    }
    for (size_t i = 0; i < bytes / 8; i++)
        if (output[i] != ~input[i])
            return 1;
}
