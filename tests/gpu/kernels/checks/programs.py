"""Whole small programs, of the kinds that people write."""

import hashlib
import math
import zlib

import numpy as np

from tests.gpu.kernels.catalogue import assert_same, check, elementwise, exactly
from tests.gpu.kernels.values import random_bits, small_numbers


def normal(dtype, *shape):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@check("""
KERNEL(unsigned *out, const unsigned char *text) {
    unsigned crc = ~0u;
    for (int i = 0; i < 37; i++) {
        crc ^= text[threadIdx.x * 37 + i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    out[threadIdx.x] = ~crc;
}""")
def crc32(kernel):
    text, out = random_bits("u1", 64, 37), np.zeros(64, "u4")
    kernel(out, text, items=64)
    assert_same(out, [zlib.crc32(row) for row in text])


@check("""
KERNEL(unsigned *digests, const unsigned *messages) {
    unsigned w[80] = {}, start[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    for (int i = 0; i < 8; i++)
        w[i] = __builtin_bswap32(messages[threadIdx.x * 8 + i]);
    w[8] = 1u << 31, w[15] = 256;
    for (int i = 16; i < 80; i++)
        w[i] = __builtin_rotateleft32(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
    unsigned a = start[0], b = start[1], c = start[2], d = start[3], e = start[4];
    for (int i = 0; i < 80; i++) {
        unsigned f = i < 20   ? (b & c | ~b & d) + 0x5a827999
                     : i < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                     : i < 60 ? (b & c | b & d | c & d) + 0x8f1bbcdc
                              : (b ^ c ^ d) + 0xca62c1d6;
        unsigned next = __builtin_rotateleft32(a, 5) + f + e + w[i];
        e = d, d = c, c = __builtin_rotateleft32(b, 30), b = a, a = next;
    }
    unsigned end[5] = {a, b, c, d, e};
    for (int i = 0; i < 5; i++)
        digests[threadIdx.x * 5 + i] = __builtin_bswap32(start[i] + end[i]);
}""")
def sha1(kernel):
    messages, digests = random_bits("u1", 64, 32), np.zeros((64, 20), "u1")
    kernel(digests, messages, items=64)
    assert_same(digests, [list(hashlib.sha1(message).digest()) for message in messages])


@check("""
KERNEL(short *keys) {
    __shared__ short s[512];
    int i = threadIdx.x;
    s[i] = keys[i];
    for (int run = 2; run <= 512; run *= 2)
        for (int gap = run / 2; gap; gap /= 2) {
            __syncthreads();
            short low = s[i], high = s[i ^ gap];
            __syncthreads();
            s[i] = !(i & gap) == !(i & run) ? min(low, high) : max(low, high);
        }
    keys[i] = s[i];
}""")
def bitonic_sort(kernel):
    keys = random_bits("i2", 512)
    expected = np.sort(keys)
    kernel(keys, items=512, block=512)
    assert_same(keys, expected)


@check("""
KERNEL(_Float16 *rows) {
    _Float16 *x = rows + blockIdx.x * 64 + threadIdx.x;
    float greatest = *x;
    for (int gap = 32; gap; gap /= 2)
        greatest = fmaxf(greatest, __shfl_xor(greatest, gap));
    float weight = __expf(*x - greatest), sum = weight;
    for (int gap = 32; gap; gap /= 2)
        sum += __shfl_down(sum, gap);
    *x = weight * __frcp_rn(__shfl(sum, 0));
}""")
def softmax_of_halves(kernel):
    rows = normal("f2", 9, 64)
    weights = np.exp(rows.astype("f8"))
    kernel(rows, items=rows.size)
    assert_same(rows, weights / weights.sum(axis=1, keepdims=True), ulps=1)


