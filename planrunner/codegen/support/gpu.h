// What a reproducer needs of the runtime. For CUDA, each name of HIP's is replaced by its own.

//: CHECK EXPECT_STATUS EXPECT_ERROR
#include <initializer_list>

void expect_status(int line, const char *call, int status, std::initializer_list<int> wanted) {
    for (int each : wanted)
        if (status == each)
            return;
    fail(line, call, status_name(status));
}

#define EXPECT_STATUS(call, ...) expect_status(__LINE__, #call, (int)(call), {__VA_ARGS__})
#define CHECK(call) expect_status(__LINE__, #call, (int)(call), {0})
#define EXPECT_ERROR(call) ((int)(call) ? void() : fail(__LINE__, #call, "the call succeeded"))

//: current_gpu
int current_gpu() {
    int gpu = 0;
    CHECK(hipGetDevice(&gpu));
    return gpu;
}

//: start_gpus gpus_in_use
#include <vector>

std::vector<int> gpus_in_use;

// Before any policy is set, since the runtime's threads would inherit it. The last stays current.
void start_gpus(std::vector<int> gpus) {
    for (int gpu : gpus_in_use = gpus) {
        CHECK(hipSetDevice(gpu));
        CHECK(hipStreamQuery(nullptr));
    }
}

//: defer AFTERWARDS AT_THE_END clean_up forget_what_was_made
#include <functional>
#include <mutex>
#include <vector>

std::vector<std::function<void()>> to_end, to_free;

void defer(std::vector<std::function<void()>> &list, std::function<void()> work) {
    static std::mutex mutex;
    std::lock_guard<std::mutex> lock(mutex);
    list.push_back(work);
}

// What the case leaves behind: waits are ended, the GPUs are waited for, and the rest is freed.
#define AT_THE_END(call) defer(to_end, [=] { CHECK(call); })
#define AFTERWARDS(call) defer(to_free, [=] { CHECK(call); })
#define forget_what_was_made() to_free.clear()

void clean_up() {
    for (auto &end : to_end)
        end();
    for (int gpu : gpus_in_use) {
        CHECK(hipSetDevice(gpu));
        CHECK(hipDeviceSynchronize());
    }
    for (; !to_free.empty(); to_free.pop_back())
        to_free.back()();
}

//: aside
#include <thread>

// Calls that are not the case's. On another thread, they change no last error, GPU or capture.
template <class F> void aside(int gpu, F calls) {
    std::thread([&] {
        hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
        CHECK(hipThreadExchangeStreamCaptureMode(&mode));
        CHECK(hipSetDevice(gpu));
        calls();
    }).join();
}

//: own_stream own_streams
#include <map>
#include <mutex>

std::map<int, hipStream_t> own_streams;

// It waits for none of the case's streams. The GPU must be current the first time.
hipStream_t own_stream(int gpu) {
    static std::mutex mutex;
    std::lock_guard<std::mutex> lock(mutex);
    if (!own_streams[gpu])
        CHECK(hipStreamCreateWithPriority(&own_streams[gpu], hipStreamNonBlocking, -1000));
    return own_streams[gpu];
}

//: note_late_copy wait_for_late_copies
#include <atomic>

// A synchronous copy can return before its data has arrived, and a check must not overtake it.
std::atomic<hipEvent_t> late_copy;

void note_late_copy(int gpu) {
    aside(gpu, [] {
        hipEvent_t event;
        CHECK(hipEventCreateWithFlags(&event, hipEventDisableTiming));
        CHECK(hipEventRecord(event, nullptr));
        late_copy = event;
    });
}

// One that takes over a second is taken to be behind a held stream.
void wait_for_late_copies() {
    const double end = seconds_now() + 1;
    while (late_copy && hipEventQuery(late_copy) == hipErrorNotReady && seconds_now() < end) {
    }
}

//: copy_aside
void copy_aside(int gpu, void *dst, void *src, size_t size, bool /* is_to_the_gpu */) {
    aside(gpu, [&] {
        wait_for_late_copies();
        CHECK(hipMemcpyAsync(dst, src, size, hipMemcpyDefault, own_stream(gpu)));
        CHECK(hipStreamSynchronize(own_stream(gpu)));
    });
}

//: fetch
#include <vector>

std::vector<char> fetch(int gpu, void *buffer, size_t size) {
    std::vector<char> bytes(size);
    copy_aside(gpu, bytes.data(), buffer, size, false);
    return bytes;
}

//: fill_on_gpu
#include <vector>

template <class T, class F> void fill_on_gpu(int gpu, void *buffer, size_t size, F wanted) {
    for (size_t start = 0; start < size; start += 16 * MiB) {
        std::vector<char> bytes(smaller<size_t>(size - start, 16 * MiB));
        fill<T>(bytes.data(), bytes.size(),
                [&](size_t i) { return wanted(start / sizeof(T) + i); });
        copy_aside(gpu, at(buffer, start), bytes.data(), bytes.size(), true);
    }
}

//: holds_on_gpu
template <class T, class F, class... Tolerance>
bool holds_on_gpu(int gpu, void *buffer, size_t size, F wanted, Tolerance... tolerance) {
    for (size_t start = 0; start < size; start += 16 * MiB) {
        const auto bytes = fetch(gpu, at(buffer, start), smaller<size_t>(size - start, 16 * MiB));
        const auto part = [&](size_t i) { return wanted(start / sizeof(T) + i); };
        if (!holds<T>(bytes.data(), bytes.size(), part, tolerance...)) {
            if (start)
                report("counting from byte %zu\n", start);
            return false;
        }
    }
    return true;
}

