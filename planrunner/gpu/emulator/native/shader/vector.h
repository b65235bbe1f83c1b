// How to define an operation that each lane computes for itself.
//
// A definition gives the types of the result and of the sources, and an expression of the sources
// `a`, `b` and `c`. It becomes a plain loop over all lanes, which the C compiler can vectorise.
// vector.c does the rest: modifiers, modes, and leaving inactive lanes alone.
#pragma once

#include "instruction.h"

Run run_vector, run_packed;

// A 64-bit value is in two registers, so its high word is LANES words after its low one.
static inline u64 read_wide(const u32 *words, int lane) {
    return words[lane] | (u64)words[LANES + lane] << 32;
}

static inline void write_wide(u32 *words, int lane, u64 value) {
    words[lane] = value;
    words[LANES + lane] = value >> 32;
}

#define NARROW_TYPE(T, from_bits, to_bits)                                                         \
    static inline T read_##T(const u32 *words, int lane) { return from_bits(words[lane]); }        \
    static inline void write_##T(u32 *words, int lane, T value) { words[lane] = to_bits(value); }

#define WIDE_TYPE(T, from_bits, to_bits)                                                           \
    static inline T read_##T(const u32 *words, int lane) {                                         \
        return from_bits(read_wide(words, lane));                                                  \
    }                                                                                              \
    static inline void write_##T(u32 *words, int lane, T value) {                                  \
        write_wide(words, lane, to_bits(value));                                                   \
    }

NARROW_TYPE(u16, (u16), (u16))
NARROW_TYPE(i16, (i16), (u16))
NARROW_TYPE(b16, (u16), (u16))
NARROW_TYPE(f16, f16_of_bits, bits_of_f16)
NARROW_TYPE(u32, (u32), (u32))
NARROW_TYPE(i32, (i32), (u32))
NARROW_TYPE(b32, (u32), (u32))
NARROW_TYPE(f32, f32_of_bits, bits_of_f32)
NARROW_TYPE(f16x2, (u32), (u32))
NARROW_TYPE(mask, (u32), (u32))
WIDE_TYPE(u64, (u64), (u64))
WIDE_TYPE(i64, (i64), (u64))
WIDE_TYPE(b64, (u64), (u64))
WIDE_TYPE(f64, f64_of_bits, bits_of_f64)

static inline none read_none(UNUSED const u32 *words, UNUSED int lane) { return 0; }

#define COMPUTE(function, A, B, C, D, statements)                                                  \
    static void function(Results *restrict results, const u32 *const sources[SOURCES]) {           \
        const u32 *as = sources[0], *bs = sources[1], *cs = sources[2], *ds = sources[3];          \
        FOR_EACH_LANE(lane) {                                                                      \
            UNUSED A a = read_##A(as, lane);                                                       \
            UNUSED B b = read_##B(bs, lane);                                                       \
            UNUSED C c = read_##C(cs, lane);                                                       \
            UNUSED D d = read_##D(ds, lane);                                                       \
            statements;                                                                            \
        }                                                                                          \
    }

#define VECTOR_OPERATION(name, function, its_traits, R, F, A, B, C, D)                             \
    OPERATION(name, .run = (its_traits) & PACKED ? run_packed : run_vector, .compute = function,   \
              .traits = TAKES_ALU_MODIFIERS | (its_traits),                                        \
              .types = {TYPE_##R, TYPE_##F, TYPE_##A, TYPE_##B, TYPE_##C, TYPE_##D})

#define VECTOR(name, its_traits, R, A, B, C, value)                                                \
    COMPUTE(name, A, B, C, none, write_##R(results->words, lane, value))                           \
    VECTOR_OPERATION(name, name, its_traits, R, none, A, B, C, none)

#define UNARY(name, R, A, value) VECTOR(name, 0, R, A, none, none, value)
#define BINARY(name, R, A, B, value) VECTOR(name, 0, R, A, B, none, value)
#define TERNARY(name, R, A, B, C, value) VECTOR(name, 0, R, A, B, C, value)

// An operation that also gives each lane a flag, such as a carry. `flag` may use `result`.
#define FLAGGED(name, R, A, B, C, value, flag)                                                     \
    COMPUTE(name, A, B, C, none, R result = (value); write_##R(results->words, lane, result);      \
            results->flags[lane] = (flag))                                                         \
    VECTOR_OPERATION(name, name, 0, R, mask, A, B, C, none)

// Another mnemonic for what `original` computes.
#define VARIANT(name, original, its_traits, R, A, B, C)                                            \
    VECTOR_OPERATION(name, original, its_traits, R, none, A, B, C, none)
