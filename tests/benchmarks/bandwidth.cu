// The baseline for measure.copy: the median of five pinned 256 MiB copies, each way.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

static const size_t SIZE = 256 << 20;

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(1);
    }
}

static void measure(const char* name, void* dst, const void* src) {
    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    float milliseconds[6];  // The first is a warm-up.
    for (float& each : milliseconds) {
        check(cudaEventRecord(start));
        check(cudaMemcpyAsync(dst, src, SIZE, cudaMemcpyDefault));
        check(cudaEventRecord(stop));
        check(cudaEventSynchronize(stop));
        check(cudaEventElapsedTime(&each, start, stop));
    }
    std::sort(milliseconds + 1, milliseconds + 6);
    printf("%s %.3f\n", name, SIZE / milliseconds[3] / 1e6);
}

int main() {
    void *host, *device;
    check(cudaMallocHost(&host, SIZE));
    check(cudaMalloc(&device, SIZE));
    memset(host, 0xA5, SIZE);
    measure("to_device", device, host);
    measure("to_host", host, device);
}
