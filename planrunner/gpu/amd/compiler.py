"""Compiles HIP source for AMD GPUs. It needs the ROCm libraries, and no GPU."""

import ctypes
import os
import re
from collections.abc import Sequence
from functools import cache

from planrunner.core.errors import Unsupported
from planrunner.gpu.amd.installation import loadable_name
from planrunner.gpu.compilers import Compiler
from planrunner.gpu.protocol import CompileFailed

_INTEGERS = {"8": "char", "16": "short", "32": "int", "64": "long long", "ptr": "long"}
_UNDECLARED_INTEGER = re.compile(
    rf"(?:unknown type name|undeclared identifier) '(u?)int({'|'.join(_INTEGERS)})_t'"
)


@cache
def _load(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(loadable_name(name, os.environ))
    except OSError:
        return None


def has_compiler() -> bool:
    return _load("hiprtc") is not None


def compile_source(source: str, name: str, arch: str, options: Sequence[str] = ()) -> bytes:
    if (hiprtc := _load("hiprtc")) is None:
        raise Unsupported("kernels need hiprtc, which did not load; install all of HIP's runtime")
    compiler, options = Compiler("hiprtc", hiprtc.__getitem__), [f"--offload-arch={arch}", *options]
    _require_known(arch)
    # hiprtc 7 dropped uint32_t and its like. To declare them unasked would clash with hiprtc 6's,
    # and with a kernel's own, so only those that the compiler misses are added.
    typedefs: set[str] = set()
    while True:
        try:
            whole = "".join(sorted(typedefs)) + "\n#line 1\n" + source
            return compiler.compile(whole, name, options, "Code")
        except CompileFailed as failure:
            missing = {
                f"typedef {'un' * bool(u)}signed {_INTEGERS[width]} {u}int{width}_t;"
                for u, width in _UNDECLARED_INTEGER.findall(str(failure))
            }
            if missing <= typedefs:
                raise
            typedefs |= missing


def _require_known(arch: str) -> None:
    """Check that comgr knows the architecture, since hiprtc segfaults if it does not.

    On Windows, loading comgr is also what lets hiprtc find it: the HIP SDK is not on PATH.
    """
    if (comgr := _load("amd_comgr")) is None:
        return  # Only hiprtc knows where it is.
    metadata = ctypes.c_uint64()
    target = f"amdgcn-amd-amdhsa--{arch}".encode()
    if comgr.amd_comgr_get_isa_metadata(target, ctypes.byref(metadata)):
        raise CompileFailed(f"this hiprtc does not know the architecture {arch!r}; update ROCm")
    comgr.amd_comgr_destroy_metadata(metadata)
