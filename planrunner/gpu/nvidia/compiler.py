"""Compiles HIP source for NVIDIA GPUs."""

from cuda.bindings import nvrtc

from planrunner.core.errors import Unsupported
from planrunner.gpu.compilers import HEADER_NAME, compile_failure, create_program, read_bytes
from planrunner.gpu.nvidia.versions import install_command
from planrunner.gpu.protocol import CompileFailed


def compile_source(source: str, name: str, arch: str) -> bytes:
    target = _target(arch)
    program = create_program(nvrtc.nvrtcCreateProgram, source, name)
    try:
        options = [f"--gpu-architecture={target}".encode(), b"--pre-include=" + HEADER_NAME]
        [status] = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status:
            log = read_bytes(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
            raise compile_failure(status, log)
        if target == arch:
            return read_bytes(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
        return read_bytes(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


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
