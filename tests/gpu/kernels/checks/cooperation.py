"""Work-items that work together: shared memory, barriers, shuffles and atomics."""

import numpy as np

from tests.gpu.kernels.catalogue import C_TYPES, assert_same, check
from tests.gpu.kernels.values import random_bits, small_numbers


@check("""
KERNEL(double *sums, const double *x) {
    extern __shared__ double partial[];
    int i = threadIdx.x;
    partial[i] = x[blockIdx.x * blockDim.x + i];
    for (int half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (i < half)
            partial[i] += partial[i + half];
    }
    if (i == 0)
        sums[blockIdx.x] = partial[0];
}""")
def reduction_in_dynamic_shared_memory(kernel):
    x, sums = small_numbers("f8", 5, 1024), np.zeros(5)
    kernel(sums, x, items=x.size, block=1024, shared=8192)
    assert_same(sums, x.sum(axis=1))


@check("""
KERNEL(float *c, const float *a, const float *b, int n) {
    __shared__ float left[16][16], right[16][17];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int tile = 0; tile < n; tile += 16) {
        left[y][x] = a[row * n + tile + x];
        right[y][x] = b[(tile + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}""")
def tiled_matrix_product(kernel):
    a, b, c = small_numbers("f4", 3, 48, 48)
    kernel(c, a, b, np.int32(48), items=(48, 48), block=(16, 16))
    assert_same(c, a.astype(int) @ b.astype(int))


@check("""
KERNEL(int *x) {
    __shared__ signed char bytes[128];
    __shared__ short shorts[128];
    __shared__ long longs[256];
    int i = threadIdx.x, value = x[i];
    bytes[i] = value >> 16, shorts[i] = value >> 16, longs[i] = value, longs[128 + i] = i;
    __syncthreads();
    x[i] = bytes[127 - i] + shorts[127 - i] + (longs[127 - i] * longs[255 - i] >> 8);
}""")
def shared_values_of_every_size(kernel):
    x = random_bits("i4", 128)
    expected = (x >> 16).astype("i1") + (x >> 16) + (x * np.arange(128) >> 8)
    kernel(x, items=128, block=128)
    assert_same(x, expected[::-1])


@check("""
KERNEL(int *out) {
    if (threadIdx.x >= 128)
        return;
    out[threadIdx.x] = __syncthreads_count(threadIdx.x % 3 == 0);
}""")
def barrier_after_waves_have_ended(kernel):
    out = np.zeros(128, "i4")
    kernel(out, items=256, block=256)
    assert_same(out, 43)


