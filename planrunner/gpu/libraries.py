"""Which of a GPU runtime's files this process has really loaded."""

import ctypes
import hashlib
import mmap
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from planrunner.core.machine import Library
from planrunner.gpu.amd.installation import RUNTIME, find_library, loadable_name

_NAMES = ("amdhip64", "cuda", "hsa-runtime64", "hsakmt", "hiprtc", "amd_comgr")
"""The runtimes themselves come first."""
_LONGEST_WINDOWS_PATH = 32768


def loaded_files() -> list[Path]:
    if sys.platform == "win32":
        amds = (loadable_name(name, os.environ) for name in (RUNTIME, "hiprtc"))
        return [file for file in map(_loaded_dll, (*amds, "nvcuda.dll")) if file]
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    found = (re.findall(rf" (/.*/lib{name}\.so[^/ \n]*)$", maps, re.MULTILINE) for name in _NAMES)
    files = [Path(file) for files in found for file in dict.fromkeys(files)]
    # A wrapper can take the runtime's name and link to it. Then the wrapper is what was called.
    called = find_library(RUNTIME, os.environ)
    return sorted(files, key=lambda file: not called or file != called.resolve())


def loaded_libraries() -> tuple[Library, ...]:
    with ThreadPoolExecutor() as threads:  # They come to hundreds of megabytes.
        return tuple(threads.map(_identify, loaded_files()))


@cache
def _identify(path: Path) -> Library:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return Library(str(path), hashlib.sha256(data).hexdigest())


if sys.platform == "win32":

    def _loaded_dll(name: str) -> Path | None:
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.GetModuleHandleW.restype = ctypes.c_void_p
        if not (module := kernel32.GetModuleHandleW(name)):
            return None
        path = ctypes.create_unicode_buffer(_LONGEST_WINDOWS_PATH)
        kernel32.GetModuleFileNameW(ctypes.c_void_p(module), path, len(path))
        return Path(path.value)
