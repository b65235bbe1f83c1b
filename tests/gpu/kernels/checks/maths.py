"""The maths library, within a few units in the last place of a wider result."""

import math

import numpy as np

from tests.gpu.kernels.catalogue import elementwise

WIDE = "float32 float64"


def widely(function):
    return lambda a: function(a.astype("g"))


for name, function in {
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "cbrt": np.cbrt,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "erf": np.vectorize(math.erf),
}.items():
    elementwise(name, WIDE, f"{name}(a)", widely(function), ulps=2)

elementwise("pow", WIDE, "pow(a, b)", lambda a, b: a.astype("g") ** b, ulps=2)
elementwise("atan2", WIDE, "atan2(a, b)", lambda a, b: np.arctan2(a.astype("g"), b), ulps=3)
elementwise("hypot", WIDE, "hypot(a, b)", lambda a, b: np.hypot(a.astype("g"), b), ulps=2)
elementwise("exp2", "float16", "__builtin_exp2f16(a)", widely(np.exp2), ulps=1)
elementwise(
    "fast_sine",
    "float32",
    "__sinf(a) + 2 * __cosf(a) + 8",
    widely(lambda a: np.sin(a) + 2 * np.cos(a) + 8),
    ulps=8,
    where=lambda a: abs(a) < 7,
)
