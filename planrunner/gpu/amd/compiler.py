"""Compiles HIP source for AMD GPUs. It needs the ROCm libraries, and no GPU."""

import ctypes
import os
import re
from typing import Any

import rocm.bindings.hiprtc
from rocm.bindings.util import paths

from planrunner.core.errors import Unsupported
from planrunner.gpu.compilers import compile_failure, create_program, read_bytes
from planrunner.gpu.protocol import CompileFailed

hiprtc: Any = rocm.bindings.hiprtc  # Its stubs have no types.

_INTEGERS = {"8": "char", "16": "short", "32": "int", "64": "long long", "ptr": "long"}
_UNDECLARED_INTEGER = re.compile(
    rf"(?:unknown type name|undeclared identifier) '(u?)int({'|'.join(_INTEGERS)})_t'"
)


def has_compiler() -> bool:
    return bool(hiprtc.has_symbol("hiprtcCompileProgram"))


def compile_source(source: str, name: str, arch: str) -> bytes:
    if not has_compiler():
        raise Unsupported("kernels need hiprtc, which did not load; install all of HIP's runtime")
    _require_known(arch)
    # hiprtc 7 dropped uint32_t and its like. To declare them unasked would clash with hiprtc 6's,
    # and with a kernel's own, so only those that the compiler misses are added.
    typedefs: set[str] = set()
    while True:
        try:
            return _compile("".join(sorted(typedefs)) + "\n#line 1\n" + source, name, arch)
        except CompileFailed as failure:
            missing = {
                f"typedef {'un' * bool(u)}signed {_INTEGERS[width]} {u}int{width}_t;"
                for u, width in _UNDECLARED_INTEGER.findall(str(failure))
            }
            if missing <= typedefs:
                raise
            typedefs |= missing


def _compile(source: str, name: str, arch: str) -> bytes:
    program = create_program(hiprtc.hiprtcCreateProgram, source, name)
    try:
        [status] = hiprtc.hiprtcCompileProgram(program, 1, [f"--offload-arch={arch}".encode()])
        if status:
            log = read_bytes(program, hiprtc.hiprtcGetProgramLogSize, hiprtc.hiprtcGetProgramLog)
            raise compile_failure(status, log)
        return read_bytes(program, hiprtc.hiprtcGetCodeSize, hiprtc.hiprtcGetCode)
    finally:
        hiprtc.hiprtcDestroyProgram(program.createRef())  # The program itself would segfault.


def _require_known(arch: str) -> None:
    """hiprtc segfaults on an architecture that its compiler, comgr, lacks. So ask comgr first."""
    try:
        comgr = ctypes.CDLL(os.fsdecode(paths.get_library_path("amd_comgr")))
    except OSError:
        return  # Only hiprtc knows where it is.
    metadata = ctypes.c_uint64()
    target = f"amdgcn-amd-amdhsa--{arch}".encode()
    if comgr.amd_comgr_get_isa_metadata(target, ctypes.byref(metadata)):
        raise CompileFailed(f"this hiprtc does not know the architecture {arch!r}; update ROCm")
    comgr.amd_comgr_destroy_metadata(metadata)