@check("""
KERNEL(double2 *out, const double2 *x) {
    double2 sum = {0, 0};
    for (int n = 0; n < 64; n++) {
        double sine, cosine;
        sincospi(-(int)threadIdx.x * n / 32.0, &sine, &cosine);
        sum += double2{x[n].x * cosine - x[n].y * sine, x[n].x * sine + x[n].y * cosine};
    }
    out[threadIdx.x] = sum;
}""")
def fourier_transform(kernel):
    x, out = normal("f8", 128).view("c16"), np.zeros(64, "c16")
    kernel(out, x, items=64)
    assert_close(out, np.fft.fft(x), 1e-13)


@check("""
KERNEL(float4 *pulls, const float4 *bodies) {
    float4 own = bodies[threadIdx.x], pull = {0, 0, 0, 0};
    for (int j = 0; j < 96; j++) {
        float4 d = bodies[j] - own;
        float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 0.5f);
        pull += d * (inverse * inverse * inverse);
    }
    pulls[threadIdx.x] = pull;
}""")
def bodies_pull_each_other(kernel):
    bodies, pulls = normal("f4", 96, 4), np.zeros((96, 4), "f4")
    kernel(pulls, bodies, items=96, block=96)
    d = bodies[None] - bodies[:, None].astype("f8")
    assert_close(pulls, (d * ((d[..., :3] ** 2).sum(2, keepdims=True) + 0.5) ** -1.5).sum(1), 2e-5)


@check("""
KERNEL(unsigned char *out, const unsigned char *image) {
    int x = threadIdx.x, y = blockIdx.x, sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += (dx || dy ? -1 : 9) *
                   image[min(max(y + dy, 0), 19) * 64 + min(max(x + dx, 0), 63)];
    out[y * 64 + x] = rintf(255 * __saturatef(sum / 255.0f));
}""")
def sharpening_an_image(kernel):
    image, out = random_bits("u1", 20, 64), np.zeros((20, 64), "u1")
    kernel(out, image, items=image.size)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    assert_same(out, (10 * image.astype(int) - windows.sum((2, 3), int)).clip(0, 255))


@check("""
KERNEL(int *table, const int *keys) {
    int key = keys[blockIdx.x * 64 + threadIdx.x];
    for (unsigned slot = key * 2654435761u % 509;; slot = (slot + 1) % 509) {
        int found = atomicCAS(table + slot, 0, key);
        if (found == 0 || found == key)
            return;
    }
}""")
def hash_table(kernel):
    keys, table = random_bits("u1", 640).astype("i4") + 1, np.zeros(509, "i4")
    kernel(table, keys, items=640)
    assert_same(np.sort(table[table != 0]), np.unique(keys))


@check("""
struct Shape { __device__ virtual int area() const = 0; };
struct Square : Shape { int side; __device__ int area() const override { return side * side; } };
struct Strip : Shape { int length; __device__ int area() const override { return 3 * length; } };
KERNEL(int *x) {
    Square square;
    Strip strip;
    square.side = strip.length = x[threadIdx.x];
    Shape *volatile shape = x[threadIdx.x] > 0 ? (Shape *)&square : &strip;
    x[threadIdx.x] = shape->area();
}""")
def virtual_methods(kernel):
    x = small_numbers("i4", 64)
    expected = np.where(x > 0, x * x, 3 * x)
    kernel(x, items=64)
    assert_same(x, expected)


@check("""
KERNEL(double *x, const int *order) {
    double cells[8];
    for (int i = 0; i < 8; i++)
        cells[i] = x[threadIdx.x * 8 + i];
    for (int step = 0; step < 20; step++)
        switch (order[step] & 3) {
        case 0: cells[order[step] >> 2 & 7] += 1; break;
        case 1: cells[order[step] >> 2 & 7] *= -2; break;
        default: cells[order[step] >> 2 & 7] = cells[order[step] >> 5 & 7];
        }
    for (int i = 0; i < 8; i++)
        x[threadIdx.x * 8 + i] = cells[i];
}""")
def interpreter(kernel):
    x, order = normal("f8", 64, 8), random_bits("i4", 20)
    cells = x.T.copy()
    for word in order:
        old = cells[word >> 2 & 7]
        cells[word >> 2 & 7] = [old + 1, old * -2, *[cells[word >> 5 & 7]] * 2][word & 3]
    kernel(x, order, items=64)
    assert_same(x, cells.T)


