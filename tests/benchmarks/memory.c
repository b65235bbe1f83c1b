// The baselines for numa.expect, buffer.fill and buffer.expect, in seconds, on resident pages.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const size_t SIZE = 1UL << 30;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static char *resident_pages(void) {
    char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        exit(1);
    madvise(pages, SIZE, MADV_NOHUGEPAGE);
    return memset(pages, 1, SIZE);
}

int main(void) {
    char *buffer = resident_pages(), *twin = resident_pages();
    size_t page = getpagesize(), count = SIZE / page;
    void **addresses = malloc(count * sizeof *addresses);
    int *nodes = memset(malloc(count * sizeof *nodes), 1, count * sizeof *nodes);
    for (size_t i = 0; i < count; i++)
        addresses[i] = buffer + i * page;

    for (int round = 0; round < 5; round++) {
        double start = now();
        memset(buffer, 1, SIZE);
        printf("fill %f\n", now() - start);

        start = now();
        if (memcmp(buffer, twin, SIZE))
            return 1;
        printf("expect %f\n", now() - start);

        start = now();
        if (syscall(SYS_move_pages, 0, count, addresses, NULL, nodes, 0) || nodes[0] < 0)
            return 1;
        printf("placement %f\n", now() - start);
    }
}
