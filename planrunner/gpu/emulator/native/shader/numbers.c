// What C's own arithmetic lacks.
#include "numbers.h"

#include <math.h>

enum {
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7c00,
    HALF_QUIET_NAN = 0x7e00,
    HALF_FRACTION = 0x3ff,
    EXTRA_FRACTION_BITS = 52 - 10,
};
static const u64 EXTRA_BIAS = (u64)(1023 - 15) << 52;

u16 bits_of_f16(f16 value) {
    u16 sign = signbit(value) ? HALF_SIGN : 0;
    f64 size = fabs(value);
    u64 bits = bits_of_f64(size);
    if (isnan(size))
        return sign | HALF_QUIET_NAN | (bits >> EXTRA_FRACTION_BITS & HALF_FRACTION);
    if (size >= 0x1p16)
        return sign | HALF_INFINITY;
    if (size < 0x1p-14)
        return sign | (u16)rint(size * 0x1p24);
    u64 is_odd = bits >> EXTRA_FRACTION_BITS & 1;
    u64 under_half = low_bits(EXTRA_FRACTION_BITS - 1);
    return sign | (bits - EXTRA_BIAS + under_half + is_odd) >> EXTRA_FRACTION_BITS;
}

f16 f16_of_bits(u16 bits) {
    u64 sign = (u64)(bits & HALF_SIGN) << 48;
    u64 size = bits & ~HALF_SIGN;
    if (size >= HALF_INFINITY)
        return f64_of_bits(sign | bits_of_f64(INFINITY) | size << EXTRA_FRACTION_BITS);
    if (size <= HALF_FRACTION)
        return f64_of_bits(sign | bits_of_f64(size * 0x1p-24));
    return f64_of_bits(sign | ((size << EXTRA_FRACTION_BITS) + EXTRA_BIAS));
}

u64 reversed_bits(u64 value, int width) {
    u64 result = 0;
    for (int bit = 0; bit < width; bit++)
        result = result << 1 | (value >> bit & 1);
    return result;
}

#define ORDERING_FUNCTIONS(T, quiet_bit)                                                           \
    static inline bool is_signalling_##T(T x) {                                                    \
        return isnan(x) && !(bits_of_##T(x) >> quiet_bit & 1);                                     \
    }                                                                                              \
    static inline T choose_##T(T a, T b, bool wants_least) {                                       \
        if (is_signalling_##T(a) || is_signalling_##T(b))                                          \
            return a + b;                                                                          \
        if (isnan(a) || isnan(b))                                                                  \
            return isnan(b) ? a : b;                                                               \
        bool a_is_less = a < b || (a == b && signbit(a));                                          \
        return a_is_less == wants_least ? a : b;                                                   \
    }                                                                                              \
    T least_##T(T a, T b) { return choose_##T(a, b, true); }                                       \
    T greatest_##T(T a, T b) { return choose_##T(a, b, false); }

ORDERING_FUNCTIONS(f32, 22)
ORDERING_FUNCTIONS(f64, 51)
