// Moves, integer arithmetic and bit operations, for each lane.
#include "vector.h"

// Moves

UNARY(v_mov_b32, u32, u32, a);
UNARY(v_mov_b64, u64, u64, a);
VARIANT(v_accvgpr_read_b32, v_mov_b32, 0, u32, u32, none, none);
VARIANT(v_accvgpr_write_b32, v_mov_b32, 0, u32, u32, none, none);
VARIANT(v_accvgpr_mov_b32, v_mov_b32, 0, u32, u32, none, none);
TERNARY(v_cndmask_b32, u32, b32, b32, mask, c ? b : a);

// Sums and products that wrap, or with `clamp` saturate. `exact` must fit in an i64.

#define SATURATED_u16(exact) within(exact, 0, UINT16_MAX)
#define SATURATED_i16(exact) within(exact, INT16_MIN, INT16_MAX)
#define SATURATED_u32(exact) within(exact, 0, UINT32_MAX)
#define SATURATED_i32(exact) within(exact, INT32_MIN, INT32_MAX)

#define SATURABLE(name, its_traits, R, A, B, C, exact)                                             \
    VECTOR(name, its_traits, R, A, B, C, exact);                                                   \
    VECTOR(name##_saturating, its_traits, R, A, B, C, SATURATED_##R(exact))

#define PACKED_SATURABLE(name, original, T, C)                                                     \
    VARIANT(name, original, PACKED, T, T, T, C);                                                   \
    VARIANT(name##_saturating, original##_saturating, PACKED, T, T, T, C)

static inline i64 u24(u32 value) { return value & 0xffffff; }
static inline i64 i24(u32 value) { return (i32)(value << 8) >> 8; }

SATURABLE(v_add_u32, 0, u32, u32, u32, none, (i64)a + b);
SATURABLE(v_sub_u32, 0, u32, u32, u32, none, (i64)a - b);
SATURABLE(v_subrev_u32, 0, u32, u32, u32, none, (i64)b - a);
SATURABLE(v_add_i32, 0, i32, i32, i32, none, (i64)a + b);
SATURABLE(v_sub_i32, 0, i32, i32, i32, none, (i64)a - b);
SATURABLE(v_add_u16, 0, u16, u16, u16, none, a + b);
SATURABLE(v_sub_u16, 0, u16, u16, u16, none, a - b);
SATURABLE(v_subrev_u16, 0, u16, u16, u16, none, b - a);
SATURABLE(v_add_i16, TAKES_OP_SEL, i16, i16, i16, none, a + b);
SATURABLE(v_sub_i16, TAKES_OP_SEL, i16, i16, i16, none, a - b);
SATURABLE(v_mad_u16, TAKES_OP_SEL, u16, u16, u16, u16, ((i64)a * b + c));
SATURABLE(v_mad_i16, TAKES_OP_SEL, i16, i16, i16, i16, (a * b + c));
PACKED_SATURABLE(v_pk_add_u16, v_add_u16, u16, none);
PACKED_SATURABLE(v_pk_sub_u16, v_sub_u16, u16, none);
PACKED_SATURABLE(v_pk_add_i16, v_add_i16, i16, none);
PACKED_SATURABLE(v_pk_sub_i16, v_sub_i16, i16, none);
PACKED_SATURABLE(v_pk_mad_u16, v_mad_u16, u16, u16);
PACKED_SATURABLE(v_pk_mad_i16, v_mad_i16, i16, i16);

// Sums and products that only wrap

TERNARY(v_add3_u32, u32, u32, u32, u32, a + b + c);
TERNARY(v_xad_u32, u32, u32, u32, u32, (a ^ b) + c);
TERNARY(v_lshl_add_u32, u32, u32, u32, u32, (a << b % 32) + c);
TERNARY(v_lshl_add_u64, u64, u64, u32, u64, (a << b % 8) + c);
TERNARY(v_add_lshl_u32, u32, u32, u32, u32, (a + b) << c % 32);
BINARY(v_mul_lo_u32, u32, u32, u32, (a * b));
BINARY(v_mul_hi_u32, u32, u32, u32, ((u64)a * b) >> 32);
BINARY(v_mul_hi_i32, i32, i32, i32, ((i64)a * b) >> 32);
BINARY(v_mul_u32_u24, u32, u32, u32, u24(a) * u24(b));
BINARY(v_mul_i32_i24, i32, u32, u32, i24(a) * i24(b));
BINARY(v_mul_hi_u32_u24, u32, u32, u32, u24(a) * u24(b) >> 32);
BINARY(v_mul_hi_i32_i24, i32, u32, u32, i24(a) * i24(b) >> 32);
TERNARY(v_mad_u32_u24, u32, u32, u32, u32, u24(a) * u24(b) + c);
TERNARY(v_mad_i32_i24, i32, u32, u32, i32, i24(a) * i24(b) + c);
VECTOR(v_mad_u32_u16, TAKES_OP_SEL, u32, u16, u16, u32, ((u32)a * b + c));
VECTOR(v_mad_i32_i16, TAKES_OP_SEL, i32, i16, i16, i32, ((i64)a * b + c));
BINARY(v_mul_lo_u16, u16, u16, u16, ((u32)a * b));
VARIANT(v_pk_mul_lo_u16, v_mul_lo_u16, PACKED, u16, u16, u16, none);
VARIANT(v_mad_legacy_u16, v_mad_u16, 0, u16, u16, u16, u16);
VARIANT(v_mad_legacy_i16, v_mad_i16, 0, i16, i16, i16, i16);

// Sums with a carry out. The flag of a signed product is bit 64 of the exact result.

FLAGGED(v_add_co_u32, u32, u32, u32, none, a + b, result < a);
FLAGGED(v_sub_co_u32, u32, u32, u32, none, a - b, b > a);
FLAGGED(v_subrev_co_u32, u32, u32, u32, none, b - a, a > b);
FLAGGED(v_addc_co_u32, u32, u32, u32, mask, a + b + c, (result < a) | ((result == a) & c));
FLAGGED(v_subb_co_u32, u32, u32, u32, mask, a - b - c, (b > a) | ((b == a) & c));
FLAGGED(v_subbrev_co_u32, u32, u32, u32, mask, b - a - c, (a > b) | ((a == b) & c));
FLAGGED(v_mad_u64_u32, u64, u32, u32, u64, ((u64)a * b + c), result < c);
FLAGGED(v_mad_i64_i32, u64, i32, i32, i64, ((u64)a * b + c), ((__int128)a * b + c < 0));

// Least, greatest and middle

#define MEDIAN(a, b, c) MAX(MIN(a, b), MIN(MAX(a, b), c))

#define ORDERING(T, traits_of_three)                                                               \
    BINARY(v_min_##T, T, T, T, MIN(a, b));                                                         \
    BINARY(v_max_##T, T, T, T, MAX(a, b));                                                         \
    VECTOR(v_min3_##T, traits_of_three, T, T, T, T, MIN(MIN(a, b), c));                            \
    VECTOR(v_max3_##T, traits_of_three, T, T, T, T, MAX(MAX(a, b), c));                            \
    VECTOR(v_med3_##T, traits_of_three, T, T, T, T, MEDIAN(a, b, c))

ORDERING(u32, 0);
ORDERING(i32, 0);
ORDERING(u16, TAKES_OP_SEL);
ORDERING(i16, TAKES_OP_SEL);
VARIANT(v_pk_min_u16, v_min_u16, PACKED, u16, u16, u16, none);
VARIANT(v_pk_min_i16, v_min_i16, PACKED, i16, i16, i16, none);
VARIANT(v_pk_max_u16, v_max_u16, PACKED, u16, u16, u16, none);
VARIANT(v_pk_max_i16, v_max_i16, PACKED, i16, i16, i16, none);

// Logic and shifts

UNARY(v_not_b32, u32, u32, ~a);
BINARY(v_and_b32, u32, u32, u32, (a & b));
BINARY(v_or_b32, u32, u32, u32, a | b);
BINARY(v_xor_b32, u32, u32, u32, a ^ b);
BINARY(v_xnor_b32, u32, u32, u32, ~(a ^ b));
TERNARY(v_or3_b32, u32, u32, u32, u32, a | b | c);
TERNARY(v_and_or_b32, u32, u32, u32, u32, (a & b) | c);
TERNARY(v_lshl_or_b32, u32, u32, u32, u32, a << b % 32 | c);
BINARY(v_lshlrev_b16, u16, u16, u16, b << a % 16);
BINARY(v_lshrrev_b16, u16, u16, u16, b >> a % 16);
BINARY(v_ashrrev_i16, i16, u16, i16, b >> a % 16);
BINARY(v_lshlrev_b32, u32, u32, u32, b << a % 32);
BINARY(v_lshrrev_b32, u32, u32, u32, b >> a % 32);
BINARY(v_ashrrev_i32, i32, u32, i32, b >> a % 32);
BINARY(v_lshlrev_b64, u64, u32, u64, b << a % 64);
BINARY(v_lshrrev_b64, u64, u32, u64, b >> a % 64);
BINARY(v_ashrrev_i64, i64, u32, i64, b >> a % 64);
VARIANT(v_pk_lshlrev_b16, v_lshlrev_b16, PACKED, u16, u16, u16, none);
VARIANT(v_pk_lshrrev_b16, v_lshrrev_b16, PACKED, u16, u16, u16, none);
VARIANT(v_pk_ashrrev_i16, v_ashrrev_i16, PACKED, i16, u16, i16, none);

// Bit fields and bytes

static inline u64 joined(u32 high, u32 low) { return (u64)high << 32 | low; }

// Selectors 0 to 7 choose a byte, and 8 to 11 spread the sign of a half.
static u8 selected_byte(u64 bytes, u8 selector) {
    if (selector < 8)
        return bytes >> 8 * selector;
    if (selector < 12)
        return signed_bit_field(bytes, 16 * (selector - 8) + 15, 1);
    return selector == 12 ? 0 : 0xff;
}

static u32 permuted_bytes(u64 bytes, u32 selectors) {
    u32 result = 0;
    for (int shift = 0; shift < 32; shift += 8)
        result |= (u32)selected_byte(bytes, selectors >> shift) << shift;
    return result;
}

TERNARY(v_bfe_u32, u32, u32, u32, u32, bit_field(a, b % 32, c % 32));
TERNARY(v_bfe_i32, i32, i32, u32, u32, signed_bit_field(a, b % 32, c % 32));
TERNARY(v_bfi_b32, u32, u32, u32, u32, (a & b) | (~a & c));
BINARY(v_bfm_b32, u32, u32, u32, low_bits(a % 32) << b % 32);
TERNARY(v_alignbit_b32, u32, u32, u32, u32, joined(a, b) >> c % 32);
TERNARY(v_alignbyte_b32, u32, u32, u32, u32, joined(a, b) >> c % 4 * 8);
TERNARY(v_perm_b32, u32, u32, u32, u32, permuted_bytes(joined(a, b), c));
UNARY(v_bfrev_b32, u32, u32, reversed_bits(a, 32));
UNARY(v_ffbl_b32, i32, u32, zeros_below(a));
UNARY(v_ffbh_u32, i32, u32, zeros_above(a, 32));
UNARY(v_ffbh_i32, i32, i32, zeros_above(a < 0 ? ~a : a, 32));
BINARY(v_bcnt_u32_b32, u32, u32, u32, __builtin_popcount(a) + b);
BINARY(v_mbcnt_lo_u32_b32, u32, u32, u32, __builtin_popcount(low_bits(lane) & a) + b);
BINARY(v_mbcnt_hi_u32_b32, u32, u32, u32, __builtin_popcount(low_bits(lane) >> 32 & a) + b);

// Sums over the fields of a word

static i64 dot_product(u32 a, u32 b, int width, bool is_signed) {
    i64 sum = 0;
    for (int first = 0; first < 32; first += width)
        sum += is_signed ? signed_bit_field(a, first, width) * signed_bit_field(b, first, width)
                         : (i64)(bit_field(a, first, width) * bit_field(b, first, width));
    return sum;
}

static u32 sum_of_differences(u32 a, u32 b, int width) {
    u32 sum = 0;
    for (int first = 0; first < 32; first += width) {
        u32 x = bit_field(a, first, width), y = bit_field(b, first, width);
        sum += MAX(x, y) - MIN(x, y);
    }
    return sum;
}

SATURABLE(v_dot2_i32_i16, 0, i32, u32, u32, i32, dot_product(a, b, 16, true) + c);
SATURABLE(v_dot2_u32_u16, 0, u32, u32, u32, u32, dot_product(a, b, 16, false) + c);
SATURABLE(v_dot4_i32_i8, 0, i32, u32, u32, i32, dot_product(a, b, 8, true) + c);
SATURABLE(v_dot4_u32_u8, 0, u32, u32, u32, u32, dot_product(a, b, 8, false) + c);
SATURABLE(v_dot8_i32_i4, 0, i32, u32, u32, i32, dot_product(a, b, 4, true) + c);
SATURABLE(v_dot8_u32_u4, 0, u32, u32, u32, u32, dot_product(a, b, 4, false) + c);
VARIANT(v_dot2c_i32_i16, v_dot2_i32_i16, READS_RESULT, i32, u32, u32, i32);
VARIANT(v_dot4c_i32_i8, v_dot4_i32_i8, READS_RESULT, i32, u32, u32, i32);
VARIANT(v_dot8c_i32_i4, v_dot8_i32_i4, READS_RESULT, i32, u32, u32, i32);
TERNARY(v_sad_u8, u32, u32, u32, u32, sum_of_differences(a, b, 8) + c);
TERNARY(v_sad_hi_u8, u32, u32, u32, u32, (sum_of_differences(a, b, 8) << 16) + c);
TERNARY(v_sad_u16, u32, u32, u32, u32, sum_of_differences(a, b, 16) + c);
TERNARY(v_sad_u32, u32, u32, u32, u32, sum_of_differences(a, b, 32) + c);
