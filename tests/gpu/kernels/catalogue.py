"""How a check is written: a kernel's source, and Python that runs it and judges the result."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.gpu.kernels.values import combinations

C_TYPES = {
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long",
    "uint64": "unsigned long",
    "float16": "_Float16",
    "float32": "float",
    "float64": "double",
}


@dataclass(frozen=True)
class Check:
    topic: str
    source: str
    judge: Callable


CHECKS = {}


def check(source, name=None):
    """Adds a check. Its function gets the kernel, which the source calls KERNEL."""

    def add(judge, topic=None):
        key = name or judge.__name__
        assert key not in CHECKS
        text = source.replace("KERNEL", f'extern "C" __global__ void check_{key}')
        CHECKS[key] = Check(topic or _topic_of(judge), text, judge)

    return add


def elementwise(name, types, expression, expected, *, result=None, ulps=0, where=None):
    """Adds a check of an expression of `a`, `b` and `c` for each type, which is `T`.

    The inputs are every combination of edge values, and random ones. `where` leaves out those for
    which C defines no result.
    """
    names = list(inspect.signature(expected).parameters)
    for dtype in types.split():
        source = f"""
        KERNEL({C_TYPES[result or dtype]} *out, const {C_TYPES[dtype]} *in, int n) {{
            using T = {C_TYPES[dtype]};
            int i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
            T {", ".join(f"{name} = in[{k} * n + i]" for k, name in enumerate(names))};
            out[i] = {expression};
        }}"""

        def judge(kernel, dtype=dtype):
            inputs = combinations(dtype, len(names))
            if where:
                inputs = np.ascontiguousarray(inputs[:, where(*inputs)])
            out = np.zeros(inputs.shape[1], result or dtype)
            kernel(out, inputs, np.int32(out.size), items=out.size)
            assert_same(out, expected(*inputs), ulps, inputs)

        check(source, f"{name}_{dtype}")(judge, _topic_of(expected))


def exactly(function):
    """Applies a function of Python's integers to arrays. Its results wrap to 64 bits."""

    def apply(*arrays):
        rows = zip(*(array.tolist() for array in arrays), strict=True)
        return np.array([function(*row) % 2**64 for row in rows], np.uint64)

    apply.__signature__ = inspect.signature(function)
    apply.__module__ = function.__module__
    return apply


def assert_same(actual, expected, ulps=0, inputs=None):
    """With no tolerance, the sign of a zero counts. All NaNs are alike."""
    expected = np.broadcast_to(expected, actual.shape).astype(actual.dtype)
    right = actual == expected
    if actual.dtype.kind == "f":
        if ulps:
            right |= abs(actual - expected) <= ulps * np.spacing(abs(expected))
        else:
            right &= np.signbit(actual) == np.signbit(expected)
        right |= np.isnan(actual) & np.isnan(expected)
    examples = [
        f"at {index if inputs is None else inputs[:, index]}: "
        f"{actual.flat[index]!r}, not {expected.flat[index]!r}"
        for index in np.flatnonzero(~right)[:4]
    ]
    assert not examples, f"{(~right).sum()} of {right.size} are wrong; " + "; ".join(examples)


def _topic_of(function):
    return function.__module__.rpartition(".")[2]
