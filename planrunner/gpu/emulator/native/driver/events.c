#include "driver/events.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "clock.h"
#include "driver/device.h"
#include "report.h"
#include "settings.h"

typedef struct {
    bool exists, auto_reset;
    bool is_set; // For a waiter who has yet to come.
    uint32_t type, waiters;
    uint64_t age; // One more than the number of times that it has been set.
} Event;

// A signal event's id is its slot in the runtime's event page. The other kinds come after those.
enum { EVENTS = KFD_SIGNAL_EVENTS + 64 };
static Event events[EVENTS];
static KfdMemoryFault fault;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t something_was_set = PTHREAD_COND_INITIALIZER;

static bool exists(uint32_t id) { return id < EVENTS && events[id].exists; }

int event_create(KfdCreateEvent *request) {
    bool has_slot = request->type == KFD_EVENT_SIGNAL || request->type == KFD_EVENT_DEBUG;
    uint32_t id = has_slot ? 1 : KFD_SIGNAL_EVENTS, end = has_slot ? KFD_SIGNAL_EVENTS : EVENTS;
    pthread_mutex_lock(&lock);
    while (id < end && (events[id].exists || events[id].waiters))
        id++;
    if (id < end)
        events[id] = (Event){
            .exists = true, .auto_reset = request->auto_reset, .type = request->type, .age = 1};
    pthread_mutex_unlock(&lock);
    request->id = request->trigger_data = request->slot = id;
    request->page_offset = has_slot; // With 0 here, the runtime gives its signals no mailbox.
    return id < end ? 0 : ENOSPC;
}

static void destroy(Event *event) { event->exists = false; }

static void reset(Event *event) { event->is_set = false; }

static void set(Event *event) {
    event->age++;
    event->is_set = !(event->auto_reset && event->waiters);
    if (event->waiters)
        pthread_cond_broadcast(&something_was_set);
}

static int change(uint32_t id, void (*how)(Event *)) {
    pthread_mutex_lock(&lock);
    int error = exists(id) ? 0 : EINVAL;
    if (!error)
        how(&events[id]);
    pthread_mutex_unlock(&lock);
    return error;
}

int event_destroy(uint32_t id) { return change(id, destroy); }

int event_reset(uint32_t id) { return change(id, reset); }

int event_set(uint32_t id) { return change(id, set); }

void report_memory_fault(int gpu, uint64_t address, bool is_read_only) {
    pthread_mutex_lock(&lock);
    fault = (KfdMemoryFault){.not_present = !is_read_only,
                             .read_only = is_read_only,
                             .address = address & -(uint64_t)PAGE_BYTES,
                             .gpu_id = FIRST_GPU_ID + gpu};
    for (uint32_t id = KFD_SIGNAL_EVENTS; id < EVENTS; id++)
        if (exists(id) && events[id].type == KFD_EVENT_MEMORY)
            set(&events[id]);
    pthread_mutex_unlock(&lock);
}

static bool counts_age(const KfdEventData *data) {
    return events[data->id].type == KFD_EVENT_SIGNAL && data->last_age;
}

// Gives the age that the event must differ from, for the wait to be over.
static uint64_t begin_waiting(const KfdEventData *data) {
    Event *event = &events[data->id];
    uint64_t age = event->is_set ? 0 : counts_age(data) ? data->last_age : event->age;
    event->is_set &= !event->auto_reset;
    event->waiters++;
    return age;
}

static void end_waiting(KfdEventData *data, uint64_t age) {
    Event *event = &events[data->id];
    event->waiters--;
    if (event->age == age)
        return;
    if (event->type == KFD_EVENT_MEMORY)
        data->fault = fault;
    else if (counts_age(data))
        data->last_age = event->age;
}

static bool is_over(const KfdWait *wait, const uint64_t *ages) {
    uint32_t ready = 0;
    for (uint32_t i = 0; i < wait->count; i++)
        ready += events[wait->events[i].id].age != ages[i];
    return wait->wait_for_all ? ready == wait->count : ready > 0;
}

static void wait_locked(KfdWait *wait) {
    struct timespec deadline = deadline_after(wait->timeout_ms * UINT64_C(1000000));
    uint64_t *ages = allocate((wait->count + 1) * sizeof *ages);
    for (uint32_t i = 0; i < wait->count; i++)
        ages[i] = begin_waiting(&wait->events[i]);
    for (bool is_late = !wait->timeout_ms; !is_late && !is_over(wait, ages);)
        is_late = pthread_cond_clockwait(&something_was_set, &lock, CLOCK_MONOTONIC, &deadline);
    wait->result = is_over(wait, ages) ? KFD_WAIT_COMPLETE : KFD_WAIT_TIMEOUT;
    for (uint32_t i = 0; i < wait->count; i++)
        end_waiting(&wait->events[i], ages[i]);
    free(ages);
}

int events_wait(KfdWait *request) {
    int error = 0;
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < request->count; i++)
        if (!exists(request->events[i].id))
            error = EINVAL;
    if (!error)
        wait_locked(request);
    pthread_mutex_unlock(&lock);
    return error;
}
