// Linux's NUMA system calls, made directly so that libnuma is not needed.
// Those that give an int give 0, or errno, or -1 if the kernel narrowed what was asked for.

//: EXPECT_ERRNO
#include <errno.h>
#include <initializer_list>
#include <string.h>

void expect_errno(int line, const char *call, int error, std::initializer_list<int> wanted) {
    for (int each : wanted)
        if (error == each && error >= 0)
            return;
    fail(line, call, error < 0 ? "the kernel narrowed it" : strerror(error));
}

#define EXPECT_ERRNO(call, ...) expect_errno(__LINE__, #call, call, {__VA_ARGS__})

//: Mode Policy policy_of
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <vector>

enum class Mode {
    DEFAULT,
    PREFERRED,
    BIND,
    INTERLEAVE,
    LOCAL,
    PREFERRED_MANY,
    WEIGHTED_INTERLEAVE
};
constexpr unsigned long MASK_BITS = 1024;

struct Policy {
    Mode mode;
    std::vector<int> nodes;

    std::vector<unsigned long> mask() const {
        std::vector<unsigned long> words(MASK_BITS / 64);
        for (int node : nodes)
            words.at(node / 64) |= 1ul << node % 64;
        return words;
    }
    // Before Linux 5.14, local reads back as preferred with no node.
    bool is(const Policy &granted) const {
        return mask() == granted.mask() && (mode == granted.mode || mode == Mode::LOCAL);
    }
};

// That of an address, or with null, of this thread.
Policy policy_of(void *address) {
    Policy policy = {};
    auto mask = policy.mask();
    syscall(SYS_get_mempolicy, &policy.mode, mask.data(), MASK_BITS + 1, address, address ? 2 : 0);
    for (unsigned node = 0; node < MASK_BITS; node++)
        if (mask[node / 64] >> node % 64 & 1)
            policy.nodes.push_back(node);
    return policy;
}

//: set_policy
int set_policy(const Policy &policy) {
    if (syscall(SYS_set_mempolicy, policy.mode, policy.mask().data(), MASK_BITS + 1))
        return errno;
    return policy.is(policy_of(nullptr)) ? 0 : -1;
}

//: bind_range
int bind_range(void *start, size_t size, const Policy &policy) {
    if (syscall(SYS_mbind, start, size, policy.mode, policy.mask().data(), MASK_BITS + 1, 0))
        return errno;
    return policy.is(policy_of(start)) ? 0 : -1;
}

//: run_on
#include <errno.h>
#include <initializer_list>
#include <sched.h>

int run_on(std::initializer_list<int> cpus) {
    cpu_set_t wanted = {}, granted;
    for (int cpu : cpus)
        CPU_SET(cpu, &wanted);
    if (sched_setaffinity(0, sizeof wanted, &wanted))
        return errno;
    sched_getaffinity(0, sizeof granted, &granted);
    return CPU_EQUAL(&wanted, &granted) ? 0 : -1;
}

//: Location location_now
#include <sys/syscall.h>
#include <unistd.h>

struct Location {
    unsigned cpu, node;
};

Location location_now() {
    Location here = {};
    syscall(SYS_getcpu, &here.cpu, &here.node, nullptr);
    return here;
}

//: map_pages unmap_pages
#include <stdint.h>
#include <sys/mman.h>

// Fresh pages, which are on no node until they are written.
void *map_pages(size_t size, bool huge = false, int line = __builtin_LINE()) {
    const size_t slack = huge ? 2 * MiB - 1 : 0;
    void *start = mmap(0, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        fail(line, "mmap", "it was refused");
    start = (void *)(((uintptr_t)start + slack) & ~slack);
    madvise(start, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return start;
}

#define unmap_pages munmap

//: move_to_node
#include <stdint.h>

int move_to_node(void *buffer, size_t size, int node) {
    const uintptr_t start = (uintptr_t)buffer / getpagesize() * getpagesize();
    const Policy policy = {Mode::BIND, {node}};
    const int strict_and_move = 3;
    const long failed = syscall(SYS_mbind, start, (uintptr_t)buffer + size - start, policy.mode,
                                policy.mask().data(), MASK_BITS + 1, strict_and_move);
    return failed ? errno : 0;
}

//: Pages pages_of
#include <map>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <vector>

struct Pages {
    long long total;
    std::map<int, long long> by_node; // -1 stands for no node.

    long long on(int node) const { return by_node.count(node) ? by_node.at(node) : 0; }
    int only_node() const { return by_node.size() == 1 ? by_node.begin()->first : -1; }

    bool are_on(std::vector<int> nodes, double share = 1) const {
        long long hits = 0;
        for (int node : nodes)
            hits += on(node);
        return told(hits && hits >= share * total - 1e-9);
    }
    bool are_even(std::vector<int> nodes, double pages, double share = 0) const {
        const double even = (double)total / nodes.size();
        for (int node : nodes)
            if (magnitude(on(node) - even) > pages + share * even + 1e-9)
                return told(false);
        return true;
    }
    bool told(bool is_right) const {
        if (!is_right)
            for (auto [node, count] : by_node)
                report("%lld pages on node %d\n", count, node);
        return is_right;
    }
};

Pages pages_of(void *buffer, size_t size, int line = __builtin_LINE()) {
    const uintptr_t page = getpagesize(), start = (uintptr_t)buffer;
    std::vector<uintptr_t> addresses;
    for (uintptr_t each = start / page * page; each < start + size; each += page)
        addresses.push_back(each);
    std::vector<int> nodes(addresses.size());
    if (syscall(SYS_move_pages, 0, nodes.size(), addresses.data(), nullptr, nodes.data(), 0))
        fail(line, "move_pages", "it was refused");
    Pages pages = {(long long)nodes.size(), {}};
    for (int node : nodes)
        pages.by_node[node < 0 ? -1 : node]++;
    return pages;
}
