// What the MODE register and the `clamp` modifier do to a wave's floats.
#pragma once

#include "instruction.h"

// Refuses a float instruction in any mode but the usual, or the usual without f32 denormals.
void require_implemented_mode(const Wave *wave, const Instruction *instruction);

// `keeping` is MODE_F32_DENORMAL_INPUTS or MODE_F32_DENORMAL_RESULTS.
static inline bool flushes(const Wave *wave, Type type, u32 keeping) {
    return type == TYPE_f32 && !(wave->mode & keeping);
}

// These change the value of every lane.
void flush_denormals(u32 *words);
void clamp_to_unit_range(u32 *words, Type type);
