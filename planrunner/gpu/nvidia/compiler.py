"""Compiles HIP source for NVIDIA GPUs."""

import ctypes
from collections.abc import Sequence
from typing import Any

from cuda.bindings import cynvrtc, nvrtc

from planrunner.core.errors import Unsupported
from planrunner.gpu.c_function import address_in
from planrunner.gpu.compilers import HEADER_NAME, Compiler
from planrunner.gpu.nvidia.versions import install_command
from planrunner.gpu.protocol import CompileFailed


def compile_source(source: str, name: str, arch: str, options: Sequence[str] = ()) -> bytes:
    target = _target(arch)
    options = [f"--gpu-architecture={target}", f"--pre-include={HEADER_NAME}", *options]
    product = "CUBIN" if target == arch else "PTX"
    return Compiler("nvrtc", _function).compile(source, name, options, product)


def _function(name: str) -> Any:
    address = address_in(cynvrtc, name)
    assert address
    return ctypes.CFUNCTYPE(ctypes.c_int)(address)


def _target(arch: str) -> str:
    """The architecture itself, or for a GPU newer than NVRTC, PTX that its driver can finish."""
    try:
        _, known = nvrtc.nvrtcGetSupportedArchs()
    except RuntimeError:
        raise Unsupported(
            f"kernels need NVRTC, which did not load; run: {install_command()}"
        ) from None
    number = arch.removeprefix("sm_")
    usable = [level for level in known if number.isdecimal() and level <= int(number)]
    if not usable:
        raise CompileFailed(
            f"this NVRTC does not know the architecture {arch!r}; its oldest is sm_{min(known)}"
        )
    return arch if int(number) in usable else f"compute_{max(usable)}"
