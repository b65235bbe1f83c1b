#include "queues/scheduler.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"
#include "driver/device.h"
#include "queues/queue.h"
#include "report.h"
#include "settings.h"

enum { DOORBELL_BYTES = 8, MAX_QUEUES = DOORBELL_PAGE_BYTES / DOORBELL_BYTES };
enum { SHORTEST_NAP_NS = 10000, LONGEST_NAP_NS = 1000000 };

static Queue queues[MAX_QUEUES];
static uint32_t queue_count; // Those after it have never been used.
static sem_t alarm_bell;

__attribute__((constructor)) static void make_alarm_bell(void) { sem_init(&alarm_bell, 0, 0); }

void wake_gpus(void) {
    int pending;
    if (!sem_getvalue(&alarm_bell, &pending) && !pending)
        sem_post(&alarm_bell);
}

static bool step_every_queue(void) {
    bool worked = false;
    device_lock();
    for (Queue *queue = queues; queue < queues + queue_count && !has_faulted(); queue++)
        if (queue->step)
            worked |= queue->step(queue) == WORKED;
    device_unlock();
    return worked;
}

static void *play_gpus(void *unused) {
    syscall(SYS_set_mempolicy, 0, NULL, 0); // A GPU's memory follows no thread's policy.
    prctl(PR_SET_NAME, "emulated-gpu");
    prctl(PR_SET_TIMERSLACK, 1000);
    for (uint64_t nap = SHORTEST_NAP_NS;;) {
        if (step_every_queue()) {
            nap = SHORTEST_NAP_NS;
            continue;
        }
        struct timespec until = deadline_after(nap);
        if (!sem_clockwait(&alarm_bell, CLOCK_MONOTONIC, &until))
            nap = SHORTEST_NAP_NS;
        else if (nap < LONGEST_NAP_NS)
            nap += nap / 8;
    }
    return unused;
}

// It inherits a mask that blocks every signal, so that it takes none of the process's.
static void start_thread(void) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, play_gpus, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        refuse("without a thread of its own (%s)", strerror(error));
}

int queue_create(KfdCreateQueue *request) {
    int gpu = gpu_with_id(request->gpu_id);
    if (gpu < 0)
        return EINVAL;
    if (request->type == KFD_QUEUE_PM4)
        refuse("a queue of PM4 packets");
    uint32_t id = 0;
    while (id < queue_count && queues[id].step)
        id++;
    if (id == MAX_QUEUES)
        refuse("more than %d queues", MAX_QUEUES);
    if (!queue_count)
        start_thread();
    queue_count += id == queue_count;
    queues[id] = (Queue){.step = request->type == KFD_QUEUE_AQL ? aql_step : sdma_step,
                         .gpu = gpu,
                         .ring = request->ring,
                         .ring_size = request->ring_size,
                         .read_pointer = request->read_pointer,
                         .write_pointer = request->write_pointer};
    trace("GPU %d has queue %u, of type %u", gpu, id, request->type);
    request->id = id;
    request->doorbell_offset = DOORBELL_PAGE_BYTES * (gpu + 1) + DOORBELL_BYTES * id;
    return 0;
}

int queue_destroy(uint32_t id) {
    if (id >= queue_count || !queues[id].step)
        return EINVAL;
    if (queues[id].running)
        dispatch_end(queues[id].running);
    queues[id] = (Queue){0};
    return 0;
}
