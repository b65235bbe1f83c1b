// What the stand-in's files share. One lock guards all of its state.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_DEVICE = 101,
    INVALID_IMAGE = 200, FILE_NOT_FOUND = 301, INVALID_HANDLE = 400, NOT_FOUND = 500,
    NOT_READY = 600, ILLEGAL_ADDRESS = 700, TIMED_OUT = 702, PEER_ALREADY_ENABLED = 704,
    PEER_NOT_ENABLED = 705, ALREADY_REGISTERED = 712, NOT_REGISTERED = 713,
    NOT_SUPPORTED = 801,
};

#define MAX_GPUS 2
#define GPU_BYTES (8ull << 30)
#define IMAGE_MAGIC "stand-in code object\n"

#define REQUIRE(condition, status) do { if (!(condition)) return (status); } while (0)
#define TRY(call) do { int status_ = (call); if (status_) return status_; } while (0)
#define NEW(type, ...) memcpy(malloc(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type))
#define EACH(item, list) for (__typeof__(list) item = (list); item; item = item->next)

// Opens every call: obeys the switches, holds the lock until the return, and runs what is ready.
#define ENTER() \
    TRY(obey_switches(__func__)); \
    __attribute__((cleanup(leave))) int entered_ = enter(); \
    TRY(entered_)

typedef struct Stream {
    struct Stream* next;
    int device;
    unsigned flags;
    bool destroyed;
} Stream;

// Work on a stream. `run` does it and gives true, or gives false to be tried again.
typedef struct Work {
    struct Work* next;
    bool (*run)(struct Work*);
    Stream* stream;
    uint64_t ticket;
    void *dst, *src, *other;
    uint64_t count, since;
    float value;
} Work;

typedef enum { PINNED, REGISTERED, DEVICE, POOLED } Kind;

typedef struct Range {
    struct Range* next;
    char* start;
    size_t size;
    Kind kind;
    int device;
    unsigned flags;
} Range;

#pragma GCC visibility push(hidden)
// switches.c
int obey_switches(const char* call);
uint64_t nanoseconds(void);
// devices.c
extern __thread int current_device;
extern int sticky_status;
int enter(void);
void leave(int* entered);
void let_others_in(void);
bool is_device(int device);
int nearest_node(int device);
// memory.c
Range* find_range(const void* address);
bool is_mapped(const void* address, size_t size);
int map_range(void** address, size_t size, Kind kind, int device, unsigned flags);
void drop_range(Range* range);
// streams.c
int find_stream(Stream** stream);
uint64_t enqueue(Stream* stream, Work work);
uint64_t enqueue_marker(Stream* stream);
bool is_pending(uint64_t ticket);
void run_ready_work(void);
void wait_for(uint64_t ticket);
void wait_for_device(int device);
// pools.c
void apply_release_thresholds(void);
int return_to_pool(void* address, Stream* stream);
#pragma GCC visibility pop
