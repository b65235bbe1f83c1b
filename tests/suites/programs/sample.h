// What the sample programs share.
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

inline bool ran(const char *name) {
    FILE *log = std::fopen("ran.log", "a");
    return log && std::fprintf(log, "%s\n", name) > 0 && std::fclose(log) == 0;
}

inline bool describe_process() {
    int mode = -1;
    cpu_set_t cpus;
    syscall(SYS_get_mempolicy, &mode, nullptr, 0, nullptr, 0);
    sched_getaffinity(0, sizeof cpus, &cpus);
    const char *gpus = std::getenv("HIP_VISIBLE_DEVICES");
    char text[100];
    std::snprintf(text, sizeof text, "policy %d, %d CPUs, GPUs %s", mode, CPU_COUNT(&cpus),
                  gpus ? gpus : "all");
    return ran(text);
}

// As a runtime's log would, this comes before any list of tests.
static const int greeting = std::puts("starting up");
