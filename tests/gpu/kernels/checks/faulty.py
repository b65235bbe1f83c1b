"""Kernels that must not pass."""

import numpy as np

from tests.gpu.kernels.catalogue import check, elementwise

elementwise("off_by_one_bit", "float32", "a == 1000 ? nextafterf(a, 0) : a", lambda a: a)


@check("KERNEL(int *x) { x[threadIdx.x == 50 ? 1L << 42 : threadIdx.x] = 1; }")
def stray_store(kernel):
    kernel(np.zeros(64, "i4"), items=64)
