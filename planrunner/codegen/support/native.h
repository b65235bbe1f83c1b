// How a native loop checks, ends and waits. Each macro returns from the loop's one function.

//: Loop BEGIN END STEP PASS INPUT
#include <stddef.h>
#include <stdint.h>

enum End { NONE, CANCELLED, BAD_STATUS, FALSE_CHECK, DESERTED };

// The fields of _State in native/loop.py.
struct Loop {
    volatile long long *position; // The step and the pass, in memory that outlasts a crash.
    const uint64_t *inputs;
    long long *barrier;
    const char *call, *wanted;
    volatile int end;
    int site, status, has_checked;
    long long passes[65];
    char message[2048];
};

thread_local Loop *this_loop;

#define BEGIN() this_loop = loop
#define END() return loop->end
#define INPUT(type, place) ((type)loop->inputs[place])

#define STEP(step, place)                                                                          \
    if (loop->end)                                                                                 \
        return loop->end;                                                                          \
    loop->position[0] = step + 1, loop->site = place

#define PASS(depth, number)                                                                        \
    if (loop->end)                                                                                 \
        return loop->end;                                                                          \
    loop->passes[depth] = number, loop->position[1] = loop->passes[0] + 1

//: report
#include <stdio.h>

#define report(...)                                                                                \
    (void)snprintf(this_loop->message + strlen(this_loop->message),                                \
                   sizeof this_loop->message - strlen(this_loop->message), __VA_ARGS__)

//: CHECK EXPECT_STATUS EXPECT_ERROR
template <class... T> bool is_among(int status, T... wanted) { return ((status == wanted) || ...); }

#define REQUIRE(text, made, is_right, names)                                                       \
    do {                                                                                           \
        const int _status = made;                                                                  \
        if (!(is_right))                                                                           \
            return loop->call = text, loop->wanted = names, loop->status = _status, BAD_STATUS;    \
    } while (0)

#define CHECK(call) REQUIRE(#call, call, !_status, nullptr)
#define EXPECT_ERROR(call) REQUIRE(#call, call, _status, "any_error")
#define EXPECT_STATUS(call, ...) REQUIRE(#call, call, is_among(_status, __VA_ARGS__), #__VA_ARGS__)

//: EXPECT
void explain() {}

template <class T, class... Rest> void explain(const char *name, T value, Rest... rest) {
    report("\n  %s is ", name);
    show(value);
    explain(rest...);
}

template <class... T> int failed(const char *why, T... operands) {
    report("%s", why);
    explain(operands...);
    return FALSE_CHECK;
}

#define EXPECT(condition, ...)                                                                     \
    if (!(condition))                                                                              \
    return failed(__VA_ARGS__)

//: PER_THREAD_STREAM
#define PER_THREAD_STREAM ((void *)2)

//: current_gpu
int current_gpu() {
    int gpu = 0;
    hipGetDevice(&gpu);
    return gpu;
}

//: device_pointer
void *device_pointer(void *registered) {
    hipHostGetDevicePointer(&registered, registered, 0);
    return registered;
}

//: sleep_for
#include <unistd.h>

void sleep_for(double seconds) {
    const double end = seconds_now() + seconds;
    for (double left = seconds; left > 0 && !this_loop->end; left = end - seconds_now())
        usleep(smaller(left, 0.01) * 1e6);
}

//: siblings
#include <sched.h>
#include <unistd.h>

// It spins at first, so that the threads leave it together and can race.
struct {
    enum { PARTIES, ARRIVALS, HAS_LOST_ONE };

    long long read(int word) {
        return __atomic_load_n(this_loop->barrier + word, __ATOMIC_SEQ_CST);
    }

    void wait() {
        const long long place =
            __atomic_fetch_add(this_loop->barrier + ARRIVALS, 1, __ATOMIC_SEQ_CST);
        const long long all = (place / read(PARTIES) + 1) * read(PARTIES);
        for (long long looks = 0; read(ARRIVALS) < all && !this_loop->end; looks++) {
            if (read(HAS_LOST_ONE) && read(ARRIVALS) < all && !this_loop->end)
                this_loop->end = DESERTED;
            if (looks > 1000)
                looks < 20000 ? sched_yield() : usleep(100);
        }
    }
} siblings;
