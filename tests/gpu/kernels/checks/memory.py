"""Arguments, grids, globals, private memory and calls."""

import numpy as np

from tests.gpu.kernels.catalogue import assert_same, check
from tests.gpu.kernels.values import random_bits, small_numbers


@check("""
struct Settings { signed char tiny; short small; float weights[3]; double offset; };
KERNEL(double *out, unsigned char first, Settings settings, long last) {
    int i = threadIdx.x;
    out[i] = settings.weights[i % 3] * settings.tiny + settings.small + settings.offset +
             first - last;
}""")
def struct_argument(kernel):
    layout = np.dtype("i1, i2, (3,)f4, f8", align=True)
    settings = np.array([(-3, -300, [1, 2, 4], 0.25)], layout)[0]
    out = np.zeros(64)
    kernel(out, np.uint8(200), settings, np.int64(-(2**40)), items=64)
    assert_same(out, np.resize([1, 2, 4], 64) * -3 - 300 + 0.25 + 200 + 2**40)


@check("""
KERNEL(int *out, int width, int height) {
    int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 5 + threadIdx.y;
    int z = blockIdx.z * 3 + threadIdx.z;
    out[(z * height + y) * width + x] += x + 100 * y + 10000 * z + 1;
}""")
def partial_workgroups_on_three_axes(kernel):
    out = np.zeros((8, 14, 24), "i4")
    kernel(out, np.int32(24), np.int32(14), items=(21, 13, 7), block=(8, 5, 3))
    z, y, x = np.indices(out.shape)
    assert_same(out, np.where((x < 21) & (y < 13) & (z < 7), x + 100 * y + 10000 * z + 1, 0))


@check("""
__constant__ short primes[6] = {2, 3, 5, 7, 11, -13};
__device__ int launches = 40;
KERNEL(int *out) {
    out[threadIdx.x] = primes[threadIdx.x % 6] * launches;
    __syncthreads();
    if (threadIdx.x == 0)
        launches++;
}""")
def constant_and_device_globals(kernel):
    out = np.zeros(128, "i4")
    for launches in 40, 41:
        kernel(out, items=128, block=128)
        assert_same(out, np.resize([2, 3, 5, 7, 11, -13], 128) * launches)


@check("""
struct __attribute__((packed)) Record { signed char a; short b; int c[3]; long d[2]; };
KERNEL(Record *records) {
    Record r = records[threadIdx.x];
    records[threadIdx.x] = {(signed char)(r.b >> 8), r.a, {r.c[2], r.c[0], r.b}, {r.d[1], r.c[1]}};
}""")
def unaligned_fields_of_every_size(kernel):
    records = random_bits(np.dtype("i1, i2, (3,)i4, (2,)i8"), 200)
    expected = [(b >> 8, a, (c[2], c[0], b), (d[1], c[1])) for a, b, c, d in records]
    expected = np.array(expected, records.dtype)
    kernel(records, items=200, block=200)
    assert_same(records.view("u1"), expected.view("u1"))


def sorting(length):
    @check(
        f"""
        KERNEL(int *rows) {{
            int row[{length}], *mine = rows + (blockIdx.x * blockDim.x + threadIdx.x) * {length};
            #pragma nounroll
            for (int i = 0; i < {length}; i++) {{
                int at = i;
                for (; at > 0 && row[at - 1] > mine[i]; at--)
                    row[at] = row[at - 1];
                row[at] = mine[i];
            }}
            for (int i = 0; i < {length}; i++)
                mine[i] = row[i];
        }}""",
        f"private_array_of_{length}",
    )
    def judge(kernel):
        rows = random_bits("i4", 256, length)
        expected = np.sort(rows)
        kernel(rows, items=256, block=128)
        assert_same(rows, expected)


sorting(16)  # The compiler keeps this one in registers.
sorting(70)


@check("""
__device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
KERNEL(int *out) { out[threadIdx.x] = fibonacci(threadIdx.x % 10); }""")
def recursion(kernel):
    out = np.zeros(100, "i4")
    kernel(out, items=100, block=100)
    assert_same(out, np.resize([0, 1, 1, 2, 3, 5, 8, 13, 21, 34], 100))


@check("""
__device__ __noinline__ float twice(float x) { return 2 * x; }
__device__ __noinline__ float square(float x) { return x * x; }
__device__ float (*functions[2])(float) = {twice, square};
KERNEL(float *x) { x[threadIdx.x] = functions[threadIdx.x % 2](x[threadIdx.x]); }""")
def function_pointers(kernel):
    x = small_numbers("f4", 64)
    expected = np.where(np.arange(64) % 2, x * x, 2 * x)
    kernel(x, items=64)
    assert_same(x, expected)


@check("""
__device__ __noinline__ void add_to(long *anywhere, long amount) { *anywhere += amount; }
KERNEL(long *out) {
    __shared__ long shared[64];
    long own = 1000, i = threadIdx.x;
    shared[i] = 2000;
    add_to(i % 3 == 0 ? &own : i % 3 == 1 ? &shared[i] : &out[i], i);
    out[i] += own + 2 * shared[i] + 3 * own;
}""")
def pointers_into_any_memory(kernel):
    out, i = np.zeros(64, "i8"), np.arange(64)
    kernel(out, items=64)
    assert_same(out, 8000 + i * np.resize([4, 2, 1], 64))


MOST_REGISTERS = ", ".join(f'"v{number}"' for number in range(12, 256))


@check(f"""
KERNEL(volatile int *x) __attribute__((amdgpu_flat_work_group_size(1, 64))) {{
    int kept[30];
    #pragma unroll
    for (int k = 0; k < 30; k++)
        kept[k] = x[k * 64 + threadIdx.x];
    asm volatile("" ::: {MOST_REGISTERS});
    #pragma unroll
    for (int k = 0; k < 30; k++)
        x[k * 64 + threadIdx.x] = kept[29 - k];
}}""")
def more_values_than_registers(kernel):
    """The compiler spills to the accumulation registers."""
    x = random_bits("i4", 30, 64)
    expected = x[::-1].copy()
    kernel(x, items=64)
    assert_same(x, expected)
