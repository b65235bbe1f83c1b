// For a case that keeps a stream busy. Loading, pinning and copying could all wait for that stream.

//: prepare_for_holds staging
#include <map>

std::map<int, void *> staging;

void prepare_for_holds() {
    for (int gpu : gpus_in_use) {
        CHECK(hipSetDevice(gpu));
        make_room_for_streams();
        own_stream(gpu);
        CHECK(hipHostMalloc(&staging[gpu], 2 * MiB, hipHostMallocMapped));
        kernel(compile(gpu, BUILTIN_KERNELS), "copy_bytes", gpu);
        for (const char *name : BUILTIN_NAMES)
            kernel(compile(gpu, BUILTIN_KERNELS), name, gpu);
    }
}

//: Hold hold_stream
struct Hold {
    volatile unsigned is_released;
    void release() { is_released = 1; }
};

// A kernel spins until it is released, or until the case would have timed out.
Hold *hold_stream(hipStream_t stream, int gpu) {
    Hold *hold;
    CHECK(hipHostMalloc((void **)&hold, sizeof *hold, hipHostMallocMapped));
    hold->is_released = 0;
    Packed arguments = pack(hold, uint64_t(1000 * (TIMEOUT_SECONDS + 5)));
    const hipFunction_t spin = kernel(compile(gpu, BUILTIN_KERNELS), "hold", gpu);
    CHECK(hipModuleLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, arguments.as_params(), nullptr));
    defer(to_end, [=] { hold->release(); });
    return hold;
}

//: copy_aside
#include <mutex>

// By a kernel, since the copy engine may be waiting for a held stream.
void copy_aside(int gpu, void *dst, void *src, size_t size, bool is_to_the_gpu) {
    static std::mutex mutex;
    std::lock_guard<std::mutex> lock(mutex);
    aside(gpu, [&] {
        wait_for_late_copies();
        const hipFunction_t copy = kernel(compile(gpu, BUILTIN_KERNELS), "copy_bytes", gpu);
        for (size_t start = 0; start < size; start += 2 * MiB) {
            const size_t part = smaller<size_t>(size - start, 2 * MiB);
            void *const between = staging.at(gpu), *from = at(src, start), *to = at(dst, start);
            if (is_to_the_gpu)
                memcpy(between, from, part);
            Packed arguments = is_to_the_gpu ? pack(between, to, part) : pack(from, between, part);
            CHECK(hipModuleLaunchKernel(copy, 1, 1, 1, 256, 1, 1, 0, own_stream(gpu),
                                        arguments.as_params(), nullptr));
            CHECK(hipStreamSynchronize(own_stream(gpu)));
            if (!is_to_the_gpu)
                memcpy(to, between, part);
        }
    });
}
