// What differs on NVIDIA GPUs.

//: status_name
#include <cuda.h>
#include <cuda_runtime_api.h>

// The driver numbers its statuses as the runtime does.
const char *status_name(int status) { return cudaGetErrorName((cudaError_t)status); }

//: make_room_for_streams
// The driver makes room for a few streams at a time, and waits for the GPU to do so.
void make_room_for_streams() {
    cudaStream_t spare[256];
    for (auto &stream : spare)
        CHECK(cudaStreamCreate(&stream));
    for (auto &stream : spare)
        CHECK(cudaStreamDestroy(stream));
}

//: architecture_option run_compiler
#include <nvrtc.h>
#include <string>
#include <vector>

std::string architecture_option(int gpu) {
    int first = 0, second = 0;
    CHECK(cudaDeviceGetAttribute(&first, cudaDevAttrComputeCapabilityMajor, gpu));
    CHECK(cudaDeviceGetAttribute(&second, cudaDevAttrComputeCapabilityMinor, gpu));
    return "--gpu-architecture=sm_" + std::to_string(10 * first + second);
}

std::string run_compiler(const char *source, std::vector<const char *> options) {
    nvrtcProgram program;
    CHECK(nvrtcCreateProgram(&program, source, "source.cu", 0, nullptr, nullptr));
    const bool failed = nvrtcCompileProgram(program, options.size(), options.data());
    size_t size = 0;
    CHECK((failed ? nvrtcGetProgramLogSize : nvrtcGetCUBINSize)(program, &size));
    std::string product(size, 0);
    CHECK((failed ? nvrtcGetProgramLog : nvrtcGetCUBIN)(program, product.data()));
    if (failed)
        report("%s\n", product.c_str());
    return failed ? "" : product;
}
