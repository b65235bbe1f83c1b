"""For a build that flushes denormal floats. Doubles keep theirs."""

import numpy as np

from tests.gpu.kernels.catalogue import elementwise


def flushed(x):
    return np.where(abs(x) < np.finfo("f4").tiny, np.copysign(0, x), x)


elementwise("flushed_sum", "float32", "a + b", lambda a, b: flushed(flushed(a) + flushed(b)))
elementwise("flushed_quotient", "float32", "a / b", lambda a, b: flushed(flushed(a) / flushed(b)))
elementwise("unflushed_sum", "float64", "a + b", lambda a, b: a + b)