//: inverts_on_gpu
template <class T, class F>
bool inverts_on_gpu(int gpu, void *buffer, size_t size, F wanted, bool descends) {
    for (size_t done = 0, count = (size + MiB - 1) / MiB; done < count; done++) {
        const size_t start = (descends ? count - 1 - done : done) * MiB;
        auto bytes = fetch(gpu, at(buffer, start), smaller<size_t>(size - start, MiB));
        const auto part = [&](size_t i) { return wanted(start / sizeof(T) + i); };
        if (!inverts<T>(bytes.data(), bytes.size(), part, descends)) {
            report("counting from byte %zu\n", start);
            return false;
        }
        copy_aside(gpu, at(buffer, start), bytes.data(), bytes.size(), true);
    }
    return true;
}

//: PoolStats pool_stats
struct PoolStats {
    long long used, used_high, reserved, reserved_high;
};

PoolStats pool_stats(hipMemPool_t pool) {
    PoolStats stats = {};
    CHECK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &stats.used));
    CHECK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemHigh, &stats.used_high));
    CHECK(hipMemPoolGetAttribute(pool, hipMemPoolAttrReservedMemCurrent, &stats.reserved));
    CHECK(hipMemPoolGetAttribute(pool, hipMemPoolAttrReservedMemHigh, &stats.reserved_high));
    return stats;
}

//: device_pointer
void *device_pointer(void *registered) {
    void *pointer = nullptr;
    CHECK(hipHostGetDevicePointer(&pointer, registered, 0));
    return pointer;
}

//: code_objects
#include <map>
#include <mutex>
#include <string>

std::map<std::string, std::string> code_objects;
std::mutex code_objects_mutex;

//: compile
#include <vector>

// Only once for each architecture. Null if the source does not compile.
const void *compile(int gpu, const char *source, std::vector<const char *> options = {}) {
    static std::map<int, std::string> targets;
    std::lock_guard<std::mutex> lock(code_objects_mutex);
    if (!targets.count(gpu))
        targets[gpu] = architecture_option(gpu);
    options.push_back(targets[gpu].c_str());
    std::string key = std::to_string((size_t)source);
    for (const char *option : options)
        key += option;
    std::string &code = code_objects[key];
    if (code.empty())
        code = run_compiler(source, options);
    return code.empty() ? nullptr : code.data();
}

//: read_image
#include <fstream>
#include <iterator>

const void *read_image(const char *path) {
    std::lock_guard<std::mutex> lock(code_objects_mutex);
    std::string &code = code_objects[path];
    if (code.empty()) {
        std::ifstream file(path, std::ios::binary);
        if (!file)
            fail(__LINE__, path, "this code object cannot be read");
        code.assign(std::istreambuf_iterator<char>(file), {});
    }
    return code.data();
}

//: path_of
#include <stdio.h>
#include <unistd.h>

// A file that holds a code object, and goes with the process.
const char *path_of(const void *image) {
    static std::map<const void *, std::string> paths;
    std::lock_guard<std::mutex> lock(code_objects_mutex);
    for (auto &[key, code] : code_objects)
        if (code.data() == image && !paths.count(image)) {
            FILE *file = tmpfile();
            fwrite(code.data(), 1, code.size(), file);
            fflush(file);
            paths[image] = "/proc/self/fd/" + std::to_string(fileno(file));
        }
    return paths[image].c_str();
}

//: kernel loaded_modules
#include <map>
#include <mutex>
#include <string>

struct Loaded {
    hipModule_t module;
    std::map<std::string, hipFunction_t> functions;
};
std::map<std::pair<const void *, int>, Loaded> loaded_modules;

hipFunction_t kernel(const void *image, const char *name, int gpu, int line = __builtin_LINE()) {
    static std::mutex mutex;
    std::lock_guard<std::mutex> lock(mutex);
    if (!image)
        fail(line, name, "it did not compile");
    Loaded &loaded = loaded_modules[{image, gpu}];
    hipFunction_t &function = loaded.functions[name];
    if (!function) {
        hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
        CHECK(hipThreadExchangeStreamCaptureMode(&mode));
        if (!loaded.module)
            CHECK(hipModuleLoadData(&loaded.module, image));
        CHECK(hipModuleGetFunction(&function, loaded.module, name));
        CHECK(hipThreadExchangeStreamCaptureMode(&mode));
    }
    return function;
}

//: Callback run_callback run_stream_callback
#include <atomic>
#include <mutex>
#include <vector>

// Counts its runs. Each takes a while, and then copies `src` to `dst` if it has them.
class Callback {
    double seconds;
    void *dst, *src;
    size_t size;
    std::mutex mutex;
    std::vector<long long> turns;
    std::vector<const char *> told;

  public:
    Callback(double seconds, void *dst = nullptr, void *src = nullptr, size_t size = 0)
        : seconds(seconds), dst(dst), src(src), size(size) {}

    void run(const char *status) {
        static std::atomic<long long> next_turn;
        sleep_for(seconds);
        std::lock_guard<std::mutex> lock(mutex);
        if (dst)
            memcpy(dst, src, size);
        turns.push_back(next_turn++);
        if (status)
            told.push_back(status);
    }
    std::vector<long long> order() {
        std::lock_guard<std::mutex> lock(mutex);
        return turns;
    }
    std::vector<const char *> statuses() {
        std::lock_guard<std::mutex> lock(mutex);
        return told;
    }

    bool has_run(size_t calls, double within) {
        for (double end = seconds_now() + within; order().size() < calls && seconds_now() < end;)
            sleep_for(0.001);
        if (order().size() == calls)
            return true;
        report("the callback has run %zu times\n", order().size());
        return false;
    }
};

void run_callback(void *callback) { ((Callback *)callback)->run(nullptr); }

void run_stream_callback(hipStream_t, hipError_t status, void *callback) {
    ((Callback *)callback)->run(status ? status_name(status) : "success");
}
