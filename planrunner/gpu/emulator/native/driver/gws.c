#include "driver/gws.h"

#include <stdlib.h>

#include "report.h"
#include "settings.h"
#include "shader/instruction.h"

typedef struct Waiter {
    const Wave *wave;
    u64 openings; // Of the barrier, when the wave arrived.
    struct Waiter *next;
} Waiter;

typedef struct {
    u32 awaited; // The arrivals that come before the one that opens it.
    u64 openings;
    Waiter *waiters;
} Barrier;

// The runtime uses only the first of a GPU's barriers, and from one queue.
static Barrier barriers[MAX_GPUS];

int gws_allocate(KfdAllocateGws *request) {
    request->first = 0;
    return 0;
}

static Barrier *barrier_of(const Wave *wave, const Instruction *instruction) {
    if (bit_field(instruction->encoding, 0, 16) || bit_field(wave->sgprs[M0], 16, 6))
        refuse_instruction(instruction, "only the first global barrier is emulated");
    return &barriers[wave->gpu];
}

// The first active lane gives it.
static u32 count_in(Wave *wave, const Instruction *instruction) {
    u64 lanes = active_lanes(wave);
    return vgpr(wave, instruction->encoding >> 32 & 0xff)[lanes ? __builtin_ctzll(lanes) : 0];
}

static Progress initialise(Wave *wave, const Instruction *instruction) {
    barrier_of(wave, instruction)->awaited = count_in(wave, instruction);
    return WORKED;
}

// A wave that must wait runs the instruction again, until the barrier has opened.
static Progress meet(Wave *wave, const Instruction *instruction) {
    Barrier *barrier = barrier_of(wave, instruction);
    Waiter **link = &barrier->waiters;
    while (*link && (*link)->wave != wave)
        link = &(*link)->next;
    Waiter *waiter = *link;
    if (waiter && waiter->openings != barrier->openings) {
        *link = waiter->next;
        free(waiter);
        return WORKED;
    }
    if (!waiter && !barrier->awaited) {
        barrier->awaited = count_in(wave, instruction);
        barrier->openings++;
        return WORKED;
    }
    if (!waiter) {
        barrier->awaited--;
        *link = allocate(sizeof **link);
        **link = (Waiter){wave, barrier->openings, NULL};
    }
    wave->pc -= instruction->size;
    return BLOCKED;
}

OPERATION(ds_gws_init, .run = initialise, .traits = READS_ENCODING);
OPERATION(ds_gws_barrier, .run = meet, .traits = READS_ENCODING);
