// The work of gpu.yaml in CUDA C++. `gpu memory` prints GB/s, and `gpu calls THREADS` calls a second.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

using Word = unsigned long long;

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(1);
    }
}

// Runs the work once to warm up, and then gives the median of so many times.
template <typename Work>
static double median_seconds(int rounds, Work work) {
    using Clock = std::chrono::steady_clock;
    std::vector<double> seconds;
    work();
    for (int round = 0; round < rounds; round++) {
        const auto start = Clock::now();
        work();
        seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
    std::sort(seconds.begin(), seconds.end());
    return seconds[rounds / 2];
}

// SplitMix64's finaliser.
__device__ Word mix(Word x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
    x = (x ^ x >> 27) * 0x94d049bb133111ebull;
    return x ^ x >> 31;
}

#define FOR_EACH(i, n)                                                \
    for (Word i = (Word)blockIdx.x * blockDim.x + threadIdx.x; i < n; \
         i += (Word)gridDim.x * blockDim.x)

__global__ void fill(ulonglong2* pairs, Word n) {
    FOR_EACH(i, n) pairs[i] = {mix(2 * i), mix(2 * i + 1)};
}

__global__ void count_wrong(const ulonglong2* pairs, Word n, Word* wrong) {
    FOR_EACH(i, n) {
        const ulonglong2 pair = pairs[i];
        if (pair.x != mix(2 * i) || pair.y != mix(2 * i + 1)) atomicAdd(wrong, 1);
    }
}

static double fill_and_check() {
    const Word size = 4ull << 30, n = size / sizeof(ulonglong2);
    ulonglong2* pairs;
    Word *wrong, found = 0;
    check(cudaMalloc(&pairs, size));
    check(cudaMalloc(&wrong, sizeof found));
    check(cudaMemset(wrong, 0, sizeof found));
    const double seconds = median_seconds(9, [&] {
        fill<<<8192, 256>>>(pairs, n);
        count_wrong<<<8192, 256>>>(pairs, n, wrong);
        check(cudaGetLastError());
        check(cudaMemcpy(&found, wrong, sizeof found, cudaMemcpyDefault));
    });
    if (found) {
        fprintf(stderr, "%llu pairs of words are wrong\n", found);
        exit(1);
    }
    return 2 * size / seconds / 1e9;
}

static void use_events(int passes) {
    for (int pass = 0; pass < passes; pass++) {
        cudaEvent_t event;
        check(cudaEventCreate(&event));
        check(cudaEventQuery(event));
        check(cudaEventDestroy(event));
    }
}

static double make_calls(int thread_count) {
    const int passes = 96000;
    const double seconds = median_seconds(3, [&] {
        std::vector<std::thread> threads;
        for (int i = 0; i < thread_count; i++) threads.emplace_back(use_events, passes / thread_count);
        for (std::thread& thread : threads) thread.join();
    });
    return 3 * passes / seconds;
}

int main(int, char** argv) {
    const bool is_memory = std::string(argv[1]) == "memory";
    printf("%f\n", is_memory ? fill_and_check() : make_calls(atoi(argv[2])));
}
