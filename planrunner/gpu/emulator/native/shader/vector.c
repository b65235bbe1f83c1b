// Runs a vector operation: reads its sources, computes, and writes the active lanes.
#include "vector.h"

#include "float_modes.h"

// Room for an operand's value in every lane, when that is not simply a register.
typedef u32 Buffer[2 * LANES];

static int words_of(Type type) { return type_bits(type) == 64 ? 2 : 1; }

// Between a bit for each lane and a word or byte for each lane

// A table, because SSE2 cannot shift each element by a different amount.
static const u32 BIT[32] = {
    0x1,       0x2,       0x4,       0x8,       0x10,       0x20,       0x40,       0x80,
    0x100,     0x200,     0x400,     0x800,     0x1000,     0x2000,     0x4000,     0x8000,
    0x10000,   0x20000,   0x40000,   0x80000,   0x100000,   0x200000,   0x400000,   0x800000,
    0x1000000, 0x2000000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000, 0x80000000,
};

static void spread_mask(u32 *restrict words, u64 lanes) {
    u32 low = lanes, high = lanes >> 32;
    for (int bit = 0; bit < 32; bit++) {
        words[bit] = (low & BIT[bit]) != 0;
        words[32 + bit] = (high & BIT[bit]) != 0;
    }
}

static u64 mask_of_flags(const u8 flags[LANES]) {
    u64 lanes = 0;
    for (int first = 0; first < LANES; first += 8) {
        u64 eight;
        memcpy(&eight, flags + first, sizeof eight);
        // The product has the lowest bit of each byte in its top byte.
        lanes |= eight * UINT64_C(0x0102040810204080) >> 56 << first;
    }
    return lanes;
}

// Sources

static void fill(u32 *restrict words, u32 value) {
    FOR_EACH_LANE(lane) { words[lane] = value; }
}

static inline const u32 *read_lanes(Wave *wave, const Operand *operand, Buffer buffer) {
    if (operand->kind == VGPR)
        return vgpr(wave, operand->index);
    u64 value = read_scalar(wave, operand);
    if (operand->type == TYPE_mask) {
        spread_mask(buffer, value);
    } else {
        fill(buffer, value);
        if (words_of(operand->type) == 2)
            fill(buffer + LANES, value >> 32);
    }
    return buffer;
}

static void select_part(u32 *restrict words, Part part, bool sext) {
    int above = 32 - part.shift - part.bits, spare = 32 - part.bits;
    u32 kept = sext ? UINT32_MAX : low_bits(part.bits);
    FOR_EACH_LANE(lane) { words[lane] = ((i32)(words[lane] << above) >> spare) & kept; }
}

static void change_sign(u32 *restrict words, const Operand *operand) {
    u32 sign = type_bits(operand->type) == 16 ? 0x8000 : 0x80000000;
    u32 cleared = operand->abs ? sign : 0, flipped = operand->neg ? sign : 0;
    words += (words_of(operand->type) - 1) * LANES;
    FOR_EACH_LANE(lane) { words[lane] = (words[lane] & ~cleared) ^ flipped; }
}

// `wanted` differs from the operand's type only where a mixed instruction takes a half for a float.
static const u32 *apply_modifiers(const Wave *wave, const Operand *operand, Type wanted,
                                  const u32 *words, Buffer buffer) {
    if (words != buffer)
        memcpy(buffer, words, words_of(operand->type) * LANES * sizeof(u32));
    if (operand->part.bits)
        select_part(buffer, operand->part, operand->sext);
    if (operand->abs || operand->neg)
        change_sign(buffer, operand);
    if (flushes(wave, operand->type, MODE_F32_DENORMAL_INPUTS))
        flush_denormals(buffer);
    if (wanted != operand->type)
        FOR_EACH_LANE(lane) { write_f32(buffer, lane, read_f16(buffer, lane)); }
    return buffer;
}

static bool needs_modifiers(const Wave *wave, const Operand *operand) {
    return operand->part.bits || operand->abs || operand->neg || wave->mode != USUAL_MODE;
}

// Gives each lane another's first source. Returns the lanes that are to be written.
static u64 move_between_lanes(Wave *wave, const Instruction *instruction, Buffer buffer) {
    const Dpp *dpp = &instruction->dpp;
    const Operand *operand = &instruction->operands[FIRST];
    u64 active = active_lanes(wave), written = active & dpp->lanes;
    FOR_EACH_LANE(lane) {
        int from = dpp->from[lane];
        bool exists = from >= 0 && active >> from & 1;
        for (int word = 0; word < operand->words; word++)
            buffer[word * LANES + lane] = exists ? vgpr(wave, operand->index + word)[from] : 0;
        if (!exists && !dpp->missing_is_zero)
            written &= ~(UINT64_C(1) << lane);
    }
    return written;
}

// Results

static void finish_floats(const Wave *wave, const Instruction *instruction, u32 *words) {
    Type type = instruction->operands[RESULT].type;
    if (flushes(wave, type, MODE_F32_DENORMAL_RESULTS))
        flush_denormals(words);
    if (instruction->clamp)
        clamp_to_unit_range(words, type);
}

