// For a case that uses each thread's own stream.

//: in_threads
#include <future>
#include <memory>
#include <thread>
#include <vector>

// A thread's stream ends with it, and may still be busy. So the thread waits for that stream, and
// nothing waits for the thread to exit until the case is over.
template <class F> void in_threads(long long count, F body) {
    Barrier barrier;
    barrier.parties = count;
    std::vector<std::future<void>> ends;
    for (long long i = 0; i < count; i++) {
        std::promise<void> end;
        ends.push_back(end.get_future());
        auto thread = std::make_shared<std::thread>([&, i, end = std::move(end)]() mutable {
            body(i, barrier);
            end.set_value();
            (void)hipStreamSynchronize(hipStreamPerThread);
        });
        defer(to_free, [=] { thread->join(); });
    }
    for (auto &end : ends)
        end.wait();
}