@check("""
KERNEL(long *out, const int *x) {
    int i = threadIdx.x, sum = x[i];
    for (int step = 1; step < 64; step *= 2) {
        int below = __shfl_up(sum, step);
        sum += i >= step ? below : 0;
    }
    out[i] = sum;
    out[64 + i] = __shfl_xor((long)x[i] << 32, 5) + __shfl(x[i], 9, 16);
    if (i % 4)
        out[128 + i] = __ballot(x[i] > 0) + __any(x[i] == 3) + __all(x[i] > -10);
}""")
def shuffles_and_votes(kernel):
    x, out, i = small_numbers("i8", 64), np.zeros((3, 64), "i8"), np.arange(64)
    kernel(out, x.astype("i4"), items=64)
    voting = i % 4 != 0
    votes = (1 << i[voting & (x > 0)]).sum() + (x[voting] == 3).any() + 1
    assert_same(out, [x.cumsum(), (x[i ^ 5] << 32) + x[i // 16 * 16 + 9], voting * votes])


@check("""
KERNEL(unsigned *bins, const unsigned char *values) {
    __shared__ unsigned own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&own[values[blockIdx.x * 256 + threadIdx.x]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}""")
def histogram(kernel):
    values, bins = random_bits("u1", 256 * 20), np.zeros(256, "u4")
    kernel(bins, values, items=values.size, block=256)
    assert_same(bins, np.bincount(values, minlength=256))


def integer_atomics(dtype):
    @check(
        f"""
        __device__ void update_{dtype}({C_TYPES[dtype]} *cells, {C_TYPES[dtype]} x) {{
            __atomic_fetch_add(cells, x, __ATOMIC_RELAXED);
            __atomic_fetch_sub(cells + 1, x, __ATOMIC_RELAXED);
            __atomic_fetch_min(cells + 2, x, __ATOMIC_RELAXED);
            __atomic_fetch_max(cells + 3, x, __ATOMIC_RELAXED);
            __atomic_fetch_xor(cells + 4, x, __ATOMIC_RELAXED);
            __atomic_fetch_or(cells + 5, x & x >> 3 & 0x1234, __ATOMIC_RELAXED);
            auto taken = __atomic_exchange_n(cells + 6, 0, __ATOMIC_SEQ_CST);
            __atomic_fetch_add(cells + 6, taken + x, __ATOMIC_SEQ_CST);
            auto seen = x;
            while (!__atomic_compare_exchange_n(cells + 7, &seen, seen + x, false,
                                                __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {{
            }}
        }}
        KERNEL({C_TYPES[dtype]} *cells, const {C_TYPES[dtype]} *x) {{
            __shared__ {C_TYPES[dtype]} shared[8];
            shared[threadIdx.x % 8] = 0;
            __syncthreads();
            update_{dtype}(cells, x[threadIdx.x]);
            update_{dtype}(shared, x[threadIdx.x]);
            __syncthreads();
            cells[8 + threadIdx.x % 8] = shared[threadIdx.x % 8];
        }}""",
        f"atomics_{dtype}",
    )
    def judge(kernel):
        x, cells = random_bits(dtype, 200), np.zeros((2, 8), dtype)
        kernel(cells, x, items=200, block=200)
        total = x.sum(dtype=dtype)
        bits = np.bitwise_xor.reduce(x), np.bitwise_or.reduce(x & x >> 3 & 0x1234)
        assert_same(
            cells, np.array([total, -total, x.min(initial=0), x.max(), *bits, total, total], dtype)
        )


for integer in "int32", "uint32", "int64", "uint64":
    integer_atomics(integer)


@check("""
KERNEL(float *floats, double *doubles, const float *x) {
    __shared__ float shared_float;
    __shared__ double shared_double;
    shared_float = shared_double = 0;
    __syncthreads();
    float value = x[threadIdx.x];
    atomicAdd(floats, value), unsafeAtomicAdd(floats + 1, value);
    atomicAdd(doubles, value), unsafeAtomicAdd(doubles + 1, value);
    atomicAdd(&shared_float, value), atomicAdd(&shared_double, value);
    atomicMax(floats + 3, value), atomicMax(doubles + 3, (double)value);
    __syncthreads();
    floats[2] = shared_float, doubles[2] = shared_double;
}""")
def float_atomics(kernel):
    x, floats, doubles = small_numbers("f4", 150) + 0.5, np.zeros(4, "f4"), np.zeros(4)
    kernel(floats, doubles, x, items=150, block=150)
    for cells in floats, doubles:
        assert_same(cells, [x.sum()] * 3 + [x.max()])


@check("""
KERNEL(unsigned *tickets, unsigned *counters) {
    int i = blockIdx.x * 64 + threadIdx.x;
    tickets[i] = atomicAdd(counters, i % 2 + 1);
    atomicInc(counters + 1, 6), atomicDec(counters + 2, 6);
}""")
def atomics_give_each_its_own_ticket(kernel):
    tickets, counters = np.zeros(320, "u4"), np.zeros(3, "u4")
    kernel(tickets, counters, items=320)
    order = tickets.argsort()
    assert_same(tickets[order] + order % 2 + 1, (order % 2 + 1).cumsum())
    assert_same(counters, [480, 320 % 7, -320 % 7])


@check("""
KERNEL(int *out, int *arrived) {
    out[blockIdx.x] = blockIdx.x + 1;
    __threadfence();
    if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        while (*(volatile int *)arrived < gridDim.x) {
        }
    }
    __syncthreads();
    __threadfence();
    out[gridDim.x + blockIdx.x] = out[gridDim.x - 1 - blockIdx.x];
}""")
def workgroups_that_wait_for_each_other(kernel):
    out = np.zeros((2, 12), "i4")
    kernel(out, np.zeros(1, "i4"), items=12 * 128, block=128)
    assert_same(out[1], np.arange(12, 0, -1))
