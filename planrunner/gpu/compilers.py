"""Runs hiprtc or NVRTC. Their C functions differ only in name."""

import ctypes
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from planrunner.gpu.protocol import CompileFailed

HEADER_NAME = "hip/hip_runtime.h"


class Compiler:
    """hiprtc or NVRTC. `prefix` is `hiprtc` or `nvrtc`, and `find` looks up a C function."""

    def __init__(self, prefix: str, find: Callable[[str], Any]) -> None:
        self._prefix = prefix
        self._find = find

    def compile(self, source: str, name: str, options: Sequence[str], product: str) -> bytes:
        """Compile source. `product` is what to fetch, as in `hiprtcGetCode` or `nvrtcGetPTX`."""
        header = Path(__file__).with_name("hip_runtime.h").read_text("utf-8")
        program = ctypes.c_void_p()
        included = 1, _texts([header]), _texts([HEADER_NAME])
        self._call(
            "CreateProgram", ctypes.byref(program), source.encode(), name.encode(), *included
        )
        try:
            self._call("CompileProgram", program, len(options), _texts(options))
            return self._fetch(product, program)
        except CompileFailed as failure:
            log = self._fetch("ProgramLog", program).decode(errors="replace").strip("\0\n")
            raise CompileFailed(log or str(failure)) from None
        finally:
            self._call("DestroyProgram", ctypes.byref(program))

    def _fetch(self, what: str, program: ctypes.c_void_p) -> bytes:
        size = ctypes.c_size_t()
        self._call(f"Get{what}Size", program, ctypes.byref(size))
        data = ctypes.create_string_buffer(size.value)
        if size.value:
            self._call(f"Get{what}", program, data)
        return data.raw

    def _call(self, function: str, *arguments: object) -> None:
        if status := self._find(self._prefix + function)(*arguments):
            raise CompileFailed(f"{self._prefix}{function} gave status {status}")


def _texts(texts: Sequence[str]) -> Any:
    return (ctypes.c_char_p * len(texts))(*map(str.encode, texts))
