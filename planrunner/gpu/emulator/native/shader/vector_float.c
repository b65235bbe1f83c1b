// Floating-point arithmetic that IEEE 754 defines to the last bit, for each lane.
#include <math.h>

#include "vector.h"

// Sums and products

BINARY(v_add_f16, f16, f16, f16, a + b);
BINARY(v_add_f32, f32, f32, f32, a + b);
BINARY(v_add_f64, f64, f64, f64, a + b);
BINARY(v_sub_f16, f16, f16, f16, a - b);
BINARY(v_sub_f32, f32, f32, f32, a - b);
BINARY(v_subrev_f16, f16, f16, f16, b - a);
BINARY(v_subrev_f32, f32, f32, f32, b - a);
BINARY(v_mul_f16, f16, f16, f16, (a * b));
BINARY(v_mul_f32, f32, f32, f32, (a * b));
BINARY(v_mul_f64, f64, f64, f64, (a * b));
BINARY(v_mul_legacy_f32, f32, f32, f32, a == 0 || b == 0 ? 0 : a * b);
VARIANT(v_pk_add_f16, v_add_f16, PACKED, f16, f16, f16, none);
VARIANT(v_pk_add_f32, v_add_f32, PACKED, f32, f32, f32, none);
VARIANT(v_pk_mul_f16, v_mul_f16, PACKED, f16, f16, f16, none);
VARIANT(v_pk_mul_f32, v_mul_f32, PACKED, f32, f32, f32, none);

// Multiply and add, rounded once

VECTOR(v_fma_f16, TAKES_OP_SEL, f16, f16, f16, f16, (a * b + c));
TERNARY(v_fma_f32, f32, f32, f32, f32, fmaf(a, b, c));
TERNARY(v_fma_f64, f64, f64, f64, f64, fma(a, b, c));
VARIANT(v_fma_legacy_f16, v_fma_f16, 0, f16, f16, f16, f16);
VARIANT(v_fmac_f32, v_fma_f32, READS_RESULT, f32, f32, f32, f32);
VARIANT(v_fmac_f64, v_fma_f64, READS_RESULT, f64, f64, f64, f64);
VARIANT(v_fmaak_f32, v_fma_f32, 0, f32, f32, f32, f32);
VARIANT(v_fmamk_f32, v_fma_f32, 0, f32, f32, f32, f32);
VARIANT(v_pk_fma_f16, v_fma_f16, PACKED, f16, f16, f16, f16);
VARIANT(v_pk_fma_f32, v_fma_f32, PACKED, f32, f32, f32, f32);
VARIANT(v_fma_mix_f32, v_fma_f32, MIXED, f32, f32, f32, f32);
VECTOR(v_fma_mixlo_f16, MIXED, f16, f32, f32, f32, fmaf(a, b, c));
VARIANT(v_fma_mixhi_f16, v_fma_mixlo_f16, MIXED | WRITES_HIGH_HALF, f16, f32, f32, f32);

// Multiply and add, rounded twice. These have no denormals in any mode.

TERNARY(v_mad_f32, f32, f32, f32, f32, flushed(flushed(flushed(a) * flushed(b)) + flushed(c)));
VARIANT(v_mac_f32, v_mad_f32, READS_RESULT, f32, f32, f32, f32);
VARIANT(v_madak_f32, v_mad_f32, 0, f32, f32, f32, f32);
VARIANT(v_madmk_f32, v_mad_f32, 0, f32, f32, f32, f32);

// Least, greatest and middle.

#define ORDERING_OF_THREE(T, its_traits, least, greatest)                                          \
    VECTOR(v_min3_##T, its_traits, T, T, T, T, least(least(a, b), c));                             \
    VECTOR(v_max3_##T, its_traits, T, T, T, T, greatest(greatest(a, b), c));                       \
    VECTOR(v_med3_##T, its_traits, T, T, T, T,                                                     \
           isnan(a) || isnan(b) || isnan(c) ? least(least(a, b), c)                                \
                                            : greatest(least(a, b), least(greatest(a, b), c)))

BINARY(v_min_f16, f16, f16, f16, least_f64(a, b));
BINARY(v_min_f32, f32, f32, f32, least_f32(a, b));
BINARY(v_min_f64, f64, f64, f64, least_f64(a, b));
BINARY(v_max_f16, f16, f16, f16, greatest_f64(a, b));
BINARY(v_max_f32, f32, f32, f32, greatest_f32(a, b));
BINARY(v_max_f64, f64, f64, f64, greatest_f64(a, b));
VARIANT(v_pk_min_f16, v_min_f16, PACKED, f16, f16, f16, none);
VARIANT(v_pk_max_f16, v_max_f16, PACKED, f16, f16, f16, none);
ORDERING_OF_THREE(f16, TAKES_OP_SEL, least_f64, greatest_f64);
ORDERING_OF_THREE(f32, 0, least_f32, greatest_f32);

// Whole parts, fractions and exponents. A double holds each of these exactly, for every type.

// The fraction of a tiny negative number must not round up to 1.
static f64 fraction_of(f64 x, f64 just_under_one) {
    f64 fraction = x - floor(x);
    return fraction > just_under_one ? just_under_one : fraction;
}

static f64 mantissa_of(f64 x) {
    int exponent;
    return frexp(x, &exponent);
}

static int exponent_of(f64 x) {
    int exponent;
    frexp(x, &exponent);
    return isfinite(x) ? exponent : 0;
}

#define PARTS(T, Exponent, just_under_one)                                                         \
    UNARY(v_floor_##T, T, T, floor(a));                                                            \
    UNARY(v_ceil_##T, T, T, ceil(a));                                                              \
    UNARY(v_trunc_##T, T, T, trunc(a));                                                            \
    UNARY(v_rndne_##T, T, T, rint(a));                                                             \
    UNARY(v_fract_##T, T, T, fraction_of(a, just_under_one));                                      \
    UNARY(v_frexp_mant_##T, T, T, mantissa_of(a));                                                 \
    UNARY(v_frexp_exp_##Exponent##_##T, Exponent, T, exponent_of(a));                              \
    BINARY(v_ldexp_##T, T, T, Exponent, ldexp(a, b))

PARTS(f16, i16, 1 - 0x1p-11);
PARTS(f32, i32, 1 - 0x1p-24);
PARTS(f64, i32, 1 - 0x1p-53);
