// planrunner's built-in kernels. hiprtc and NVRTC compile this same text.

typedef unsigned long long uint64;

// Strides over the grid, so that any launch shape covers all n elements.
#define FOR_EACH(i, n) \
    for (uint64 i = (uint64)blockIdx.x * blockDim.x + threadIdx.x; i < (n); \
         i += (uint64)gridDim.x * blockDim.x)

extern "C" __global__ void copy(const float* src, float* dst, uint64 n) {
    FOR_EACH(i, n) dst[i] = src[i];
}

extern "C" __global__ void add(const float* a, const float* b, float* out, uint64 n) {
    FOR_EACH(i, n) out[i] = a[i] + b[i];
}

extern "C" __global__ void fill(float* dst, float value, uint64 n) {
    FOR_EACH(i, n) dst[i] = value;
}

// The runner's own way to device memory while a stream is held.
extern "C" __global__ void copy_bytes(const unsigned char* src, unsigned char* dst, uint64 n) {
    FOR_EACH(i, n) dst[i] = src[i];
}

static __device__ uint64 milliseconds_now() {
#ifdef __CUDA_ARCH__
    uint64 nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds / 1000000;
#else
    // This clock ticks at 100 MHz or slower, so a deadline comes late if at all wrong.
    return (uint64)wall_clock64() / 100000;
#endif
}

// Keeps a stream busy. The deadline frees the GPU if the process that would release it is stuck.
extern "C" __global__ void hold(const volatile unsigned* released, uint64 milliseconds) {
    const uint64 start = milliseconds_now();
    while (!*released && milliseconds_now() - start < milliseconds) {
    }
}
