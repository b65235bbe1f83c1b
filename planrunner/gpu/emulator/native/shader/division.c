// The three instructions around a floating-point division, which is done by Newton's method.
//
// v_div_scale moves the operands away from the ends of the range, v_div_fmas takes the last step
// and scales back, and v_div_fixup deals with zeros, infinities and NaNs.
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "vector.h"

typedef struct {
    int bias;
    f64 least_normal;
    f64 scale;
    int huge_quotient;  // A difference of exponents from which the quotient may overflow.
    int zero_quotient;  // One below which it is zero.
    int tiny_numerator; // An exponent up to which the remainder may be denormal.
} Format;

static const Format SINGLE = {127, FLT_MIN, 0x1p64, 96, -150, 23};
static const Format DOUBLE = {1023, DBL_MIN, 0x1p128, 768, -1075, 53};

static int biased_exponent(const Format *format, f64 x) {
    int exponent = bit_field(bits_of_f64(x), 52, 11) - DOUBLE.bias;
    return within(exponent + format->bias, 0, 2 * format->bias + 1);
}

static int exponent_gap(const Format *format, f64 denominator, f64 numerator) {
    return biased_exponent(format, numerator) - biased_exponent(format, denominator);
}

// What to multiply each by. If they differ, the quotient must be scaled back.
typedef struct {
    f64 denominator, numerator;
} Factors;

static inline Factors factors(const Format *format, f64 denominator, f64 numerator) {
    f64 up = format->scale, down = 1 / up;
    if (denominator == 0 || numerator == 0)
        return (Factors){0, 0};
    int gap = exponent_gap(format, denominator, numerator);
    if (gap >= format->huge_quotient)
        return (Factors){up, 1};
    if (fabs(denominator) < format->least_normal)
        return (Factors){up, up};
    bool is_quotient_denormal =
        gap <= 1 - format->bias && fabs(numerator) < fabsl(denominator) * format->least_normal;
    if (fabs(denominator) > 1 / format->least_normal)
        return (Factors){down, is_quotient_denormal ? 1 : down};
    if (is_quotient_denormal)
        return (Factors){1, up};
    if (biased_exponent(format, numerator) <= format->tiny_numerator)
        return (Factors){up, up};
    return (Factors){1, 1};
}

// `x` is the denominator or the numerator.
static inline f64 scaled(const Format *format, f64 x, f64 denominator, f64 numerator) {
    Factors by = factors(format, denominator, numerator);
    if (by.denominator == 0)
        return NAN;
    return x * (x == denominator ? by.denominator : by.numerator);
}

static inline bool must_scale_back(const Format *format, f64 denominator, f64 numerator) {
    Factors by = factors(format, denominator, numerator);
    return by.denominator != by.numerator;
}

FLAGGED(v_div_scale_f32, f32, f32, f32, f32, scaled(&SINGLE, a, b, c),
        must_scale_back(&SINGLE, b, c));
FLAGGED(v_div_scale_f64, f64, f64, f64, f64, scaled(&DOUBLE, a, b, c),
        must_scale_back(&DOUBLE, b, c));

// Rounds to odd, so that the caller's rounding to a narrower type is the only one that counts.
static long double fma_rounded_to_odd(f64 a, f64 b, f64 c) {
    volatile long double first = a; // Keeps the compiler from moving the sum out of its mode.
    fesetround(FE_TOWARDZERO);
    feclearexcept(FE_INEXACT);
    volatile long double sum = fmal(first, b, c);
    bool is_inexact = fetestexcept(FE_INEXACT);
    fesetround(FE_TONEAREST);
    int exponent;
    bool is_even = fmodl(ldexpl(frexpl(sum, &exponent), LDBL_MANT_DIG), 2) == 0;
    return is_inexact && is_even ? nextafterl(sum, 2 * sum) : sum;
}

// A large quotient was scaled down, and a small one up.
static long double fma_scaled_back(const Format *format, f64 a, f64 b, f64 quotient) {
    return fma_rounded_to_odd(a, b, quotient) *
           (fabs(quotient) >= 2 ? format->scale : 1 / format->scale);
}

// Its sources are never flushed.
#define LAST_STEP(name, T, Bits, format, plain_fma)                                                \
    static T name##_of(T a, T b, T c, bool is_scaled) {                                            \
        return is_scaled ? (T)fma_scaled_back(format, a, b, c) : plain_fma(a, b, c);               \
    }                                                                                              \
    COMPUTE(name, T, T, T, mask, write_##T(results->words, lane, name##_of(a, b, c, d)))           \
    VECTOR_OPERATION(name, name, READS_VCC, T, none, Bits, Bits, Bits, mask)

LAST_STEP(v_div_fmas_f32, f32, b32, &SINGLE, fmaf);
LAST_STEP(v_div_fmas_f64, f64, b64, &DOUBLE, fma);

static inline f64 fixed_up(const Format *format, f64 quotient, f64 denominator, f64 numerator) {
    if (!isfinite(numerator) || !isfinite(denominator) || numerator == 0 || denominator == 0)
        return numerator / denominator;
    f64 sign = copysign(1, numerator) * copysign(1, denominator);
    if (exponent_gap(format, denominator, numerator) < format->zero_quotient)
        return copysign(0, sign);
    return copysign(isnan(quotient) ? INFINITY : quotient, sign); // It overflowed on the way.
}

VECTOR(v_div_fixup_f16, TAKES_OP_SEL, f16, f16, f16, f16, fixed_up(&SINGLE, a, b, c));
VARIANT(v_div_fixup_legacy_f16, v_div_fixup_f16, 0, f16, f16, f16, f16);
TERNARY(v_div_fixup_f32, f32, f32, f32, f32, fixed_up(&SINGLE, a, b, c));
TERNARY(v_div_fixup_f64, f64, f64, f64, f64, fixed_up(&DOUBLE, a, b, c));
