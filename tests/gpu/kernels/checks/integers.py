"""Integer arithmetic of every width, in vector and in scalar registers."""

import numpy as np

from tests.gpu.kernels.catalogue import assert_same, check, elementwise, exactly
from tests.gpu.kernels.values import edge_values, random_bits

SIGNED, UNSIGNED = "int8 int16 int32 int64", "uint8 uint16 uint32 uint64"
ALL = f"{SIGNED} {UNSIGNED}"


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def divisible(a, b):
    return (b != 0) & ((a != np.iinfo(a.dtype).min) | (b + 1 != 0))


def saturated(exact, like):
    info = np.iinfo(like.dtype)
    return np.clip(exact, info.min, info.max)


def rotated(a, count, width):
    return a << count % width | a >> width - count % width


elementwise("quotient", ALL, "a / b", exactly(quotient), where=divisible)
elementwise(
    "remainder",
    "int32 uint32 int64 uint64",
    "a % b",
    exactly(lambda a, b: a - b * quotient(a, b)),
    where=divisible,
)
elementwise("by_constant", "int32 uint32 int64", "a / 7", exactly(lambda a: quotient(a, 7)))
elementwise("multiply_add", "uint16 uint32 uint64", "a * 1u * b + c", lambda a, b, c: a * b + c)
elementwise("difference", "uint64", "a - b - 0x80000001", lambda a, b: a - b - 0x80000001)
elementwise("high_product", "int32", "__mulhi(a, b)", exactly(lambda a, b: a * b >> 32))
elementwise("high_product", "int64", "(__int128)a * b >> 64", exactly(lambda a, b: a * b >> 64))
elementwise("high_product", "uint64", "__umul64hi(a, b)", exactly(lambda a, b: a * b >> 64))
elementwise(
    "shift_right", ALL, "a >> (b & sizeof a * 8 - 1)", lambda a, b: a >> b % (8 * a.itemsize)
)
elementwise(
    "rotate", "uint32", "__builtin_rotateleft32(a, b)", exactly(lambda a, b: rotated(a, b, 32))
)
elementwise(
    "rotate", "uint64", "__builtin_rotateleft64(a, b)", exactly(lambda a, b: rotated(a, b, 64))
)
elementwise("select_bits", "uint32 uint64", "a & b | ~a & c", lambda a, b, c: a & b | ~a & c)
elementwise("count_ones", "uint64", "__popcll(a)", exactly(lambda a: a.bit_count()))
elementwise("leading_zeros", "uint64", "__clzll(a)", exactly(lambda a: 64 - a.bit_length()))
elementwise("first_one", "uint32", "__ffs(a)", exactly(lambda a: (a & -a).bit_length()))
elementwise("reverse", "uint32", "__brev(a)", exactly(lambda a: int(f"{a:032b}"[::-1], 2)))
elementwise("swap_bytes", "uint64", "__builtin_bswap64(a)", lambda a: a.byteswap())
elementwise("signed_field", "int32", "(int)((unsigned)a << 7) >> 20", lambda a: a << 7 >> 20)
elementwise(
    "median",
    "int16 int32 uint32 int64",
    "max(min(a, b), min(max(a, b), c))",
    exactly(lambda a, b, c: sorted([a, b, c])[1]),
)
elementwise(
    "compare",
    "int16 uint16 int32 uint32 int64 uint64",
    "(a < b) + 2 * (a == b) + 4 * (a >= 7)",
    lambda a, b: (a < b) + 2 * (a == b) + 4 * (a >= 7),
)
elementwise(
    "saturating_sum",
    "int32 uint32",
    "__builtin_elementwise_add_sat(a, b)",
    lambda a, b: saturated(a.astype("i8") + b, a),
)


@check("""
KERNEL(uchar4 *pixels, const char4 *other) {
    uchar4 p = pixels[threadIdx.x];
    char4 q = other[threadIdx.x];
    pixels[threadIdx.x] = make_uchar4(p.w + q.y, p.x * q.z >> 4, max(p.y, p.z), q.w < q.x);
}""")
def bytes_of_a_word(kernel):
    pixels, other = random_bits("u1", 2, 256, 4)
    p, q = pixels.T.astype(int), other.view("i1").T.astype(int)
    kernel(pixels, other, items=256, block=256)
    assert_same(pixels.T, [p[3] + q[1], p[0] * q[2] >> 4, np.maximum(p[1], p[2]), q[3] < q[0]])


@check("""
typedef short Shorts __attribute__((ext_vector_type(2)));
KERNEL(Shorts *a, const Shorts *b) {
    Shorts x = a[threadIdx.x], y = b[threadIdx.x];
    a[threadIdx.x] = __builtin_elementwise_sub_sat(x.yx, y) ^ (x >> 3) * y.xx + (short)-5 ^
                     __builtin_elementwise_max(x, y);
}""")
def packed_shorts(kernel):
    a, b = random_bits("i2", 2, 256, 2)
    difference = saturated(a[:, ::-1].astype(int) - b, a)
    expected = difference ^ (a >> 3) * b[:, :1] - 5 ^ np.maximum(a, b)
    kernel(a, b, items=256, block=256)
    assert_same(a, expected)


@check("""
KERNEL(long *out, const long *__restrict in, int n) {
    long a = in[blockIdx.x % n], b = in[blockIdx.x / n];
    unsigned long x = a, y = b;
    out += 8 * blockIdx.x;
    out[0] = x * y - (x ^ 0xfedcba98);
    out[1] = y ? x / y : 0;
    out[2] = a >> (b & 63);
    out[3] = __popcll(x) + __clzll(y);
    out[4] = min((int)a, (int)b);
    out[5] = (short)a * (signed char)(b >> 8);
    out[6] = a < b ? x | ~y : x & 0xffffffff00000000;
    out[7] = (int)a > -300 ? -1234567 : x >> 5 & 0x3ff;
}""")
def the_same_for_all_lanes(kernel):
    """The compiler gives work that does not depend on the lane to the scalar unit."""
    values = np.hstack([edge_values("i8"), random_bits("i8", 10)])
    b, a = (grid.ravel() for grid in np.meshgrid(values, values, indexing="ij"))
    x, y = a.view("u8"), b.view("u8")
    out = np.zeros((a.size, 8), "i8")
    kernel(out, values, np.int32(values.size), items=a.size, block=1)
    expected = [
        x * y - (x ^ 0xFEDCBA98),
        x // y,
        a >> (b & 63),
        exactly(lambda x, y: x.bit_count() + 64 - y.bit_length())(x, y),
        np.minimum(a.astype("i4"), b.astype("i4")),
        a.astype("i2").astype(int) * (b >> 8).astype("i1"),
        np.where(a < b, x | ~y, x & 0xFFFFFFFF00000000),
        np.where(a.astype("i4") > -300, -1234567, a >> 5 & 0x3FF),
    ]
    for column, wanted in zip(out.T, expected, strict=True):
        assert_same(column, wanted)


@check("""
KERNEL(unsigned *steps) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, count = 0;
    for (unsigned long n = i + 1; n != 1; count++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    steps[i] = count;
}""")
def loops_of_different_lengths(kernel):
    def collatz(n):
        return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)

    steps = np.zeros(1024, "u4")
    kernel(steps, items=1024)
    assert_same(steps, [collatz(n + 1) for n in range(1024)])
