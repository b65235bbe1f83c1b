// What the MODE register and the `clamp` modifier do to a wave's floats.
#pragma once

#include "instruction.h"

// Refuses a float instruction in a mode that differs from the usual in more than its denormals.
void require_implemented_mode(const Wave *wave, const Instruction *instruction);

// `direction` is MODE_KEEP_INPUTS or MODE_KEEP_RESULTS.
static inline bool flushes(const Wave *wave, Type type, u32 direction) {
    u32 of_type = type == TYPE_f32 ? MODE_F32_DENORMALS : MODE_F16_F64_DENORMALS;
    return is_float(type) && !(wave->mode & of_type & direction);
}

// These change the value of every lane.
void flush_denormals(u32 *words, Type type);
void clamp_to_unit_range(u32 *words, Type type);
