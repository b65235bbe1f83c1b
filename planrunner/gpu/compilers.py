"""What hiprtc and NVRTC share: the header that sources expect, and the shape of their calls."""

from pathlib import Path
from typing import Any

from planrunner.gpu.protocol import CompileFailed

HEADER_NAME = b"hip/hip_runtime.h"


def create_program(create: Any, source: str, name: str) -> Any:
    header = Path(__file__).with_name("hip_runtime.h").read_bytes()
    return _get(create, source.encode(), name.encode(), 1, [header], [HEADER_NAME])


def read_bytes(program: object, get_size: Any, get_bytes: Any) -> bytes:
    buffer = bytearray(_get(get_size, program))
    if buffer:
        _get(get_bytes, program, buffer)
    return bytes(buffer)


def compile_failure(status: Any, log: bytes) -> CompileFailed:
    return CompileFailed(log.decode(errors="replace").strip("\0\n") or status.name)


def _get(function: Any, *arguments: object) -> Any:
    result = function(*arguments)
    if result[0]:
        raise CompileFailed(f"{function.__name__} gave {result[0].name}")
    return result[-1]
