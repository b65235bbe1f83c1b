// Streams and events. There are no threads here: each call first runs whatever work is ready.
// A destroyed handle's memory is kept, so that a stale one is always known for what it is.
#include "standin.h"

#define NON_BLOCKING 0x1u
#define DISABLE_TIMING 0x2u
#define EVENT_FLAGS 0xC0000007u

typedef struct Event {
    struct Event* next;
    unsigned flags;
    bool destroyed;
    uint64_t ticket, time;
} Event;

static Stream null_streams[MAX_GPUS] = {{.device = 0}, {.device = 1}}, *streams;
static Event* events;
static Work* queue;  // All unfinished work of all streams, oldest first.

int find_stream(Stream** handle) {
    if (!*handle) return *handle = &null_streams[current_device], SUCCESS;
    EACH(stream, streams) if (stream == *handle && !stream->destroyed) return SUCCESS;
    return INVALID_HANDLE;
}

// A stream follows itself. A device's null stream and its blocking streams follow each other.
static bool are_ordered(Stream* a, Stream* b) {
    Stream* null = &null_streams[a->device];
    bool both_block = a->device == b->device && !((a->flags | b->flags) & NON_BLOCKING);
    return a == b || (both_block && (a == null || b == null));
}

static bool is_busy(Stream* stream, Work* before) {
    for (Work* work = queue; work != before; work = work->next)
        if (are_ordered(work->stream, stream)) return true;
    return false;
}

void run_ready_work(void) {
    for (Work **link = &queue, *work; (work = *link);) {
        if (!is_busy(work->stream, work) && work->run(work)) {
            *link = work->next;
            free(work);
        } else {
            link = &work->next;
        }
    }
}

uint64_t enqueue(Stream* stream, Work work) {
    static uint64_t tickets;
    work.stream = stream, work.ticket = ++tickets;
    Work** end = &queue;
    while (*end) end = &(*end)->next;
    *end = memcpy(malloc(sizeof work), &work, sizeof work);
    run_ready_work();
    return work.ticket;
}

static bool run_marker(Work* work) { return true; }
uint64_t enqueue_marker(Stream* stream) { return enqueue(stream, (Work){.run = run_marker}); }

bool is_pending(uint64_t ticket) {
    EACH(work, queue) if (work->ticket == ticket) return true;
    return false;
}

void wait_for(uint64_t ticket) {
    while (is_pending(ticket)) let_others_in();
}

static bool has_work(int device) {
    EACH(work, queue) if (work->stream->device == device) return true;
    return false;
}

void wait_for_device(int device) {
    while (has_work(device)) let_others_in();
}

static int synchronised(void) {
    apply_release_thresholds();
    return sticky_status;
}

int hipDeviceSynchronize(void) {
    ENTER();
    wait_for_device(current_device);
    return synchronised();
}

int hipStreamCreateWithFlags(Stream** stream, unsigned flags) {
    ENTER();
    REQUIRE(flags <= NON_BLOCKING, INVALID_VALUE);
    *stream = streams = NEW(Stream, streams, current_device, flags);
    return SUCCESS;
}

int hipStreamDestroy(Stream* stream) {
    ENTER();
    REQUIRE(stream, INVALID_HANDLE);
    TRY(find_stream(&stream));
    stream->destroyed = true;
    return SUCCESS;
}

int hipStreamSynchronize(Stream* stream) {
    ENTER();
    TRY(find_stream(&stream));
    wait_for(enqueue_marker(stream));
    return synchronised();
}

int hipStreamQuery(Stream* stream) {
    ENTER();
    TRY(find_stream(&stream));
    return is_busy(stream, NULL) ? NOT_READY : SUCCESS;
}

int hipStreamGetFlags(Stream* stream, unsigned* flags) {
    ENTER();
    TRY(find_stream(&stream));
    *flags = stream->flags;
    return SUCCESS;
}

static int find_event(Event* handle) {
    EACH(event, events) if (event == handle && !event->destroyed) return SUCCESS;
    return INVALID_HANDLE;
}

static bool run_wait(Work* work) { return !is_pending(work->count); }

static bool run_record(Work* work) {
    ((Event*)work->dst)->time = nanoseconds();
    return true;
}

int hipStreamWaitEvent(Stream* stream, Event* event, unsigned flags) {
    ENTER();
    TRY(find_event(event));
    TRY(find_stream(&stream));
    REQUIRE(!flags, INVALID_VALUE);
    enqueue(stream, (Work){.run = run_wait, .count = event->ticket});
    return SUCCESS;
}

int hipEventCreateWithFlags(Event** event, unsigned flags) {
    ENTER();
    REQUIRE(!(flags & ~EVENT_FLAGS), INVALID_VALUE);
    *event = events = NEW(Event, events, flags);
    return SUCCESS;
}

int hipEventRecord(Event* event, Stream* stream) {
    ENTER();
    TRY(find_event(event));
    TRY(find_stream(&stream));
    event->ticket = enqueue(stream, (Work){.run = run_record, .dst = event});
    return SUCCESS;
}

int hipEventQuery(Event* event) {
    ENTER();
    TRY(find_event(event));
    return is_pending(event->ticket) ? NOT_READY : SUCCESS;
}

int hipEventSynchronize(Event* event) {
    ENTER();
    TRY(find_event(event));
    wait_for(event->ticket);
    return synchronised();
}

int hipEventDestroy(Event* event) {
    ENTER();
    TRY(find_event(event));
    event->destroyed = true;
    return SUCCESS;
}

int hipEventElapsedTime(float* milliseconds, Event* start, Event* stop) {
    ENTER();
    TRY(find_event(start));
    TRY(find_event(stop));
    REQUIRE(start->ticket && stop->ticket, INVALID_HANDLE);
    REQUIRE(!((start->flags | stop->flags) & DISABLE_TIMING), INVALID_HANDLE);
    REQUIRE(!is_pending(start->ticket) && !is_pending(stop->ticket), NOT_READY);
    *milliseconds = (int64_t)(stop->time - start->time) / 1e6;
    return SUCCESS;
}
