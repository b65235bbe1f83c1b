// From one type of number to another, for each lane.
#include <math.h>

#include "vector.h"

// To floats

UNARY(v_cvt_f16_f32, f16, f32, a);
UNARY(v_cvt_f16_i16, f16, i16, a);
UNARY(v_cvt_f16_u16, f16, u16, a);
UNARY(v_cvt_f32_f16, f32, f16, a);
UNARY(v_cvt_f32_f64, f32, f64, a);
UNARY(v_cvt_f32_i32, f32, i32, a);
UNARY(v_cvt_f32_u32, f32, u32, a);
UNARY(v_cvt_f32_ubyte0, f32, u32, (u8)a);
UNARY(v_cvt_f32_ubyte1, f32, u32, (u8)(a >> 8));
UNARY(v_cvt_f32_ubyte2, f32, u32, (u8)(a >> 16));
UNARY(v_cvt_f32_ubyte3, f32, u32, (u8)(a >> 24));
UNARY(v_cvt_f64_f32, f64, f32, a);
UNARY(v_cvt_f64_i32, f64, i32, a);
UNARY(v_cvt_f64_u32, f64, u32, a);

// To integers. They round towards zero and saturate, and NaN becomes 0.

static inline i64 truncated(f64 x, i64 least, i64 most) {
    return isnan(x) ? 0 : x <= least ? least : x >= most ? most : (i64)x;
}

UNARY(v_cvt_i16_f16, i16, f16, truncated(a, INT16_MIN, INT16_MAX));
UNARY(v_cvt_u16_f16, u16, f16, truncated(a, 0, UINT16_MAX));
UNARY(v_cvt_i32_f32, i32, f32, truncated(a, INT32_MIN, INT32_MAX));
UNARY(v_cvt_i32_f64, i32, f64, truncated(a, INT32_MIN, INT32_MAX));
UNARY(v_cvt_u32_f32, u32, f32, truncated(a, 0, UINT32_MAX));
UNARY(v_cvt_u32_f64, u32, f64, truncated(a, 0, UINT32_MAX));
UNARY(v_cvt_flr_i32_f32, i32, f32, truncated(floor(a), INT32_MIN, INT32_MAX));
UNARY(v_cvt_rpi_i32_f32, i32, f32, truncated(floor(a + 0.5), INT32_MIN, INT32_MAX));

// To two halves of a register

static inline u32 halves(u16 low, u16 high) { return low | (u32)high << 16; }

static u16 f16_towards_zero(f64 x) {
    u16 nearest = bits_of_f16(x);
    return nearest - (fabs(f16_of_bits(nearest)) > fabs(x));
}

static inline i16 saturated_i16(i32 x) { return within(x, INT16_MIN, INT16_MAX); }

VECTOR(v_pack_b32_f16, TAKES_OP_SEL, u32, b16, b16, none, halves(a, b));
BINARY(v_cvt_pkrtz_f16_f32, u32, f32, f32, halves(f16_towards_zero(a), f16_towards_zero(b)));
BINARY(v_cvt_pk_u16_u32, u32, u32, u32, halves(MIN(a, UINT16_MAX), MIN(b, UINT16_MAX)));
BINARY(v_cvt_pk_i16_i32, u32, i32, i32, halves(saturated_i16(a), saturated_i16(b)));
