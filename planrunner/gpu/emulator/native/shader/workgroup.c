#include "workgroup.h"

#include <stdlib.h>

#include "indexing.h"
#include "report.h"

// A wave may be spinning until another has done something, so its turn has to end.
enum { INSTRUCTIONS_PER_TURN = 1000 };

struct Workgroup {
    const Launch *launch;
    Wave *waves[MOST_WAVES_IN_GROUP];
    int wave_count;
    _Alignas(u64) u8 memory[]; // The LDS, and then each wave's private memory.
};

// Waves are large, so they are kept for later launches. As on hardware, nothing clears them.
static Wave *spare_waves;

static Wave *take_wave(void) {
    Wave *wave = spare_waves ? spare_waves : allocate(sizeof *wave);
    spare_waves = wave->next_spare;
    return wave;
}

Workgroup *workgroup_create(const Launch *launch) {
    int count = waves_per_group(launch);
    size_t private_bytes = (size_t)launch->private_bytes * LANES;
    Workgroup *group = allocate(sizeof *group + launch->lds_bytes + count * private_bytes);
    group->launch = launch;
    for (int i = 0; i < count; i++) {
        Wave *wave = group->waves[i] = take_wave();
        wave->gpu = launch->gpu;
        wave->lds = group->memory;
        wave->lds_bytes = launch->lds_bytes;
        wave->private_memory = group->memory + launch->lds_bytes + i * private_bytes;
        wave->private_bytes = launch->private_bytes;
    }
    return group;
}

void workgroup_destroy(Workgroup *group) {
    for (int i = 0; i < waves_per_group(group->launch); i++) {
        group->waves[i]->next_spare = spare_waves;
        spare_waves = group->waves[i];
    }
    free(group);
}

void workgroup_start(Workgroup *group, u64 number) {
    group->wave_count = start_waves(group->launch, number, group->waves);
}

static Progress run_wave(Wave *wave, CodeCache *code, int *spent) {
    Progress progress = WORKED;
    int count = 0;
    wave->has_stored = false;
    for (; progress == WORKED && count < INSTRUCTIONS_PER_TURN; count++) {
        const Instruction *instruction = fetch(code, wave->gpu, wave->pc);
        if (!instruction)
            return FAULTED;
        wave->pc += instruction->size;
        Run *run = wave->is_indexing ? run_indexed : instruction->operation->run;
        progress = run(wave, instruction);
    }
    *spent += count;
    return progress == BLOCKED && wave->has_stored ? WORKED : progress;
}

Progress workgroup_run(Workgroup *group, CodeCache *code, int *spent) {
    bool has_worked = false;
    int in_state[ENDED + 1] = {0};
    for (int i = 0; i < group->wave_count; i++) {
        Wave *wave = group->waves[i];
        if (wave->state == RUNNING) {
            Progress progress = run_wave(wave, code, spent);
            if (progress == FAULTED)
                return FAULTED;
            has_worked |= progress != BLOCKED;
        }
        in_state[wave->state]++;
    }
    if (in_state[RUNNING])
        return has_worked ? WORKED : BLOCKED;
    if (!in_state[AT_BARRIER])
        return FINISHED;

    // A barrier does not wait for waves that have ended.
    for (int i = 0; i < group->wave_count; i++)
        if (group->waves[i]->state == AT_BARRIER)
            group->waves[i]->state = RUNNING;
    return WORKED;
}
