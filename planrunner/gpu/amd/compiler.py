"""Compiles HIP source for AMD GPUs. It needs the ROCm libraries, and no GPU."""

import ctypes
import os
from typing import Any

import rocm.bindings.hiprtc
from rocm.bindings.util.paths import get_library_path

from planrunner.core.errors import Unsupported
from planrunner.gpu.compilers import compile_failure, create_program, read_bytes
from planrunner.gpu.protocol import CompileFailed

hiprtc: Any = rocm.bindings.hiprtc  # Its stubs have no types.


def compile_source(source: str, name: str, arch: str) -> bytes:
    if not hiprtc.has_symbol("hiprtcCompileProgram"):
        raise Unsupported("kernels need hiprtc, which did not load; install all of HIP's runtime")
    _require_known(arch)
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
        comgr = ctypes.CDLL(os.fsdecode(get_library_path("amd_comgr")))
    except OSError:
        return  # Only hiprtc knows where it is.
    metadata = ctypes.c_uint64()
    target = f"amdgcn-amd-amdhsa--{arch}".encode()
    if comgr.amd_comgr_get_isa_metadata(target, ctypes.byref(metadata)):
        raise CompileFailed(f"this hiprtc does not know the architecture {arch!r}; update ROCm")
    comgr.amd_comgr_destroy_metadata(metadata)
