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

// The measuring kernels load the same memory again and again, and no cache may answer for the far
// end of a link. NVIDIA has a load for that. On AMD, no launch loads an address twice.
#ifdef __CUDA_ARCH__
#define FETCH(pointer) __ldcv(pointer)
#else
#define FETCH(pointer) (*(pointer))
#endif

// Copies `size` bytes `passes` times. A thread has several loads under way, to hide their latency.
extern "C" __global__ void copy_vectors(const uint4* src, uint4* dst, uint64 size, uint64 passes) {
    const uint64 n = size / sizeof(uint4), stride = (uint64)gridDim.x * blockDim.x;
    const uint64 thread = (uint64)blockIdx.x * blockDim.x + threadIdx.x;
    for (uint64 pass = 0; pass < passes; pass++) {
        uint64 i = thread;
        for (; i + 3 * stride < n; i += 4 * stride) {
            const uint4 a = FETCH(src + i), b = FETCH(src + i + stride);
            const uint4 c = FETCH(src + i + 2 * stride), d = FETCH(src + i + 3 * stride);
            dst[i] = a, dst[i + stride] = b, dst[i + 2 * stride] = c, dst[i + 3 * stride] = d;
        }
        for (; i < n; i += stride) dst[i] = FETCH(src + i);
        asm volatile("" ::: "memory");  // Or the compiler could merge the passes.
    }
    if (thread < size % sizeof(uint4)) ((char*)(dst + n))[thread] = ((const char*)(src + n))[thread];
}

#define LINE_BYTES 128

// Writes at the start of each cache line the offset of the next, and at the last line 0.
extern "C" __global__ void link_lines(char* ring, uint64 size) {
    FOR_EACH(line, size / LINE_BYTES) {
        const uint64 next = (line + 1) * LINE_BYTES;
        *(uint64*)(ring + line * LINE_BYTES) = next < size ? next : 0;
    }
}

// Follows those offsets, and stops at one that is outside the ring. Only one block works, so that
// the caller can choose the compute unit.
extern "C" __global__ void chase(const char* ring, uint64 size, uint64 start, uint64 loads,
                                 uint64 block, uint64* end) {
    if (blockIdx.x != block) return;
    uint64 offset = start;
    for (uint64 load = 0; load < loads && offset < size; load++)
        offset = FETCH((const uint64*)(ring + offset));
    *end = offset;
}
