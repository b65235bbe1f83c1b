"""Inputs for kernels. They are the same in every run."""

import itertools

import numpy as np

_RANDOM_COUNT = 1500


def random_bits(dtype, *shape):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(size).bytes(size), dtype).reshape(shape).copy()


def small_numbers(dtype, *shape):
    """Whole numbers whose sums and products are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def edge_values(dtype):
    if np.dtype(dtype).kind == "f":
        info = np.finfo(dtype)
        tiny = [0, info.smallest_subnormal, info.tiny / 3, info.tiny, info.eps]
        sizes = [*tiny, 0.5, 1, 1.5, 2.5, 3, 1000, info.max / 3, info.max, np.inf]
        return np.array([*sizes, *(-float(size) for size in sizes), np.nan], dtype)
    top = 1 << np.iinfo(dtype).bits - 1
    sizes = [0, 1, 2, 7, 31, 32, 255, 2**24 - 1, 2**32, top - 1, top]
    return np.array([sign * size % 2**64 for size in sizes for sign in (1, -1)], "u8").astype(dtype)


def combinations(dtype, count):
    """A row for each of `count` operands: edge values, any bits at all, and everyday sizes."""
    edges = np.array(list(itertools.product(edge_values(dtype), repeat=count))).T
    anything = random_bits(dtype, count, _RANDOM_COUNT)
    generator = np.random.default_rng(count)
    if np.dtype(dtype).kind == "f":
        anything[np.isnan(anything)] = np.nan  # A signalling NaN is another matter in C.
        everyday = generator.normal(0, 4, anything.shape)
    else:
        everyday = anything >> generator.integers(0, 8 * anything.itemsize, anything.shape, "u1")
    return np.hstack([edges, anything, everyday.astype(dtype)])
