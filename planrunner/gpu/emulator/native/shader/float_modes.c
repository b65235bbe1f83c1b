#include "float_modes.h"

#include "vector.h"

void require_implemented_mode(const Wave *wave, const Instruction *instruction) {
    if ((wave->mode | MODE_F32_DENORMALS) == USUAL_MODE)
        return;
    for (Slot slot = 0; slot < SLOTS; slot++) {
        Type type = instruction->operands[slot].type;
        if (is_float(type) || type == TYPE_b16)
            refuse_instruction(instruction, "the kernel's floating-point mode is not implemented");
    }
}

void flush_denormals(u32 *words) {
    FOR_EACH_LANE(lane) { write_f32(words, lane, flushed(read_f32(words, lane))); }
}

// NaN becomes 0.
static f64 clamped(f64 value) { return value > 0 ? MIN(value, 1) : 0; }

void clamp_to_unit_range(u32 *words, Type type) {
    FOR_EACH_LANE(lane) {
        if (type == TYPE_f32)
            write_f32(words, lane, clamped(read_f32(words, lane)));
        else if (type == TYPE_f16)
            write_f16(words, lane, clamped(read_f16(words, lane)));
        else
            write_f64(words, lane, clamped(read_f64(words, lane)));
    }
}
