// Moves between lanes, and between a lane and the scalar registers. DPP is in vector.c.
#include "instruction.h"

static u32 read_one_lane(Wave *wave, const Operand *operand, int lane) {
    return operand->kind == VGPR ? vgpr(wave, operand->index)[lane] : read_scalar(wave, operand);
}

static Progress read_first_lane(Wave *wave, const Instruction *instruction) {
    const Operand *operands = instruction->operands;
    int lane = MAX(zeros_below(active_lanes(wave)), 0);
    write_scalar(wave, &operands[RESULT], read_one_lane(wave, &operands[FIRST], lane));
    return WORKED;
}

static Progress read_lane(Wave *wave, const Instruction *instruction) {
    const Operand *operands = instruction->operands;
    int lane = read_scalar(wave, &operands[SECOND]) % LANES;
    write_scalar(wave, &operands[RESULT], read_one_lane(wave, &operands[FIRST], lane));
    return WORKED;
}

static Progress write_lane(Wave *wave, const Instruction *instruction) {
    const Operand *operands = instruction->operands;
    int lane = read_scalar(wave, &operands[SECOND]) % LANES;
    vgpr(wave, operands[RESULT].index)[lane] = read_scalar(wave, &operands[FIRST]);
    return WORKED;
}

static Progress swap_registers(Wave *wave, const Instruction *instruction) {
    u32 *one = vgpr(wave, instruction->operands[RESULT].index);
    u32 *other = vgpr(wave, instruction->operands[FIRST].index);
    FOR_EACH_LANE_IN(lane, active_lanes(wave)) {
        u32 kept = one[lane];
        one[lane] = other[lane];
        other[lane] = kept;
    }
    return WORKED;
}

#define ONE_SOURCE .types = {[RESULT] = TYPE_u32, [FIRST] = TYPE_u32}
#define TWO_SOURCES .types = {[RESULT] = TYPE_u32, [FIRST] = TYPE_u32, [SECOND] = TYPE_u32}

OPERATION(v_readfirstlane_b32, .run = read_first_lane, ONE_SOURCE);
OPERATION(v_readlane_b32, .run = read_lane, TWO_SOURCES);
OPERATION(v_writelane_b32, .run = write_lane, TWO_SOURCES);
OPERATION(v_swap_b32, .run = swap_registers, ONE_SOURCE);

// Shuffles use the LDS's wiring and none of its memory. An inactive lane gives 0.

static void copy_active_lanes(Wave *wave, u32 *to, const u32 *from) {
    FOR_EACH_LANE_IN(lane, active_lanes(wave)) { to[lane] = from[lane]; }
}

static int addressed_lane(Wave *wave, const Instruction *instruction, int lane) {
    u32 address = vgpr(wave, instruction->operands[FIRST].index)[lane] + instruction->offsets[0];
    return address / sizeof(u32) % LANES;
}

static Progress pull(Wave *wave, const Instruction *instruction) {
    u32 offered[LANES] = {0};
    copy_active_lanes(wave, offered, vgpr(wave, instruction->operands[SECOND].index));
    u32 *result = vgpr(wave, instruction->operands[RESULT].index);
    FOR_EACH_LANE_IN(lane, active_lanes(wave)) {
        result[lane] = offered[addressed_lane(wave, instruction, lane)];
    }
    return WORKED;
}

static Progress push(Wave *wave, const Instruction *instruction) {
    u32 received[LANES] = {0};
    const u32 *data = vgpr(wave, instruction->operands[SECOND].index);
    FOR_EACH_LANE_IN(lane, active_lanes(wave)) {
        received[addressed_lane(wave, instruction, lane)] = data[lane];
    }
    copy_active_lanes(wave, vgpr(wave, instruction->operands[RESULT].index), received);
    return WORKED;
}

enum { SWIZZLE_QUADS = 0x8000, SWIZZLE_ROTATE_OR_FFT = 0xc000 };

static int swizzled_lane(u32 pattern, int lane) {
    if (pattern >= SWIZZLE_QUADS)
        return lane - lane % 4 + bit_field(pattern, 2 * (lane % 4), 2);
    int kept = 32 | bit_field(pattern, 0, 5);
    int set = bit_field(pattern, 5, 5), flipped = bit_field(pattern, 10, 5);
    return ((lane & kept) | set) ^ flipped;
}

static Progress swizzle(Wave *wave, const Instruction *instruction) {
    u32 pattern = instruction->offsets[0];
    if (pattern >= SWIZZLE_ROTATE_OR_FFT)
        refuse_instruction(instruction, "that pattern is not implemented");
    u32 offered[LANES] = {0};
    copy_active_lanes(wave, offered, vgpr(wave, instruction->operands[FIRST].index));
    u32 *result = vgpr(wave, instruction->operands[RESULT].index);
    FOR_EACH_LANE_IN(lane, active_lanes(wave)) {
        result[lane] = offered[swizzled_lane(pattern, lane)];
    }
    return WORKED;
}

OPERATION(ds_bpermute_b32, .run = pull, .traits = TAKES_OFFSET, TWO_SOURCES);
OPERATION(ds_permute_b32, .run = push, .traits = TAKES_OFFSET, TWO_SOURCES);
OPERATION(ds_swizzle_b32, .run = swizzle, .traits = TAKES_OFFSET, ONE_SOURCE);
