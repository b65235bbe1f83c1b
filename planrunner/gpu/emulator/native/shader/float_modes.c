#include "float_modes.h"

#include "vector.h"

void require_implemented_mode(const Wave *wave, const Instruction *instruction) {
    if ((wave->mode | MODE_KEEP_INPUTS | MODE_KEEP_RESULTS) == USUAL_MODE)
        return;
    for (Slot slot = 0; slot < SLOTS; slot++)
        if (is_float(instruction->operands[slot].type))
            refuse_instruction(instruction, "only IEEE mode, rounding to nearest, is implemented");
}

void flush_denormals(u32 *words, Type type) {
    FOR_EACH_LANE(lane) {
        if (type == TYPE_f32)
            write_f32(words, lane, flushed(read_f32(words, lane)));
        else if (type == TYPE_f16 && !bit_field(words[lane], 10, 5))
            words[lane] &= 0x8000;
        else if (type == TYPE_f64 && !bit_field(read_wide(words, lane), 52, 11))
            write_wide(words, lane, read_wide(words, lane) & ~low_bits(63));
    }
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
