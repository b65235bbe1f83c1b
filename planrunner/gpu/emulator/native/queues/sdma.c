// The copy engine, which runs SDMA packets.
#include <string.h>

#include "clock.h"
#include "driver/events.h"
#include "queues/queue.h"
#include "report.h"

#define OPCODE(operation, variant) ((operation) | (variant) << 8)
enum { NOP = 0, ADD_64 = 47, POLL_EQUAL = 3 };

typedef const uint32_t *Packet;

static uint32_t bits(uint32_t word, int first, int count) {
    return word >> first & ((UINT64_C(1) << count) - 1);
}

static uint64_t pair(Packet words) { return words[0] | (uint64_t)words[1] << 32; }

// How many of these bytes lie in the first one's window. If it has none, touching it will fault.
static uint64_t contiguous(int gpu, uint64_t address, uint64_t size) {
    const Window *window = gpu_window(gpu, address);
    uint64_t left = window ? window->start + window->size - address : size;
    return left < size ? left : size;
}

static Progress move(int gpu, uint64_t to, uint64_t from, uint64_t size) {
    while (size) {
        uint64_t part = contiguous(gpu, to, contiguous(gpu, from, size));
        void *source = gpu_memory(gpu, from, part, READ);
        void *target = gpu_memory(gpu, to, part, WRITE);
        if (!source || !target)
            return FAULTED;
        memmove(target, source, part);
        from += part;
        to += part;
        size -= part;
    }
    return FINISHED;
}

static Progress copy(int gpu, Packet packet) {
    return move(gpu, pair(packet + 5), pair(packet + 3), bits(packet[1], 0, 30) + 1);
}

// One side of a rectangular copy, in bytes. The packet counts elements, and sizes less one.
typedef struct {
    uint64_t corner, pitch, slice;
} Box;

static Box read_box(Packet words, uint64_t element) {
    uint64_t pitch = (bits(words[3], 13, 19) + 1) * element;
    uint64_t slice = (bits(words[4], 0, 28) + 1) * element;
    uint64_t x = bits(words[2], 0, 14), y = bits(words[2], 16, 14), z = bits(words[3], 0, 11);
    return (Box){pair(words) + x * element + y * pitch + z * slice, pitch, slice};
}

static uint64_t row(Box box, uint32_t y, uint32_t z) {
    return box.corner + y * box.pitch + z * box.slice;
}

static Progress copy_rectangle(int gpu, Packet packet) {
    uint64_t element = 1 << bits(packet[0], 29, 3);
    Box from = read_box(packet + 1, element), to = read_box(packet + 6, element);
    uint64_t width = (bits(packet[11], 0, 14) + 1) * element;
    for (uint32_t z = 0; z <= bits(packet[12], 0, 11); z++)
        for (uint32_t y = 0; y <= bits(packet[11], 16, 14); y++)
            if (move(gpu, row(to, y, z), row(from, y, z), width) == FAULTED)
                return FAULTED;
    return FINISHED;
}

static Progress fill(int gpu, Packet packet) {
    if (bits(packet[0], 30, 2) != 2)
        refuse("the SDMA packet %#x, a fill of other than whole words", packet[0]);
    uint64_t at = pair(packet + 1), end = at + (bits(packet[4], 0, 22) / 4 + 1) * 4;
    while (at < end) {
        uint64_t part = contiguous(gpu, at, end - at);
        uint32_t *target = gpu_memory(gpu, at, part, WRITE);
        if (!target)
            return FAULTED;
        for (uint64_t i = 0; i < part / 4; i++)
            target[i] = packet[3];
        at += part;
    }
    return FINISHED;
}

static Progress fence(int gpu, Packet packet) {
    uint32_t *target = gpu_memory(gpu, pair(packet + 1), sizeof *target, WRITE);
    if (!target)
        return FAULTED;
    STORE(target, packet[3]);
    return FINISHED;
}

static Progress trap(int gpu, Packet packet) {
    (void)gpu;
    event_set(bits(packet[1], 0, 28));
    return FINISHED;
}

static Progress poll_memory(int gpu, Packet packet) {
    if (!bits(packet[0], 31, 1))
        return FINISHED; // It polls a register, to flush a cache that we do not have.
    if (bits(packet[0], 28, 3) != POLL_EQUAL)
        refuse("the SDMA packet %#x, a poll for other than equality", packet[0]);
    uint32_t *word = gpu_memory(gpu, pair(packet + 1), sizeof *word, READ);
    if (!word)
        return FAULTED;
    return (LOAD(word) & packet[4]) == packet[3] ? FINISHED : BLOCKED;
}

static Progress atomic_add(int gpu, Packet packet) {
    if (bits(packet[0], 25, 7) != ADD_64)
        refuse("the SDMA packet %#x, an atomic other than a 64-bit addition", packet[0]);
    uint64_t *target = gpu_memory(gpu, pair(packet + 1), sizeof *target, WRITE);
    if (!target)
        return FAULTED;
    __atomic_add_fetch(target, pair(packet + 3), __ATOMIC_SEQ_CST);
    return FINISHED;
}

static Progress timestamp(int gpu, Packet packet) {
    uint64_t *target = gpu_memory(gpu, pair(packet + 1), sizeof *target, WRITE);
    if (!target)
        return FAULTED;
    *target = gpu_ticks();
    return FINISHED;
}

static const struct {
    uint16_t opcode;
    uint32_t words;
    Progress (*run)(int gpu, Packet packet);
} KINDS[] = {
    {OPCODE(1, 0), 7, copy},  {OPCODE(1, 4), 13, copy_rectangle}, {OPCODE(5, 0), 4, fence},
    {OPCODE(6, 0), 2, trap},  {OPCODE(8, 0), 6, poll_memory},     {OPCODE(10, 0), 8, atomic_add},
    {OPCODE(11, 0), 5, fill}, {OPCODE(13, 2), 3, timestamp},
};

static Progress run(int gpu, Packet packet, uint32_t *words) {
    uint16_t opcode = packet[0];
    if (opcode == NOP) {
        *words = 1 + bits(packet[0], 16, 14);
        return FINISHED;
    }
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
        if (KINDS[i].opcode == opcode) {
            *words = KINDS[i].words;
            return KINDS[i].run(gpu, packet);
        }
    }
    refuse("the SDMA packet %#x", packet[0]);
}

Progress sdma_step(Queue *queue) {
    uint64_t *read = gpu_memory(queue->gpu, queue->read_pointer, sizeof *read, WRITE);
    uint64_t *written = gpu_memory(queue->gpu, queue->write_pointer, sizeof *written, READ);
    if (!read || !written)
        return FAULTED;
    if (*read >= LOAD(written))
        return BLOCKED;
    // The runtime pads the ring's end with no-ops, so no packet wraps around.
    Packet packet = gpu_memory(queue->gpu, queue->ring + *read % queue->ring_size, 4, READ);
    uint32_t words;
    Progress progress = packet ? run(queue->gpu, packet, &words) : FAULTED;
    if (progress != FINISHED)
        return progress;
    STORE(read, *read + 4 * words);
    return WORKED;
}