@check("""
extern "C" __device__ int __ockl_wfred_add_i32(int);
extern "C" __device__ float __ockl_wfred_max_f32(float);
extern "C" __device__ unsigned __ockl_wfscan_add_u32(unsigned, bool);
KERNEL(int *out, const int *x) {
    int i = threadIdx.x;
    out[i] = __ockl_wfred_add_i32(x[i]);
    out[64 + i] = __ockl_wfred_max_f32(x[i]);
    out[128 + i] = __ockl_wfscan_add_u32(x[i], true);
}""")
def wave_reductions_of_the_device_library(kernel):
    x, out = small_numbers("i4", 64), np.zeros((3, 64), "i4")
    kernel(out, x, items=64)
    assert_same(out, [[x.sum()] * 64, [x.max()] * 64, x.cumsum()])


@check("""
KERNEL(float *out, const _Float16 *a, const _Float16 *b) {
    typedef _Float16 Two __attribute__((ext_vector_type(2)));
    float sum = 1;
    for (int k = 0; k < 8; k++)
        sum = __builtin_amdgcn_fdot2(((Two *)a)[threadIdx.x * 8 + k], ((Two *)b)[k], sum, false);
    out[threadIdx.x] = sum;
}""")
def dot_products_of_halves(kernel):
    a, b, out = small_numbers("f2", 64, 16), small_numbers("f2", 16), np.zeros(64, "f4")
    kernel(out, a, b, items=64)
    assert_same(out, a.astype(int) @ b.astype(int) + 1)


def bfloat(a):
    bits = a.view("u4")
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view("f4")


def positive(a):
    return (a > 0.01) & (a < 30)


elementwise(
    "product_modulo",
    "uint64",
    "({ unsigned __int128 p = (unsigned __int128)a * b; T r = p % 0xffffffff00000001; r; })",
    exactly(lambda a, b: a * b % 0xFFFFFFFF00000001),
)
elementwise(
    "common_divisor",
    "uint16 uint64",
    "({ while (b) { T r = a % b; a = b; b = r; } a; })",
    lambda a, b: np.gcd(a, b),
)
elementwise(
    "overflows",
    "int32 int64",
    "({ T r; __builtin_mul_overflow(a, b, &r); })",
    lambda a, b: (a * b).astype(object) != a.astype(object) * b.astype(object),
)
elementwise("distance", "uint32", "__usad(a, b, c)", exactly(lambda a, b, c: abs(a - b) + c))
elementwise("brain_float", "float32", "(float)(__bf16)a", lambda a: np.where(a == a, bfloat(a), a))
elementwise("narrow", "float64", "a", lambda a: a, result="float16", where=lambda a: abs(a) > 1)
elementwise(
    "rounded_away",
    "float32 float64",
    "round(a)",
    lambda a: np.trunc(a.astype("g") + np.copysign(0.5, a)),
)
elementwise(
    "fraction", "float32 float64", "({ T whole; modf(a, &whole); })", lambda a: np.modf(a)[0]
)
elementwise(
    "gamma",
    "float32 float64",
    "tgamma(a)",
    lambda a: np.vectorize(math.gamma)(a.astype("f8")),
    ulps=16,
    where=positive,
)
elementwise(
    "erfc", "float32 float64", "erfc(a)", lambda a: np.vectorize(math.erfc)(a.astype("f8")), ulps=8
)
elementwise("asinh", "float32 float64", "asinh(a)", lambda a: np.arcsinh(a.astype("g")), ulps=2)
elementwise("cosh", "float32 float64", "cosh(a)", lambda a: np.cosh(a.astype("g")), ulps=2)
elementwise("log10", "float32 float64", "log10(a)", lambda a: np.log10(a.astype("g")), ulps=3)
elementwise("half_root", "float16", "__builtin_sqrtf16(a)", lambda a: np.sqrt(a))
elementwise(
    "half_to_short", "float16", "a", lambda a: a, result="int16", where=lambda a: abs(a) < 32000
)
