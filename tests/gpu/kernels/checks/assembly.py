"""Instructions and modifiers that compilers seldom choose, or that C leaves undefined."""

import numpy as np

from tests.gpu.kernels.catalogue import assert_same, check, elementwise, exactly
from tests.gpu.kernels.values import random_bits


def instruction(name, dtype, text, expected, **options):
    """In the text, %0 is the result, which starts as `a`, and %1 and %2 are `a` and `b`."""
    statements = f'auto r = a; asm("{text}" : "+v"(r) : "v"(a), "v"(b) : "vcc"); r;'
    elementwise(name, dtype, f"({{ {statements} }})", expected, **options)


instruction(
    "sdwa_keeps_the_rest",
    "int32",
    "v_add_u32_sdwa %0, sext(%1), %2 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE"
    " src0_sel:BYTE_3 src1_sel:WORD_1",
    lambda a, b: a & ~0xFF0000 | ((a >> 24) + (b >> 16) & 0xFF) << 16,
)
instruction(
    "sdwa_extends_the_sign",
    "int32",
    "v_xor_b32_sdwa %0, %1, %2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT"
    " src0_sel:DWORD src1_sel:BYTE_1",
    lambda a, b: (a ^ b >> 8).astype("i1").astype(int) << 8,
)
instruction(
    "op_sel_writes_the_high_half",
    "uint32",
    "v_mad_u16 %0, %1, %2, 3 op_sel:[1,0,0,1]",
    lambda a, b: a & 0xFFFF | (a >> 16) * b + 3 << 16,
)
instruction(
    "dot_product_of_bytes",
    "int32",
    "v_dot4_i32_i8 %0, %1, %2, -7",
    lambda a, b: (a.view("i1").astype(int) * b.view("i1")).reshape(-1, 4).sum(axis=1) - 7,
)
instruction(
    "product_of_24_bits",
    "int32",
    "v_mul_hi_i32_i24 %0, %1, %2",
    lambda a, b: (a << 8 >> 8).astype(int) * (b << 8 >> 8) >> 32,
)
instruction(
    "permute_bytes_and_signs",
    "uint32",
    r"s_mov_b32 vcc_lo, 0x0d0c0b01\n v_perm_b32 %0, %1, %2, vcc_lo",
    exactly(lambda a, b: 0xFF000000 | (a >> 31) * 0xFF00 | b >> 8 & 0xFF),
)
instruction(
    "conversion_saturates",
    "float32",
    r"v_cvt_i32_f32 %0, -%1\n v_cvt_f32_i32 %0, %0",
    lambda a, b: np.nan_to_num(-a.astype("f8")).clip(-(2**31), 2**31 - 1).astype(int),
)
instruction(
    "minus_zero_is_least",
    "float32",
    "v_min_f32 %0, %1, %2",
    lambda a, b: np.where(a == b, np.where(np.signbit(a), a, b), np.fmin(a, b)),
)
instruction(
    "one_over_two_pi",
    "float32",
    "v_mul_f32 %0, 0.15915494, %1",
    lambda a, b: a * np.float32(0.5 / np.pi),
)
instruction(
    "literal_is_the_high_word",
    "float64",
    "v_fmac_f64 %0, 0x40700000, %2",
    lambda a, b: 256 * b + a,
    where=lambda a, b: abs(b) < 1e300,
)

LANE = np.arange(64)
COLUMN, ROW = LANE % 16, LANE // 16
NONE = -1
DPP_SOURCES = {
    "quad_perm:[2,0,3,3]": LANE // 4 * 4 + np.resize([2, 0, 3, 3], 64),
    "row_shl:3": np.where(COLUMN < 13, LANE + 3, NONE),
    "row_shr:5": np.where(COLUMN >= 5, LANE - 5, NONE),
    "row_ror:2": np.roll(LANE.reshape(4, 16), 2, axis=1).ravel(),
    "row_mirror": LANE.reshape(4, 16)[:, ::-1].ravel(),
    "row_half_mirror": LANE.reshape(8, 8)[:, ::-1].ravel(),
    "row_newbcast:6": ROW * 16 + 6,
    "row_bcast:15 row_mask:0xa": np.where(ROW % 2, ROW * 16 - 1, NONE),
    "row_bcast:31 row_mask:0xc": np.where(ROW >= 2, 31, NONE),
    "wave_shr:1 bank_mask:0x5": np.where(COLUMN // 4 % 2, NONE, LANE - 1),
    "wave_rol:1": np.roll(LANE, -1),
}
DPP_MOVES = "".join(
    f'asm volatile("s_nop 4\\n v_mov_b32_dpp %0, %1 {pattern}"'
    f' : "+v"(out[{64 * row} + i]) : "v"(i));'
    for row, pattern in enumerate(DPP_SOURCES)
)


@check(f"KERNEL(int *out) {{ int i = threadIdx.x; if (i != 20) {{ {DPP_MOVES} }} }}")
def dpp_patterns(kernel):
    """A lane is left alone if its source is missing, or is lane 20, which is inactive."""
    out = np.full((len(DPP_SOURCES), 64), NONE, "i4")
    kernel(out, items=64)
    sources = np.array(list(DPP_SOURCES.values()))
    assert_same(out, np.where((sources == 20) | (LANE == 20), NONE, sources))


@check("""
KERNEL(int *out, const int *x) {
    int i = threadIdx.x;
    out[i] = __builtin_amdgcn_update_dpp(7, x[i], 0x111, 15, 15, true);
    out[64 + i] = __builtin_amdgcn_ds_permute(4 * (i + 3), x[i]);
    out[128 + i] = __builtin_amdgcn_ds_swizzle(x[i], 0x1f | 6 << 10);
    out[192 + i] = __builtin_amdgcn_ds_swizzle(x[i], 0x801b);
    out[256 + i] = __builtin_amdgcn_readlane(x[i], 41);
}""")
def other_moves_between_lanes(kernel):
    x, out = random_bits("i4", 64), np.zeros((5, 64), "i4")
    kernel(out, x, items=64)
    shifted = np.where(COLUMN, np.roll(x, 1), 0)
    assert_same(out, [shifted, np.roll(x, 3), x[LANE ^ 6], x[LANE ^ 3], x[[41] * 64]])


@check(r"""
KERNEL(int *out) {
    asm volatile("ds_write_b32 %1, %2\n ds_read_b32 %0, %1\n s_waitcnt lgkmcnt(0)"
                 : "=v"(out[threadIdx.x]) : "v"(threadIdx.x * 256), "v"(7));
}""")
def past_the_end_of_shared_memory_is_zero(kernel):
    out = np.ones(64, "i4")
    kernel(out, items=64, shared=1024)
    assert_same(out, np.where(LANE < 4, 7, 0))
