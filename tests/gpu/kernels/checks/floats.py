"""Floating-point arithmetic that must be right to the last bit."""

from fractions import Fraction

import numpy as np

from tests.gpu.kernels.catalogue import assert_same, check, elementwise
from tests.gpu.kernels.values import combinations, random_bits, small_numbers

WIDE = "float32 float64"
ALL = f"float16 {WIDE}"


def fused(a, b, c):
    """For doubles, whose product numpy cannot hold."""

    def one(x, y, z):
        exact = Fraction(x) * Fraction(y) + Fraction(z)
        return float(exact) if exact else x * y + z

    return [one(*row) for row in zip(a.tolist(), b.tolist(), c.tolist(), strict=True)]


def moderate(*operands):
    return np.all([abs(operand) < 1e100 for operand in operands], axis=0)


def exact_when_wide(a, b, c):
    """Otherwise numpy would round a * b - c twice."""
    product = a.astype("g") * b
    result = product - c
    return ~np.isfinite(result) | (product - result == c) & (result + c == product)


def not_two_zeros(a, b):
    return (a != 0) | (b != 0)


def fits(dtype):
    info = np.iinfo(dtype)
    return lambda a: (a.astype("g") >= info.min) & (a.astype("g") <= info.max)


elementwise("sum", ALL, "a + b", lambda a, b: a + b)
elementwise("product", ALL, "-a * b", lambda a, b: -a * b)
elementwise("quotient", ALL, "a / b", lambda a, b: a / b)
elementwise("inline_constant", ALL, "(T)4 - __builtin_elementwise_abs(a)", lambda a: 4 - abs(a))
elementwise("literal", ALL, "a * (T)-100", lambda a: a * -100)
elementwise("root", WIDE, "sqrt(a)", lambda a: np.sqrt(a))
elementwise("fused", "float64", "fma(a, b, c)", fused, where=moderate)
elementwise(
    "fused",
    "float32",
    "fmaf(a, b, -c)",
    lambda a, b, c: a.astype("g") * b - c,
    where=exact_when_wide,
)
elementwise("fused", "float16", "__builtin_fmaf16(a, b, c)", lambda a, b, c: a.astype("f8") * b + c)
elementwise(
    "mixed", "float16", "fmaf(a, -b, c)", lambda a, b, c: a.astype("f8") * -b + c, result="float32"
)
elementwise(
    "least", ALL, "__builtin_elementwise_min(a, b)", lambda a, b: np.fmin(a, b), where=not_two_zeros
)
elementwise(
    "clamp",
    WIDE,
    "fmin(fmax(a * b, (T)0), (T)1) + 1",
    lambda a, b: np.fmin(np.fmax(a * b, 0), 1) + 1,
)
elementwise("floor", ALL, "__builtin_elementwise_floor(a)", lambda a: np.floor(a))
elementwise("nearest", ALL, "__builtin_elementwise_rint(a)", lambda a: np.rint(a))
elementwise("copy_sign", WIDE, "copysign(ceil(a), b)", lambda a, b: np.copysign(np.ceil(a), b))
elementwise("modulo", WIDE, "fmod(a, b)", lambda a, b: np.fmod(a, b))
elementwise("next", WIDE, "nextafter(a, b)", lambda a, b: np.nextafter(a, b), where=not_two_zeros)
elementwise(
    "exponents",
    WIDE,
    "({ int e; T m = frexp(a, &e); ldexp(m, e - 9); })",
    lambda a: np.ldexp(a, -9),
)
elementwise(
    "compare",
    ALL,
    "(a < b) + 2 * !(a >= b) + 4 * (a != b)"
    " + 8 * __builtin_isnormal(a) + 16 * !!__builtin_isinf(b)",
    lambda a, b: (
        (a < b)
        + 2 * ~(a >= b)
        + 4 * (a != b)
        + 8 * (np.isfinite(a) & (abs(a) >= np.finfo(a.dtype).tiny))
        + 16 * np.isinf(b)
    ),
    result="int32",
)
elementwise("to_half", "float32 int16 uint16", "a", lambda a: a, result="float16")
elementwise(
    "to_float",
    "float16 float64 uint8 int32 uint32 int64 uint64",
    "a",
    lambda a: a,
    result="float32",
)
elementwise("to_double", "float32 int32 int64 uint64", "a", lambda a: a, result="float64")
for integer in "int32", "uint32", "int64", "uint64":
    elementwise(f"to_{integer}", WIDE, "a", lambda a: a, result=integer, where=fits(integer))


def packed(dtype, c_type):
    @check(
        f"""
        typedef {c_type} Pair_{dtype} __attribute__((ext_vector_type(2)));
        KERNEL(Pair_{dtype} *a, const Pair_{dtype} *b) {{
            #pragma clang fp contract(off)
            int i = blockIdx.x * 64 + threadIdx.x;
            a[i] = (a[i].yx * -b[i] + ({c_type})2) * b[i].yy - a[i];
        }}""",
        f"packed_{dtype}",
    )
    def judge(kernel):
        a, b = combinations(dtype, 2)[:, :3800].reshape(2, -1, 2)
        expected = (a[:, ::-1] * -b + 2) * b[:, 1:] - a
        kernel(a, b, items=len(a))
        assert_same(a, expected)


packed("float16", "_Float16")
packed("float32", "float")


@check("""
KERNEL(float *wide, _Float16 *narrow, const _Float16 *halves, const float *floats) {
    int i = blockIdx.x * 64 + threadIdx.x;
    wide[i] = halves[i];
    narrow[i] = floats[i];
}""")
def every_half_and_every_tie(kernel):
    halves = np.arange(2**16).astype("u2").view("f2")
    ties = (halves.astype("f4") + np.roll(halves, 1)) / 2
    wide, narrow = np.zeros_like(ties), np.zeros_like(halves)
    kernel(wide, narrow, halves, ties, items=halves.size)
    assert_same(wide, halves)
    assert_same(narrow, ties)


@check("""
KERNEL(float *floats, double *doubles, int n) {
    int i = blockIdx.x * 64 + threadIdx.x;
    floats[i] /= floats[n + i];
    doubles[i] /= doubles[n + i];
}""")
def quotients_at_the_ends_of_the_range(kernel):
    """The hardware scales these, and a denormal quotient must still be rounded only once."""
    count, operands = 30000, []
    for dtype in "f4", "f8":
        info = np.finfo(dtype)
        mantissas = np.frexp(random_bits(dtype, 2, count))[0]
        ends = np.hstack(
            [np.arange(-info.nmant - 3, 3) + info.minexp, np.arange(-3, 3) + info.maxexp]
        )
        gaps = np.resize(ends, count)
        below = random_bits("u2", count).astype(int) % (2 * info.maxexp + 60) - info.maxexp - 59
        operands.append(np.ldexp(mantissas, [below + gaps, below]))
    expected = [above / below for above, below in operands]
    kernel(*operands, np.int32(count), items=count)
    for (quotients, _), wanted in zip(operands, expected, strict=True):
        assert_same(quotients, wanted)


@check("""
KERNEL(float *out, const float *x) {
    float sum = 0;
    for (int k = 0; k < 5; k++)
        sum = fmaf(sum, x[threadIdx.x], 100.0f + k);
    out[threadIdx.x] = fmaf(sum, 3.0f, x[threadIdx.x]);
}""")
def polynomial(kernel):
    x, out = small_numbers("f4", 64), np.zeros(64, "f4")
    kernel(out, x, items=64)
    assert_same(out, np.polyval(range(100, 105), x) * 3 + x)
