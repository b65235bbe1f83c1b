#include "indexing.h"

// While a wave is indexing, M0 holds the index, and says which operands it is added to.
enum {
    INDEX = 0xff,
    INDEXES_FIRST = 1 << 12,
    INDEXES_RESULT = 8 << 12,
    INDEXED_OPERANDS = 15 << 12
};

static Progress start_indexing(Wave *wave, const Instruction *instruction) {
    u32 index = read_scalar(wave, &instruction->operands[FIRST]) & INDEX;
    u32 operands = read_scalar(wave, &instruction->operands[SECOND]) << 12 & INDEXED_OPERANDS;
    wave->sgprs[M0] = (wave->sgprs[M0] & ~(INDEX | INDEXED_OPERANDS)) | index | operands;
    wave->is_indexing = true;
    return WORKED;
}

static Progress stop_indexing(Wave *wave, UNUSED const Instruction *instruction) {
    wave->is_indexing = false;
    return WORKED;
}

OPERATION(s_set_gpr_idx_on, .run = start_indexing,
          .types = {[FIRST] = TYPE_u32, [SECOND] = TYPE_u32});
OPERATION(s_set_gpr_idx_off, .run = stop_indexing);

Progress run_indexed(Wave *wave, const Instruction *instruction) {
    const Operation *operation = instruction->operation;
    if (operation->name[0] != 'v')
        return operation->run(wave, instruction);
    if (strcmp(operation->name, "v_mov_b32"))
        refuse_instruction(instruction, "only moves can have indexed registers");

    Instruction move = *instruction;
    u32 m0 = wave->sgprs[M0];
    if (m0 & INDEXES_FIRST && move.operands[FIRST].kind == VGPR)
        move.operands[FIRST].index += m0 & INDEX;
    if (m0 & INDEXES_RESULT)
        move.operands[RESULT].index += m0 & INDEX;
    return operation->run(wave, &move);
}

// A scalar move of which one side is M0 registers further on. Past the last, it reads the first
// register, or writes nothing.

static bool add_index(const Wave *wave, Operand *operand) {
    u64 index = (u64)operand->index + wave->sgprs[M0];
    bool exists = index + operand->words <= FLAT_SCRATCH;
    operand->index = exists ? index : 0;
    return exists;
}

static Progress move_from_indexed(Wave *wave, const Instruction *instruction) {
    Operand source = instruction->operands[FIRST];
    add_index(wave, &source);
    write_scalar(wave, &instruction->operands[RESULT], read_scalar(wave, &source));
    return WORKED;
}

static Progress move_to_indexed(Wave *wave, const Instruction *instruction) {
    Operand result = instruction->operands[RESULT];
    if (add_index(wave, &result))
        write_scalar(wave, &result, read_scalar(wave, &instruction->operands[FIRST]));
    return WORKED;
}

#define MOVE(name, function, T)                                                                    \
    OPERATION(name, .run = function, .types = {[RESULT] = TYPE_##T, [FIRST] = TYPE_##T})

MOVE(s_movrels_b32, move_from_indexed, u32);
MOVE(s_movrels_b64, move_from_indexed, u64);
MOVE(s_movreld_b32, move_to_indexed, u32);
MOVE(s_movreld_b64, move_to_indexed, u64);