static void place_part(const Instruction *instruction, u32 *restrict words, const u32 *old) {
    Part part = instruction->operands[RESULT].part;
    u32 kept = instruction->rest == REST_KEPT ? ~(low_bits(part.bits) << part.shift) : 0;
    select_part(words, (Part){.bits = part.bits}, instruction->rest == REST_SIGN_EXTENDED);
    FOR_EACH_LANE(lane) { words[lane] = words[lane] << part.shift | (old[lane] & kept); }
}

static void write_lanes(Wave *wave, const Operand *result, const u32 *words, u64 lanes) {
    for (int word = 0; word < result->words; word++, words += LANES) {
        u32 *target = vgpr(wave, result->index + word);
        if (lanes == ALL_LANES)
            memcpy(target, words, LANES * sizeof(u32));
        else
            FOR_EACH_LANE_IN(lane, lanes) { target[lane] = words[lane]; }
    }
}

Progress run_vector(Wave *wave, const Instruction *instruction) {
    const Operation *operation = instruction->operation;
    const Operand *operands = instruction->operands;
    u64 lanes = active_lanes(wave);
    if (wave->mode != USUAL_MODE)
        require_implemented_mode(wave, instruction);

    Buffer buffers[SOURCES];
    const u32 *sources[SOURCES] = {0};
    for (int i = 0; i < SOURCES && operands[FIRST + i].kind != ABSENT; i++) {
        const Operand *operand = &operands[FIRST + i];
        if (i == 0 && instruction->dpp.is_used) {
            lanes = move_between_lanes(wave, instruction, buffers[i]);
            sources[i] = buffers[i];
        } else {
            sources[i] = read_lanes(wave, operand, buffers[i]);
        }
        if (needs_modifiers(wave, operand))
            sources[i] =
                apply_modifiers(wave, operand, operation->types[FIRST + i], sources[i], buffers[i]);
    }
    if (operation->condition)
        sources[THIRD - FIRST] = &operation->condition;

    Results results;
    operation->compute(&results, sources);

    if (operands[RESULT].kind != ABSENT) {
        finish_floats(wave, instruction, results.words);
        if (operands[RESULT].part.bits)
            place_part(instruction, results.words, vgpr(wave, operands[RESULT].index));
        write_lanes(wave, &operands[RESULT], results.words, lanes);
    }
    if (operands[FLAG].kind != ABSENT) {
        u64 flags = mask_of_flags(results.flags) & lanes;
        write_scalar(wave, &operands[FLAG], flags);
        if (operation->traits & WRITES_EXEC)
            set_sgpr_pair(wave, EXEC, flags);
    }
    return WORKED;
}

// Packed operations compute twice: on the halves of a register, or on the registers of a pair.

static Operand packed_source(const Instruction *instruction, int i, bool for_high_result) {
    Operand source = instruction->operands[FIRST + i];
    bool is_high = (for_high_result ? instruction->op_sel_hi : instruction->op_sel) >> i & 1;
    source.neg = (for_high_result ? instruction->neg_hi : instruction->neg_lo) >> i & 1;
    if (source.neg && !is_float(source.type))
        refuse_instruction(instruction, "it negates an integer");
    if (type_bits(source.type) == 16) {
        source.part = (Part){.shift = is_high ? 16 : 0, .bits = 16};
    } else if (source.kind != CONSTANT) {
        source.index += is_high;
        source.words = 1;
    } else if (is_high && source.value) {
        refuse_instruction(instruction, "it reads the high word of a 32-bit constant");
    }
    return source;
}

static void compute_half(Wave *wave, const Instruction *instruction, bool is_high,
                         Results *results) {
    Buffer buffers[SOURCES];
    const u32 *sources[SOURCES] = {0};
    for (int i = 0; i < SOURCES && instruction->operands[FIRST + i].kind != ABSENT; i++) {
        Operand source = packed_source(instruction, i, is_high);
        sources[i] = read_lanes(wave, &source, buffers[i]);
        if (needs_modifiers(wave, &source))
            sources[i] = apply_modifiers(wave, &source, source.type, sources[i], buffers[i]);
    }
    instruction->operation->compute(results, sources);
    finish_floats(wave, instruction, results->words);
}

Progress run_packed(Wave *wave, const Instruction *instruction) {
    const Operand *result = &instruction->operands[RESULT];
    require_implemented_mode(wave, instruction);
    Results low, high;
    compute_half(wave, instruction, false, &low);
    compute_half(wave, instruction, true, &high);
    if (result->words == 2)
        memcpy(low.words + LANES, high.words, LANES * sizeof(u32));
    else
        FOR_EACH_LANE(lane) { low.words[lane] |= high.words[lane] << 16; }
    write_lanes(wave, result, low.words, active_lanes(wave));
    return WORKED;
}

// Its low word is from its first source and its high word from its second, each as op_sel says.
static Progress move_pair(Wave *wave, const Instruction *instruction) {
    Buffer pair, buffer;
    for (int i = 0; i < 2; i++) {
        Operand source = packed_source(instruction, i, false);
        memcpy(pair + i * LANES, read_lanes(wave, &source, buffer), LANES * sizeof(u32));
    }
    write_lanes(wave, &instruction->operands[RESULT], pair, active_lanes(wave));
    return WORKED;
}

OPERATION(v_pk_mov_b32, .run = move_pair, .traits = PACKED,
          .types = {[RESULT] = TYPE_u32, [FIRST] = TYPE_u32, [SECOND] = TYPE_u32});
