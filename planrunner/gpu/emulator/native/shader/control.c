// Branches, calls, waits, clocks and the hardware's own registers.
#include "clock.h"
#include "instruction.h"

#define FROM_ENCODING(name, function) OPERATION(name, .run = function, .traits = READS_ENCODING)

// Branches and calls. By the time that an instruction runs, the PC is that of the next one.

static i64 branch_distance(const Instruction *instruction) {
    return (i16)instruction->encoding * (i64)sizeof(u32);
}

#define BRANCH(name, is_taken)                                                                     \
    static Progress name(Wave *wave, const Instruction *instruction) {                             \
        if (is_taken)                                                                              \
            wave->pc += branch_distance(instruction);                                              \
        return WORKED;                                                                             \
    }                                                                                              \
    FROM_ENCODING(name, name)

BRANCH(s_branch, true);
BRANCH(s_cbranch_scc0, !wave->scc);
BRANCH(s_cbranch_scc1, wave->scc);
BRANCH(s_cbranch_vccz, !sgpr_pair(wave, VCC));
BRANCH(s_cbranch_vccnz, sgpr_pair(wave, VCC));
BRANCH(s_cbranch_execz, !active_lanes(wave));
BRANCH(s_cbranch_execnz, active_lanes(wave));

static Progress get_pc(Wave *wave, const Instruction *instruction) {
    write_scalar(wave, &instruction->operands[RESULT], wave->pc);
    return WORKED;
}

static Progress jump(Wave *wave, const Instruction *instruction) {
    wave->pc = read_scalar(wave, &instruction->operands[FIRST]);
    return WORKED;
}

static Progress call(Wave *wave, const Instruction *instruction) {
    u64 next = wave->pc;
    jump(wave, instruction);
    write_scalar(wave, &instruction->operands[RESULT], next);
    return WORKED;
}

OPERATION(s_getpc_b64, .run = get_pc, .types = {[RESULT] = TYPE_u64});
OPERATION(s_setpc_b64, .run = jump, .types = {[FIRST] = TYPE_u64});
OPERATION(s_swappc_b64, .run = call, .types = {[RESULT] = TYPE_u64, [FIRST] = TYPE_u64});

// Ending and waiting

static Progress end_wave(Wave *wave, UNUSED const Instruction *instruction) {
    wave->state = ENDED;
    return FINISHED;
}

static Progress reach_barrier(Wave *wave, UNUSED const Instruction *instruction) {
    wave->state = AT_BARRIER;
    return BLOCKED;
}

static Progress give_way(UNUSED Wave *wave, UNUSED const Instruction *instruction) {
    return BLOCKED;
}

// A kernel that reads a clock is most likely waiting for time to pass.
static Progress read_clock(Wave *wave, const Instruction *instruction) {
    write_scalar(wave, &instruction->operands[RESULT], gpu_ticks());
    return BLOCKED;
}

FROM_ENCODING(s_endpgm, end_wave);
FROM_ENCODING(s_barrier, reach_barrier);
FROM_ENCODING(s_sleep, give_way);
OPERATION(s_memtime, .run = read_clock, .types = {[RESULT] = TYPE_u64});
OPERATION(s_memrealtime, .run = read_clock, .types = {[RESULT] = TYPE_u64});

// Each instruction is complete before the next starts, and there are no caches.

static Progress do_nothing(UNUSED Wave *wave, UNUSED const Instruction *instruction) {
    return WORKED;
}

static Progress order_memory(UNUSED Wave *wave, UNUSED const Instruction *instruction) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return WORKED;
}

FROM_ENCODING(s_nop, do_nothing);
FROM_ENCODING(v_nop, do_nothing);
FROM_ENCODING(ds_nop, do_nothing);
FROM_ENCODING(s_waitcnt, do_nothing);
FROM_ENCODING(s_setprio, do_nothing);
FROM_ENCODING(s_wakeup, do_nothing);
FROM_ENCODING(s_icache_inv, do_nothing);
FROM_ENCODING(s_dcache_inv, order_memory);
FROM_ENCODING(s_dcache_inv_vol, order_memory);
FROM_ENCODING(s_dcache_wb, order_memory);
FROM_ENCODING(s_dcache_wb_vol, order_memory);
FROM_ENCODING(buffer_inv, order_memory);
FROM_ENCODING(buffer_invl2, order_memory);
FROM_ENCODING(buffer_wbl2, order_memory);
FROM_ENCODING(buffer_wbinvl1, order_memory);
FROM_ENCODING(buffer_wbinvl1_vol, order_memory);

// These need the driver's interrupts and the runtime's trap handler.

static Progress trap(UNUSED Wave *wave, const Instruction *instruction) {
    refuse_instruction(instruction, "the kernel aborted, and traps are not emulated");
}

static Progress interrupt_host(UNUSED Wave *wave, const Instruction *instruction) {
    refuse_instruction(instruction, "the kernel calls the host, as printf, assert and malloc do");
}

FROM_ENCODING(s_trap, trap);
FROM_ENCODING(s_sendmsg, interrupt_host);

// Hardware registers. The encoding names a bit field of one, and a scalar register.

enum { REGISTER_MODE = 1, REGISTER_HW_ID = 4, REGISTER_SH_MEM_BASES = 15, REGISTER_XCC_ID = 20 };

typedef struct {
    unsigned id, first, count, sgpr;
} HardwareField;

static HardwareField hardware_field(const Instruction *instruction) {
    return (HardwareField){
        .id = bit_field(instruction->encoding, 0, 6),
        .first = bit_field(instruction->encoding, 6, 5),
        .count = bit_field(instruction->encoding, 11, 5) + 1,
        .sgpr = bit_field(instruction->encoding, 16, 7),
    };
}

static u32 hardware_register(const Wave *wave, const Instruction *instruction) {
    switch (hardware_field(instruction).id) {
    case REGISTER_MODE:
        return wave->mode;
    case REGISTER_SH_MEM_BASES:
        return LDS_APERTURE >> 48 << 16 | SCRATCH_APERTURE >> 48;
    case REGISTER_HW_ID: // Every wave runs on the first compute unit.
    case REGISTER_XCC_ID:
        return 0;
    default:
        refuse_instruction(instruction, "that register is not emulated");
    }
}

static Progress get_register(Wave *wave, const Instruction *instruction) {
    HardwareField field = hardware_field(instruction);
    wave->sgprs[field.sgpr] =
        bit_field(hardware_register(wave, instruction), field.first, field.count);
    return WORKED;
}

// A mode that is not implemented is refused by the first instruction that depends on it.
static Progress set_register(Wave *wave, const Instruction *instruction) {
    HardwareField field = hardware_field(instruction);
    u32 changed = low_bits(field.count) << field.first;
    if (field.id != REGISTER_MODE || changed & ~(low_bits(10) | MODE_F16_SATURATES))
        refuse_instruction(instruction, "only the floating-point mode can be set");
    bool has_literal = instruction->size == sizeof(u64);
    u32 value = has_literal ? instruction->encoding >> 32 : wave->sgprs[field.sgpr];
    wave->mode = (wave->mode & ~changed) | (value << field.first & changed);
    return WORKED;
}

FROM_ENCODING(s_getreg_b32, get_register);
FROM_ENCODING(s_setreg_b32, set_register);
FROM_ENCODING(s_setreg_imm32_b32, set_register);
