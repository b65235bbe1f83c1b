// Compares. A scalar one sets SCC, and a vector one sets a bit for each active lane.
#include "vector.h"

// A condition is the set of outcomes for which it holds.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8, NEVER = 16 };

#define OUTCOME(a, b) (a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED)

// Scalar

#define SCALAR_COMPARE(name, A, B, holds)                                                          \
    static Progress name(Wave *wave, const Instruction *instruction) {                             \
        A a = read_scalar(wave, &instruction->operands[FIRST]);                                    \
        B b = read_scalar(wave, &instruction->operands[SECOND]);                                   \
        wave->scc = (holds);                                                                       \
        return WORKED;                                                                             \
    }                                                                                              \
    OPERATION(name, .run = name, .types = {[FIRST] = TYPE_##A, [SECOND] = TYPE_##B})

#define SCALAR_COMPARES(name, holds)                                                               \
    SCALAR_COMPARE(s_cmp_##name##_i32, i32, i32, holds);                                           \
    SCALAR_COMPARE(s_cmp_##name##_u32, u32, u32, holds);                                           \
    SCALAR_COMPARE(s_cmpk_##name##_i32, i32, i16, holds);                                          \
    SCALAR_COMPARE(s_cmpk_##name##_u32, u32, u16, holds)

SCALAR_COMPARES(eq, a == b);
SCALAR_COMPARES(lg, a != b);
SCALAR_COMPARES(lt, a < b);
SCALAR_COMPARES(le, a <= b);
SCALAR_COMPARES(gt, a > b);
SCALAR_COMPARES(ge, a >= b);
SCALAR_COMPARE(s_cmp_eq_u64, u64, u64, a == b);
SCALAR_COMPARE(s_cmp_lg_u64, u64, u64, a != b);
SCALAR_COMPARE(s_bitcmp0_b32, u32, u32, !bit_field(a, b % 32, 1));
SCALAR_COMPARE(s_bitcmp0_b64, u64, u32, !bit_field(a, b % 64, 1));
SCALAR_COMPARE(s_bitcmp1_b32, u32, u32, bit_field(a, b % 32, 1));
SCALAR_COMPARE(s_bitcmp1_b64, u64, u32, bit_field(a, b % 64, 1));

// Vector. One loop serves all the conditions of a type: it gets the condition as its third source.

#define COMPARE_LOOP(T)                                                                            \
    static void compare_##T(Results *restrict results, const u32 *const sources[SOURCES]) {        \
        const u32 *as = sources[0], *bs = sources[1], condition = *sources[2];                     \
        FOR_EACH_LANE(lane) {                                                                      \
            T a = read_##T(as, lane), b = read_##T(bs, lane);                                      \
            results->flags[lane] = (OUTCOME(a, b) & condition) != 0;                               \
        }                                                                                          \
    }

#define VECTOR_COMPARE(name, function, A, B, outcomes)                                             \
    OPERATION(v_cmp_##name, .run = run_vector, .compute = function, .condition = outcomes,         \
              .traits = TAKES_ALU_MODIFIERS,                                                       \
              .types = {[FLAG] = TYPE_mask, [FIRST] = TYPE_##A, [SECOND] = TYPE_##B});             \
    OPERATION(v_cmpx_##name, .run = run_vector, .compute = function, .condition = outcomes,        \
              .traits = TAKES_ALU_MODIFIERS | WRITES_EXEC,                                         \
              .types = {[FLAG] = TYPE_mask, [FIRST] = TYPE_##A, [SECOND] = TYPE_##B})

#define CONDITION(name, T, outcomes) VECTOR_COMPARE(name##_##T, compare_##T, T, T, outcomes)

#define ORDERED_COMPARES(T)                                                                        \
    COMPARE_LOOP(T)                                                                                \
    CONDITION(f, T, NEVER);                                                                        \
    CONDITION(lt, T, LESS);                                                                        \
    CONDITION(eq, T, EQUAL);                                                                       \
    CONDITION(le, T, LESS | EQUAL);                                                                \
    CONDITION(gt, T, GREATER);                                                                     \
    CONDITION(ge, T, GREATER | EQUAL)

#define INTEGER_COMPARES(T)                                                                        \
    ORDERED_COMPARES(T);                                                                           \
    CONDITION(ne, T, LESS | GREATER);                                                              \
    CONDITION(t, T, LESS | EQUAL | GREATER)

#define FLOAT_COMPARES(T)                                                                          \
    ORDERED_COMPARES(T);                                                                           \
    CONDITION(lg, T, LESS | GREATER);                                                              \
    CONDITION(o, T, LESS | EQUAL | GREATER);                                                       \
    CONDITION(u, T, UNORDERED);                                                                    \
    CONDITION(nge, T, UNORDERED | LESS);                                                           \
    CONDITION(nlg, T, UNORDERED | EQUAL);                                                          \
    CONDITION(ngt, T, UNORDERED | LESS | EQUAL);                                                   \
    CONDITION(nle, T, UNORDERED | GREATER);                                                        \
    CONDITION(neq, T, UNORDERED | LESS | GREATER);                                                 \
    CONDITION(nlt, T, UNORDERED | GREATER | EQUAL);                                                \
    CONDITION(tru, T, UNORDERED | LESS | EQUAL | GREATER)

INTEGER_COMPARES(u16);
INTEGER_COMPARES(i16);
INTEGER_COMPARES(u32);
INTEGER_COMPARES(i32);
INTEGER_COMPARES(u64);
INTEGER_COMPARES(i64);
FLOAT_COMPARES(f16);
FLOAT_COMPARES(f32);
FLOAT_COMPARES(f64);

// Classes. The second source has a bit for each: the two kinds of NaN, and then from -inf to +inf.

enum { SIGNALLING_NAN, QUIET_NAN, NEGATIVE_ZERO = 5, POSITIVE_ZERO };
enum { ZERO, DENORMAL, NORMAL, INFINITE };

static int class_of(u64 bits, int exponent_bits, int fraction_bits) {
    u64 fraction = bit_field(bits, 0, fraction_bits);
    u64 exponent = bit_field(bits, fraction_bits, exponent_bits);
    bool is_largest = exponent == low_bits(exponent_bits);
    if (is_largest && fraction)
        return fraction >> (fraction_bits - 1) ? QUIET_NAN : SIGNALLING_NAN;
    int size = is_largest ? INFINITE : exponent ? NORMAL : fraction ? DENORMAL : ZERO;
    return bits >> (exponent_bits + fraction_bits) ? NEGATIVE_ZERO - size : POSITIVE_ZERO + size;
}

#define CLASS_COMPARE(name, A, exponent_bits, fraction_bits)                                       \
    COMPUTE(name, A, u32, none, none,                                                              \
            results->flags[lane] = bit_field(b, class_of(a, exponent_bits, fraction_bits), 1))     \
    VECTOR_COMPARE(name, name, A, u32, 0)

CLASS_COMPARE(class_f16, b16, 5, 10);
CLASS_COMPARE(class_f32, b32, 8, 23);
CLASS_COMPARE(class_f64, b64, 11, 52);
