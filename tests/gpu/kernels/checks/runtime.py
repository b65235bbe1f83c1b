"""The runtime's own kernels, and kernels that run beside the host or beside each other."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p
from functools import cache

import numpy as np

from tests.gpu.kernels.catalogue import assert_same, check
from tests.gpu.kernels.device import OnDevice, hip
from tests.gpu.kernels.values import random_bits

NO_KERNEL = "KERNEL() {}"
DEVICE_TO_DEVICE = 3
NON_BLOCKING = 1


def at(pointer, offset):
    return c_void_p(pointer.value + offset)


def pinned_words(count):
    pointer = c_void_p()
    hip("hipHostMalloc", byref(pointer), c_size_t(4 * count), 0)
    words = np.ctypeslib.as_array((ctypes.c_int32 * count).from_address(pointer.value))
    words[:] = 0
    return pointer, words


@cache
def two_streams():
    """Always the same two. With more than four, HIP makes streams share a queue of the GPU."""
    streams = c_void_p(), c_void_p()
    for stream in streams:
        hip("hipStreamCreateWithFlags", byref(stream), NON_BLOCKING)
    return streams


@check(NO_KERNEL)
def fills_of_every_pattern_size(_):
    for size in 1, 2, 4:
        for first, count in (0, 4096), (1, 1), (3, 70001), (16, 37):
            array = random_bits(f"u{size}", 71000)
            expected, pattern = array.copy(), 0x12345678 % 256**size
            expected[first : first + count] = pattern
            with OnDevice(array) as pointer:
                hip(f"hipMemsetD{8 * size}", at(pointer, first * size), pattern, c_size_t(count))
            assert_same(array, expected)


@check(NO_KERNEL)
def copies_of_every_alignment(_):
    for to, source, size in (0, 65536, 4096), (4, 70004, 60000), (1, 65539, 50001), (7, 90000, 1):
        array = random_bits("u1", 140000)
        expected = array.copy()
        expected[to : to + size] = array[source : source + size]
        with OnDevice(array) as pointer:
            hip("hipMemcpyDtoD", at(pointer, to), at(pointer, source), c_size_t(size))
        assert_same(array, expected)


@check(NO_KERNEL)
def rectangular_copies_and_fills(_):
    for column, width in (16, 64), (4, 100), (3, 41):
        to, source = random_bits("u1", 2, 30, 256)
        expected = to.copy()
        expected[:20, column : column + width] = source[:20, :width]
        expected[20:, column : column + width] = 9
        pitch = c_size_t(256)
        with OnDevice(to) as target, OnDevice(source) as origin:
            shape = c_size_t(width), c_size_t(20)
            hip("hipMemcpy2D", at(target, column), pitch, origin, pitch, *shape, DEVICE_TO_DEVICE)
            hip("hipMemset2D", at(target, 20 * 256 + column), pitch, 9, shape[0], c_size_t(10))
        assert_same(to, expected)


@check(NO_KERNEL)
def a_stream_waits_for_a_value_that_another_writes(_):
    (pointer, words), (waiter, writer) = pinned_words(4), two_streams()
    hip("hipStreamWaitValue32", waiter, pointer, 5, 1, -1)
    hip("hipStreamWriteValue64", waiter, at(pointer, 8), c_uint64(7 << 32 | 6), 0)
    hip("hipStreamWriteValue32", writer, at(pointer, 4), 4, 0)
    hip("hipStreamSynchronize", writer)
    assert_same(words, [0, 4, 0, 0])
    hip("hipStreamWriteValue32", writer, pointer, 5, 0)
    hip("hipStreamSynchronize", waiter)
    assert_same(words, [5, 4, 6, 7])


@check("""
KERNEL(volatile int *turn, int mine) {
    for (int next = mine; next < 20; next += 2) {
        while (*turn != next) {
        }
        *turn = next + 1;
    }
}""")
def spinning_kernels_take_turns(kernel):
    pointer, turn = pinned_words(1)
    for mine, stream in zip((1, 0), two_streams(), strict=True):
        kernel.start(pointer, np.int32(mine), items=1, block=1, stream=stream)
    hip("hipDeviceSynchronize")
    assert_same(turn, 20)


@check("""
KERNEL(float *out, const float *a, const float *b) {
    int i = blockIdx.x * 256 + threadIdx.x;
    out[i] = a[i] + b[i];
}""")
def a_million_sums(kernel):
    out, a, b = random_bits("f4", 3, 1000003)
    kernel(out, a, b, items=out.size, block=256)
    assert_same(out, a + b)
