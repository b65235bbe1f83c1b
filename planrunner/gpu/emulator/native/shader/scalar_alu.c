// Arithmetic that is done once for the whole wave.
#include "instruction.h"

// `value` is computed from the sources `a` and `b`. `new_scc` may also use it, as `result`.
#define SCALAR_WITH(name, its_traits, R, A, B, value, new_scc)                                     \
    static Progress name(Wave *wave, const Instruction *instruction) {                             \
        UNUSED A a = read_scalar(wave, &instruction->operands[FIRST]);                             \
        UNUSED B b = read_scalar(wave, &instruction->operands[SECOND]);                            \
        R result = (value);                                                                        \
        wave->scc = (new_scc);                                                                     \
        write_scalar(wave, &instruction->operands[RESULT], result);                                \
        return WORKED;                                                                             \
    }                                                                                              \
    OPERATION(name, .run = name, .traits = its_traits,                                             \
              .types = {[RESULT] = TYPE_##R, [FIRST] = TYPE_##A, [SECOND] = TYPE_##B})

#define SCALAR(name, ...) SCALAR_WITH(name, 0, __VA_ARGS__)
#define IN_PLACE(name, ...) SCALAR_WITH(name, READS_RESULT, __VA_ARGS__)
#define UNCHANGED wave->scc
#define NOT_ZERO result != 0

// Moves

SCALAR(s_mov_b32, u32, u32, none, a, UNCHANGED);
SCALAR(s_mov_b64, u64, u64, none, a, UNCHANGED);
SCALAR(s_movk_i32, i32, i16, none, a, UNCHANGED);
SCALAR(s_cselect_b32, u32, u32, u32, wave->scc ? a : b, UNCHANGED);
SCALAR(s_cselect_b64, u64, u64, u64, wave->scc ? a : b, UNCHANGED);
IN_PLACE(s_cmov_b32, u32, u32, u32, wave->scc ? a : b, UNCHANGED);
IN_PLACE(s_cmov_b64, u64, u64, u64, wave->scc ? a : b, UNCHANGED);
IN_PLACE(s_cmovk_i32, i32, i16, i32, wave->scc ? a : b, UNCHANGED);
SCALAR(s_sext_i32_i8, i32, u32, none, (i8)a, UNCHANGED);
SCALAR(s_sext_i32_i16, i32, u32, none, (i16)a, UNCHANGED);
SCALAR(s_pack_ll_b32_b16, u32, u32, u32, (a & 0xffff) | b << 16, UNCHANGED);
SCALAR(s_pack_lh_b32_b16, u32, u32, u32, (a & 0xffff) | (b & 0xffff0000), UNCHANGED);
SCALAR(s_pack_hh_b32_b16, u32, u32, u32, a >> 16 | (b & 0xffff0000), UNCHANGED);

// Arithmetic. SCC is the carry if it is unsigned, and the overflow if it is signed.

SCALAR(s_add_u32, u32, u32, u32, a + b, result < a);
SCALAR(s_sub_u32, u32, u32, u32, a - b, b > a);
SCALAR(s_addc_u32, u32, u32, u32, a + b + wave->scc, (u64)a + b + wave->scc > UINT32_MAX);
SCALAR(s_subb_u32, u32, u32, u32, a - b - wave->scc, (u64)b + wave->scc > a);
SCALAR(s_add_i32, i32, i32, i32, (i64)a + b, result != (i64)a + b);
SCALAR(s_sub_i32, i32, i32, i32, (i64)a - b, result != (i64)a - b);
IN_PLACE(s_addk_i32, i32, i16, i32, (i64)a + b, result != (i64)a + b);
SCALAR(s_lshl1_add_u32, u32, u32, u32, (a << 1) + b, ((u64)a << 1) + b > UINT32_MAX);
SCALAR(s_lshl2_add_u32, u32, u32, u32, (a << 2) + b, ((u64)a << 2) + b > UINT32_MAX);
SCALAR(s_lshl3_add_u32, u32, u32, u32, (a << 3) + b, ((u64)a << 3) + b > UINT32_MAX);
SCALAR(s_lshl4_add_u32, u32, u32, u32, (a << 4) + b, ((u64)a << 4) + b > UINT32_MAX);
SCALAR(s_mul_i32, u32, u32, u32, (a * b), UNCHANGED);
IN_PLACE(s_mulk_i32, u32, i16, u32, (a * b), UNCHANGED);
SCALAR(s_mul_hi_u32, u32, u32, u32, ((u64)a * b) >> 32, UNCHANGED);
SCALAR(s_mul_hi_i32, i32, i32, i32, ((i64)a * b) >> 32, UNCHANGED);
SCALAR(s_abs_i32, u32, i32, none, a < 0 ? -(i64)a : a, NOT_ZERO);
SCALAR(s_absdiff_i32, u32, u32, u32, (i32)(a - b) < 0 ? b - a : a - b, NOT_ZERO);
SCALAR(s_min_u32, u32, u32, u32, MIN(a, b), a < b);
SCALAR(s_min_i32, i32, i32, i32, MIN(a, b), a < b);
SCALAR(s_max_u32, u32, u32, u32, MAX(a, b), a > b);
SCALAR(s_max_i32, i32, i32, i32, MAX(a, b), a > b);

// Logic. Each also has a form that saves EXEC, and then combines its source with it.

#define SAVE_EXEC(name, value)                                                                     \
    static Progress name(Wave *wave, const Instruction *instruction) {                             \
        u64 a = read_scalar(wave, &instruction->operands[FIRST]), b = active_lanes(wave);          \
        write_scalar(wave, &instruction->operands[RESULT], b);                                     \
        set_sgpr_pair(wave, EXEC, value);                                                          \
        wave->scc = active_lanes(wave) != 0;                                                       \
        return WORKED;                                                                             \
    }                                                                                              \
    OPERATION(name, .run = name, .types = {[RESULT] = TYPE_u64, [FIRST] = TYPE_u64})

#define LOGIC(name, value)                                                                         \
    SCALAR(s_##name##_b32, u32, u32, u32, value, NOT_ZERO);                                        \
    SCALAR(s_##name##_b64, u64, u64, u64, value, NOT_ZERO);                                        \
    SAVE_EXEC(s_##name##_saveexec_b64, value)

LOGIC(and, (a & b));
LOGIC(or, a | b);
LOGIC(xor, a ^ b);
LOGIC(andn2, (a & ~b));
LOGIC(orn2, a | ~b);
LOGIC(nand, ~a | ~b);
LOGIC(nor, ~(a | b));
LOGIC(xnor, ~(a ^ b));
SAVE_EXEC(s_andn1_saveexec_b64, (~a & b));
SAVE_EXEC(s_orn1_saveexec_b64, ~a | b);
SCALAR(s_not_b32, u32, u32, none, ~a, NOT_ZERO);
SCALAR(s_not_b64, u64, u64, none, ~a, NOT_ZERO);

// Shifts and bit fields

SCALAR(s_lshl_b32, u32, u32, u32, a << b % 32, NOT_ZERO);
SCALAR(s_lshl_b64, u64, u64, u32, a << b % 64, NOT_ZERO);
SCALAR(s_lshr_b32, u32, u32, u32, a >> b % 32, NOT_ZERO);
SCALAR(s_lshr_b64, u64, u64, u32, a >> b % 64, NOT_ZERO);
SCALAR(s_ashr_i32, i32, i32, u32, a >> b % 32, NOT_ZERO);
SCALAR(s_ashr_i64, i64, i64, u32, a >> b % 64, NOT_ZERO);
SCALAR(s_bfm_b32, u32, u32, u32, low_bits(a % 32) << b % 32, UNCHANGED);
SCALAR(s_bfm_b64, u64, u32, u32, low_bits(a % 64) << b % 64, UNCHANGED);
SCALAR(s_bfe_u32, u32, u32, u32, bit_field(a, b % 32, bit_field(b, 16, 7)), NOT_ZERO);
SCALAR(s_bfe_u64, u64, u64, u32, bit_field(a, b % 64, bit_field(b, 16, 7)), NOT_ZERO);
SCALAR(s_bfe_i32, i32, i32, u32, signed_bit_field(a, b % 32, bit_field(b, 16, 7)), NOT_ZERO);
SCALAR(s_bfe_i64, i64, i64, u32, signed_bit_field(a, b % 64, bit_field(b, 16, 7)), NOT_ZERO);
IN_PLACE(s_bitset0_b32, u32, u32, u32, (b & ~(UINT32_C(1) << a % 32)), UNCHANGED);
IN_PLACE(s_bitset0_b64, u64, u32, u64, (b & ~(UINT64_C(1) << a % 64)), UNCHANGED);
IN_PLACE(s_bitset1_b32, u32, u32, u32, b | UINT32_C(1) << a % 32, UNCHANGED);
IN_PLACE(s_bitset1_b64, u64, u32, u64, b | UINT64_C(1) << a % 64, UNCHANGED);
SCALAR(s_brev_b32, u32, u32, none, reversed_bits(a, 32), UNCHANGED);
SCALAR(s_brev_b64, u64, u64, none, reversed_bits(a, 64), UNCHANGED);

// Counting and finding bits

SCALAR(s_bcnt0_i32_b32, i32, u32, none, __builtin_popcount(~a), NOT_ZERO);
SCALAR(s_bcnt0_i32_b64, i32, u64, none, __builtin_popcountll(~a), NOT_ZERO);
SCALAR(s_bcnt1_i32_b32, i32, u32, none, __builtin_popcount(a), NOT_ZERO);
SCALAR(s_bcnt1_i32_b64, i32, u64, none, __builtin_popcountll(a), NOT_ZERO);
SCALAR(s_ff0_i32_b32, i32, u32, none, zeros_below(~a), UNCHANGED);
SCALAR(s_ff0_i32_b64, i32, u64, none, zeros_below(~a), UNCHANGED);
SCALAR(s_ff1_i32_b32, i32, u32, none, zeros_below(a), UNCHANGED);
SCALAR(s_ff1_i32_b64, i32, u64, none, zeros_below(a), UNCHANGED);
SCALAR(s_flbit_i32_b32, i32, u32, none, zeros_above(a, 32), UNCHANGED);
SCALAR(s_flbit_i32_b64, i32, u64, none, zeros_above(a, 64), UNCHANGED);
SCALAR(s_flbit_i32, i32, i32, none, zeros_above(a < 0 ? ~a : a, 32), UNCHANGED);
SCALAR(s_flbit_i32_i64, i32, i64, none, zeros_above(a < 0 ? ~a : a, 64), UNCHANGED);
