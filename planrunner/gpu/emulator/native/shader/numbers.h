// The kinds of number that instructions work on, named as in their mnemonics.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;

// A half is worked on as a double, which is wide enough that rounding twice does no harm.
typedef double f16;
typedef float f32;
typedef double f64;

// The bits of a float. They take `neg` and `abs`, but are never flushed or made quiet.
typedef u16 b16;
typedef u32 b32;
typedef u64 b64;

typedef u32 f16x2;
typedef u32 mask; // A lane's bit in a pair of scalar registers.
typedef int none; // An operand that the instruction does not have.

typedef enum {
    TYPE_none,
    TYPE_u16,
    TYPE_i16,
    TYPE_b16,
    TYPE_f16,
    TYPE_u32,
    TYPE_i32,
    TYPE_b32,
    TYPE_f32,
    TYPE_f16x2,
    TYPE_mask,
    TYPE_u64,
    TYPE_i64,
    TYPE_b64,
    TYPE_f64,
} Type;

static inline int type_bits(Type type) {
    return type >= TYPE_u64 ? 64 : type >= TYPE_u32 ? 32 : 16;
}

static inline bool is_float(Type type) {
    return type == TYPE_f16 || type == TYPE_f32 || type == TYPE_f64;
}

static inline u32 bits_of_f32(f32 value) {
    u32 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline u64 bits_of_f64(f64 value) {
    u64 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline f32 f32_of_bits(u32 bits) {
    f32 value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline f64 f64_of_bits(u64 bits) {
    f64 value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

u16 bits_of_f16(f16 value); // Rounds to nearest even.
f16 f16_of_bits(u16 bits);

// A denormal becomes a zero of the same sign.
static inline f32 flushed(f32 value) {
    u32 bits = bits_of_f32(value);
    return f32_of_bits(bits & 0x7f800000 ? bits : bits & 0x80000000);
}

// A quiet NaN loses, a signalling one wins, and -0 is less than +0.
f32 least_f32(f32 a, f32 b);
f64 least_f64(f64 a, f64 b);
f32 greatest_f32(f32 a, f32 b);
f64 greatest_f64(f64 a, f64 b);

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline u64 low_bits(unsigned count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline u64 bit_field(u64 value, unsigned first, unsigned count) {
    return value >> first & low_bits(count);
}

static inline i64 signed_bit_field(i64 value, unsigned first, unsigned count) {
    unsigned spare = 64 - MIN(count, 64);
    return count ? (i64)((u64)(value >> first) << spare) >> spare : 0;
}

static inline i64 within(i64 value, i64 least, i64 most) { return MAX(least, MIN(value, most)); }

// These two give -1 if no bit is set.
static inline int zeros_below(u64 value) { return value ? __builtin_ctzll(value) : -1; }
static inline int zeros_above(u64 value, int width) {
    return value ? __builtin_clzll(value) - (64 - width) : -1;
}

u64 reversed_bits(u64 value, int width);
