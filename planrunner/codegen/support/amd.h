// What differs on AMD GPUs.

//: status_name
#include <hip/hip_runtime_api.h>

const char *status_name(int status) { return hipGetErrorName((hipError_t)status); }

//: make_room_for_streams
void make_room_for_streams() {}

//: architecture_option run_compiler
#include <hip/hiprtc.h>
#include <string>
#include <vector>

std::string architecture_option(int gpu) {
    hipDeviceProp_t properties;
    CHECK(hipGetDeviceProperties(&properties, gpu));
    return std::string("--offload-arch=") + properties.gcnArchName;
}

std::string run_compiler(const char *source, std::vector<const char *> options) {
    hiprtcProgram program;
    CHECK(hiprtcCreateProgram(&program, source, "source.hip", 0, nullptr, nullptr));
    const bool failed = hiprtcCompileProgram(program, options.size(), options.data());
    size_t size = 0;
    CHECK((failed ? hiprtcGetProgramLogSize : hiprtcGetCodeSize)(program, &size));
    std::string product(size, 0);
    CHECK((failed ? hiprtcGetProgramLog : hiprtcGetCode)(program, product.data()));
    if (failed)
        report("%s\n", product.c_str());
    return failed ? "" : product;
}
