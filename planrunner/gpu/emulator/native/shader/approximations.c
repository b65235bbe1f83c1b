// The functions that hardware only approximates, and that the maths library builds on.
//
// AMD publishes their error bounds and not their tables. These results are within those bounds, so
// they can differ from hardware's in the last bits.
#include <math.h>

#include "vector.h"

// An angle is given in turns. Whole and half turns must give exact zeros.
static f64 sine_of_turns(f64 turns) {
    f64 halves = rint(2 * turns), rest = turns - halves / 2;
    if (rest == 0)
        return turns == 0 ? turns : 0;
    return fmod(halves, 2) ? -sin(2 * M_PI * rest) : sin(2 * M_PI * rest);
}

static f64 cosine_of_turns(f64 turns) { return sine_of_turns(0.25 - fabs(turns - rint(turns))); }

static f64 reciprocal(f64 x) { return 1 / x; }
static f64 reciprocal_root(f64 x) { return 1 / sqrt(x); }

// Those for floats have no denormals in any mode.
#define APPROXIMATION(name, function)                                                              \
    UNARY(v_##name##_f16, f16, f16, function(a));                                                  \
    UNARY(v_##name##_f32, f32, f32, flushed(function(flushed(a))))

APPROXIMATION(rcp, reciprocal);
APPROXIMATION(rsq, reciprocal_root);
APPROXIMATION(sqrt, sqrt);
APPROXIMATION(exp, exp2);
APPROXIMATION(log, log2);
VARIANT(v_rcp_iflag_f32, v_rcp_f32, 0, f32, f32, none, none);
UNARY(v_rcp_f64, f64, f64, reciprocal(a));
UNARY(v_rsq_f64, f64, f64, reciprocal_root(a));
UNARY(v_sqrt_f64, f64, f64, sqrt(a));
UNARY(v_sin_f16, f16, f16, sine_of_turns(a));
UNARY(v_sin_f32, f32, f32, sine_of_turns(a));
UNARY(v_cos_f16, f16, f16, cosine_of_turns(a));
UNARY(v_cos_f32, f32, f32, cosine_of_turns(a));

// How hardware rounds within this sum is not published either.
static f64 dot_product(f16x2 a, f16x2 b) {
    return f16_of_bits(a) * f16_of_bits(b) + f16_of_bits(a >> 16) * f16_of_bits(b >> 16);
}

TERNARY(v_dot2_f32_f16, f32, f16x2, f16x2, f32, flushed(dot_product(a, b) + flushed(c)));
VARIANT(v_dot2c_f32_f16, v_dot2_f32_f16, READS_RESULT, f32, f16x2, f16x2, f32);

// The binary fraction of 2 / pi.
static const u64 TWO_OVER_PI[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

// 53 bits of 2 / pi, for reducing a large angle. Those that would give whole turns are skipped.
static f64 segment_of_two_over_pi(b64 angle, u32 segment) {
    int exponent = bit_field(angle, 52, 11);
    int skipped = segment % 32 * 53 + MAX(exponent - 1077, 0);
    size_t word = skipped / 64;
    if (word + 1 >= COUNT(TWO_OVER_PI))
        return 0;
    unsigned __int128 window = (unsigned __int128)TWO_OVER_PI[word] << 64 | TWO_OVER_PI[word + 1];
    u64 bits = window << skipped % 64 >> (128 - 53);
    return ldexp(bits, (exponent >= 1968 ? 128 : 0) - 53 - skipped);
}

BINARY(v_trig_preop_f64, f64, b64, u32, segment_of_two_over_pi(a, b));
