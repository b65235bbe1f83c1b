// How a reproducer checks, fails and starts threads.

//: puts
#include <stdio.h>

//: report
#include <stdio.h>

#define report(...) fprintf(stderr, __VA_ARGS__)

//: fail
#include <stdlib.h>

// Nothing is freed after a failure, and no other thread is waited for.
[[noreturn]] void fail(int line, const char *what, const char *why) {
    report("FAILED at line %d of %s: %s%s%s\n", line, __FILE__, what, *why ? ": " : "", why);
    fflush(stdout);
    _Exit(1);
}

//: EXPECT
template <class... T>
void fail_with(int line, const char *what, const char *why, const char *names, T... operands) {
    if (*names)
        report("%s =", names), ((report(" "), show(operands)), ...), report("\n");
    fail(line, what, why);
}

#define EXPECT(condition, why, ...)                                                                \
    ((condition) ? void() : fail_with(__LINE__, #condition, why, #__VA_ARGS__, ##__VA_ARGS__))

//: skip
#include <stdlib.h>

void skip(const char *reason) {
    report("SKIPPED: %s\n", reason);
    _Exit(77);
}

//: Vector
#include <vector>

template <class T> using Vector = std::vector<T>;

//: sleep_for
#include <chrono>
#include <thread>

void sleep_for(double seconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

//: Barrier
#include <atomic>
#include <thread>

// It spins at first, so that the threads leave it together and can race.
struct Barrier {
    long long parties;
    std::atomic<long long> arrivals{0};

    void wait() {
        const long long all = (arrivals++ / parties + 1) * parties;
        for (int looks = 0; arrivals < all; looks++)
            if (looks > 1000)
                looks < 20000 ? std::this_thread::yield() : sleep_for(100e-6);
    }
};

//: in_threads
#include <thread>
#include <vector>

// Each thread inherits this one's memory policy and CPUs.
template <class F> void in_threads(long long count, F body) {
    Barrier barrier;
    barrier.parties = count;
    std::vector<std::thread> threads;
    for (long long i = 0; i < count; i++)
        threads.emplace_back([&, i] { body(i, barrier); });
    for (auto &thread : threads)
        thread.join();
}

//: add_sample judge_metrics
#include <algorithm>
#include <map>
#include <math.h>
#include <mutex>
#include <string>
#include <vector>

struct Bounds {
    double least = -INFINITY, most = INFINITY;
    bool admit(double value) const { return least <= value && value <= most; }
};

struct Metric {
    const char *unit;
    Bounds median, slope;
    int line;
    std::vector<double> samples;
};
std::map<std::string, Metric> all_metrics;
std::mutex metrics_mutex;

void add_sample(const char *name, const char *unit, double value, Bounds median = {},
                Bounds slope = {}, int line = __builtin_LINE()) {
    std::lock_guard<std::mutex> lock(metrics_mutex);
    all_metrics.insert({name, {unit, median, slope, line, {}}})
        .first->second.samples.push_back(value);
}

// The least-squares change from one sample to the next.
double slope_of(const std::vector<double> &samples) {
    const double count = samples.size();
    double moment = 0;
    for (size_t i = 0; i < samples.size(); i++)
        moment += (i - (count - 1) / 2) * (samples[i] - samples[0]);
    return moment ? moment / (count * (count * count - 1) / 12) : 0;
}

void judge_metrics() {
    std::lock_guard<std::mutex> lock(metrics_mutex);
    for (auto &[name, metric] : all_metrics) {
        auto samples = metric.samples;
        std::sort(samples.begin(), samples.end());
        const double median = (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
        printf("%s = %g %s\n", name.c_str(), median, metric.unit);
        if (!metric.median.admit(median))
            fail(metric.line, name.c_str(), "the median is out of bounds");
        if (!metric.slope.admit(slope_of(metric.samples)))
            fail(metric.line, name.c_str(), "the slope is out of bounds");
    }
}

//: Usage usage_now
#include <filesystem>
#include <fstream>
#include <unistd.h>

struct Usage {
    long long rss_bytes, open_files, threads;
};

Usage usage_now() {
    const auto entries = [](const char *folder) {
        return std::distance(std::filesystem::directory_iterator(folder), {});
    };
    long long pages, resident;
    std::ifstream("/proc/self/statm") >> pages >> resident;
    return {resident * getpagesize(), entries("/proc/self/fd") - 1, entries("/proc/self/task")};
}
