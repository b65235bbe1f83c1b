// The command processor, which runs the HSA standard's AQL packets and AMD's own.
#include <stddef.h>

#include "clock.h"
#include "driver/events.h"
#include "queues/queue.h"
#include "report.h"

enum { VENDOR = 0, INVALID = 1, KERNEL_DISPATCH = 2, BARRIER_AND = 3, BARRIER_OR = 5 };
enum { VENDOR_PM4 = 1, VENDOR_BARRIER_VALUE = 2 };
enum { EQUAL, NOT_EQUAL, LESS, GREATER_OR_EQUAL };
enum { DEPENDENCIES = 5, READ_POINTER_IN_AMD_QUEUE = 128 };

typedef struct {
    uint16_t header; // The type is its low byte.
    uint8_t vendor_format;
    union {
        uint64_t dependencies[DEPENDENCIES];
        struct {
            uint64_t signal;
            int64_t value, mask;
            uint32_t condition;
        } barrier_value;
    };
    uint64_t reserved, completion_signal;
} Packet;
_Static_assert(sizeof(Packet) == 64, "an AQL packet has 64 bytes");

typedef struct {
    int64_t kind, value;
    uint64_t mailbox;
    uint32_t event_id;
    uint64_t start_ticks, end_ticks;
} Signal;

static Progress barrier(const Queue *queue, const Packet *packet, bool needs_all) {
    int named = 0, done = 0;
    for (int i = 0; i < DEPENDENCIES; i++) {
        if (!packet->dependencies[i])
            continue;
        Signal *signal = gpu_memory(queue->gpu, packet->dependencies[i], sizeof *signal, READ);
        if (!signal)
            return FAULTED;
        named++;
        done += LOAD(&signal->value) == 0;
    }
    return done == named || (done && !needs_all) ? FINISHED : BLOCKED;
}

static Progress barrier_value(const Queue *queue, const Packet *packet) {
    if (!packet->barrier_value.signal)
        return FINISHED;
    Signal *signal = gpu_memory(queue->gpu, packet->barrier_value.signal, sizeof *signal, READ);
    if (!signal)
        return FAULTED;
    int64_t found = LOAD(&signal->value) & packet->barrier_value.mask;
    int64_t wanted = packet->barrier_value.value;
    bool is_met[] = {[EQUAL] = found == wanted,
                     [NOT_EQUAL] = found != wanted,
                     [LESS] = found < wanted,
                     [GREATER_OR_EQUAL] = found >= wanted};
    if (packet->barrier_value.condition > GREATER_OR_EQUAL)
        refuse("an AQL barrier with the condition %u", packet->barrier_value.condition);
    return is_met[packet->barrier_value.condition] ? FINISHED : BLOCKED;
}

static Progress kernel(Queue *queue, uint64_t address, uint64_t index) {
    uint64_t amd_queue = queue->read_pointer - READ_POINTER_IN_AMD_QUEUE;
    if (!queue->running)
        queue->running = dispatch_begin(queue->gpu, address, amd_queue, index);
    Progress progress = queue->running ? dispatch_run(queue->running) : FAULTED;
    if (progress == FINISHED) {
        dispatch_end(queue->running);
        queue->running = NULL;
    }
    return progress;
}

static Progress run(Queue *queue, const Packet *packet, uint64_t address, uint64_t index) {
    uint8_t type = packet->header;
    if (type == KERNEL_DISPATCH)
        return kernel(queue, address, index);
    if (type == BARRIER_AND || type == BARRIER_OR)
        return barrier(queue, packet, type == BARRIER_AND);
    if (type == VENDOR && packet->vendor_format == VENDOR_BARRIER_VALUE)
        return barrier_value(queue, packet);
    if (type == VENDOR && packet->vendor_format == VENDOR_PM4)
        return FINISHED; // The runtime sends these only to flush caches, and we have none.
    refuse("the AQL packet of type %u and format %u", type, packet->vendor_format);
}

static Progress complete(const Queue *queue, uint64_t signal_address) {
    Signal *signal = gpu_memory(queue->gpu, signal_address, sizeof *signal, WRITE);
    if (!signal)
        return FAULTED;
    uint32_t event = signal->mailbox ? signal->event_id : 0; // First: a waiter may free the signal.
    signal->start_ticks = queue->began;
    signal->end_ticks = gpu_ticks();
    __atomic_sub_fetch(&signal->value, 1, __ATOMIC_SEQ_CST);
    if (event)
        event_set(event);
    return WORKED;
}

Progress aql_step(Queue *queue) {
    uint64_t *read = gpu_memory(queue->gpu, queue->read_pointer, sizeof *read, WRITE);
    uint64_t *written = gpu_memory(queue->gpu, queue->write_pointer, sizeof *written, READ);
    if (!read || !written)
        return FAULTED;
    uint64_t index = *read, address = queue->ring + index * sizeof(Packet) % queue->ring_size;
    if (index >= LOAD(written))
        return BLOCKED;
    Packet *packet = gpu_memory(queue->gpu, address, sizeof *packet, WRITE);
    if (!packet)
        return FAULTED;
    if ((uint8_t)LOAD(&packet->header) == INVALID) // Its slot is taken, but not yet filled.
        return BLOCKED;

    if (!queue->began)
        queue->began = gpu_ticks();
    Progress progress = run(queue, packet, address, index);
    if (progress != FINISHED)
        return progress;

    uint64_t signal = packet->completion_signal;
    STORE(&packet->header, INVALID);
    STORE(read, index + 1);
    progress = signal ? complete(queue, signal) : WORKED;
    queue->began = 0;
    return progress;
}
