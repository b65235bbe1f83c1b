// Atomics. They are the CPU's own, because CPU threads may be using the same memory.
#include "addresses.h"
#include "float_modes.h"
#include "settings.h"
#include "vector.h"

// Replaces the value at a place, and gives the old one.
#define UPDATE(T)                                                                                  \
    static T update_##T(T *place, Combine *combine, T data, T other) {                             \
        T old = __atomic_load_n(place, __ATOMIC_RELAXED);                                          \
        while (!__atomic_compare_exchange_n(place, &old, combine(old, data, other), true,          \
                                            __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {                 \
        }                                                                                          \
        return old;                                                                                \
    }

UPDATE(u32)
UPDATE(u64)

static Progress run_combining(Wave *wave, const Instruction *instruction, Combine *combine) {
    const Operand *operands = instruction->operands;
    const int bytes = instruction->operation->bytes, words = bytes / sizeof(u32);
    u8 *places[LANES];
    if (!locate(wave, instruction, instruction->offsets[0], WRITE, places))
        return FAULTED;

    // A second value is another operand in LDS. Elsewhere it is the upper half of the data.
    const u32 *data = vgpr(wave, operands[DATA].index), *other = data;
    if (operands[DATA].words > words)
        other = data + words * LANES;
    else if (operands[SECOND_DATA].kind == VGPR)
        other = vgpr(wave, operands[SECOND_DATA].index);

    FOR_EACH_LANE_IN(lane, active_lanes(wave)) {
        void *place = places[lane];
        u64 old = 0;
        if ((uintptr_t)place % bytes)
            refuse_instruction(instruction, "its address is not aligned");
        if (place && words == 1)
            old = update_u32(place, combine, data[lane], other[lane]);
        else if (place)
            old = update_u64(place, combine, read_wide(data, lane), read_wide(other, lane));
        for (int word = 0; word < operands[RESULT].words; word++)
            vgpr(wave, operands[RESULT].index + word)[lane] = old >> 32 * word;
    }
    return WORKED;
}

static Progress run_atomic(Wave *wave, const Instruction *instruction) {
    return run_combining(wave, instruction, instruction->operation->combine);
}

#define ATOMIC(name, runner, its_space, size, function, its_traits, ...)                           \
    OPERATION(name, .run = runner, .space = its_space, .bytes = size, .combine = function,         \
              .traits = TAKES_OFFSET | TAKES_CACHE_HINTS | its_traits, .types = {__VA_ARGS__})

#define IN_MEMORY(name, runner, size, function)                                                    \
    ATOMIC(global_atomic_##name, runner, GLOBAL, size, function, RESULT_IS_OPTIONAL, HAS(RESULT),  \
           HAS(ADDRESS), HAS(DATA), HAS(BASE));                                                    \
    ATOMIC(flat_atomic_##name, runner, FLAT, size, function, RESULT_IS_OPTIONAL, HAS(RESULT),      \
           HAS(ADDRESS), HAS(DATA))

// What follows `function` is the operands after the address.
#define IN_LDS(name, type, runner, size, function, ...)                                            \
    ATOMIC(ds_##name##_##type, runner, LDS, size, function, 0, HAS(ADDRESS), __VA_ARGS__);         \
    ATOMIC(ds_##name##_rtn_##type, runner, LDS, size, function, 0, HAS(RESULT), HAS(ADDRESS),      \
           __VA_ARGS__)

// Integers. `value` is computed from `old`, `data` and `other`, which have the type T.

#define COMBINE(function, T, value)                                                                \
    static u64 function(u64 old_bits, u64 data_bits, u64 other_bits) {                             \
        UNUSED T old = old_bits, data = data_bits, other = other_bits;                             \
        return value;                                                                              \
    }

// `sign` is u or i, and `lds_type` is the letter that the LDS's mnemonics have in its place.
#define INTEGER(name, lds_name, sign, lds_type, value)                                             \
    COMBINE(name##_32, sign##32, value)                                                            \
    COMBINE(name##_64, sign##64, value)                                                            \
    IN_MEMORY(name, run_atomic, 4, name##_32);                                                     \
    IN_MEMORY(name##_x2, run_atomic, 8, name##_64);                                                \
    IN_LDS(lds_name, lds_type##32, run_atomic, 4, name##_32, HAS(DATA));                           \
    IN_LDS(lds_name, lds_type##64, run_atomic, 8, name##_64, HAS(DATA))

INTEGER(swap, wrxchg, u, b, data);
INTEGER(add, add, u, u, old + data);
INTEGER(sub, sub, u, u, old - data);
INTEGER(smin, min, i, i, MIN(old, data));
INTEGER(smax, max, i, i, MAX(old, data));
INTEGER(umin, min, u, u, MIN(old, data));
INTEGER(umax, max, u, u, MAX(old, data));
INTEGER(and, and, u, b, (old & data));
INTEGER(or, or, u, b, old | data);
INTEGER(xor, xor, u, b, old ^ data);
INTEGER(inc, inc, u, u, old >= data ? 0 : old + 1);
INTEGER(dec, dec, u, u, old == 0 || old > data ? data : old - 1);

// Compare and swap. LDS takes the two values in the opposite order.

COMBINE(swap_if_other, u64, old == other ? data : old)
COMBINE(swap_if_data, u64, old == data ? other : old)

IN_MEMORY(cmpswap, run_atomic, 4, swap_if_other);
IN_MEMORY(cmpswap_x2, run_atomic, 8, swap_if_other);
IN_LDS(cmpst, b32, run_atomic, 4, swap_if_data, HAS(DATA), HAS(SECOND_DATA));
IN_LDS(cmpst, b64, run_atomic, 8, swap_if_data, HAS(DATA), HAS(SECOND_DATA));

// Floats

static u32 sum_of_halves(u16 a, u16 b) { return bits_of_f16(f16_of_bits(a) + f16_of_bits(b)); }

COMBINE(add_f16x2, u32, sum_of_halves(old, data) | sum_of_halves(old >> 16, data >> 16) << 16)
COMBINE(add_f32, u32, bits_of_f32(f32_of_bits(old) + f32_of_bits(data)))
COMBINE(add_f32_flushing, u32,
        bits_of_f32(flushed(flushed(f32_of_bits(old)) + flushed(f32_of_bits(data)))))
COMBINE(add_f64, u64, bits_of_f64(f64_of_bits(old) + f64_of_bits(data)))
COMBINE(min_f32, u32, bits_of_f32(least_f32(f32_of_bits(old), f32_of_bits(data))))
COMBINE(max_f32, u32, bits_of_f32(greatest_f32(f32_of_bits(old), f32_of_bits(data))))
COMBINE(min_f64, u64, bits_of_f64(least_f64(f64_of_bits(old), f64_of_bits(data))))
COMBINE(max_f64, u64, bits_of_f64(greatest_f64(f64_of_bits(old), f64_of_bits(data))))

// In LDS the wave's mode decides about denormals. In memory, gfx90a flushes them and gfx942 does
// not.
static Progress run_add_f32(Wave *wave, const Instruction *instruction) {
    bool flushing = instruction->operation->space == LDS
                        ? flushes(wave, TYPE_f32, MODE_F32_DENORMAL_RESULTS)
                        : !strcmp(settings()->architecture, "gfx90a");
    return run_combining(wave, instruction, flushing ? add_f32_flushing : add_f32);
}

IN_MEMORY(pk_add_f16, run_atomic, 4, add_f16x2);
IN_MEMORY(add_f32, run_add_f32, 4, NULL);
IN_MEMORY(add_f64, run_atomic, 8, add_f64);
IN_MEMORY(min_f64, run_atomic, 8, min_f64);
IN_MEMORY(max_f64, run_atomic, 8, max_f64);
IN_LDS(pk_add, f16, run_atomic, 4, add_f16x2, HAS(DATA));
IN_LDS(add, f32, run_add_f32, 4, NULL, HAS(DATA));
IN_LDS(add, f64, run_atomic, 8, add_f64, HAS(DATA));
IN_LDS(min, f32, run_atomic, 4, min_f32, HAS(DATA));
IN_LDS(max, f32, run_atomic, 4, max_f32, HAS(DATA));
IN_LDS(min, f64, run_atomic, 8, min_f64, HAS(DATA));
IN_LDS(max, f64, run_atomic, 8, max_f64, HAS(DATA));
