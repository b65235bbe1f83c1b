"""Compiles a native loop with the system's compiler, once, and loads it."""

import ctypes
import os
import platform
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from planrunner.core.errors import Unsupported
from planrunner.gpu.emulator.cache import cached
from planrunner.gpu.protocol import NoRuntime

_LIBRARY = "loop.so"
_FLAGS = (
    *("-std=c++17", "-O2", "-w", "-fwrapv", "-Wno-narrowing", "-fno-exceptions"),
    *("-shared", "-fPIC", "-Wl,-Bsymbolic", "-Wl,--as-needed"),
)
_INSTALL = "install g++ or clang++ (on Debian: apt install g++), or name one in CXX"
_LINES_OF_LOG = 12


def load(source: str) -> ctypes.CDLL:
    """Compile and load a loop, using the cache. Raises `Unsupported` if that is impossible."""
    if sys.platform != "linux":
        raise Unsupported("native loops need Linux")
    try:
        # Hosts that share a home folder may not share a processor or a C library.
        key = source, _FLAGS, platform.machine(), platform.libc_ver()
        return ctypes.CDLL(str(cached("loop", key, partial(_build, source)) / _LIBRARY))
    except (NoRuntime, OSError) as error:
        raise Unsupported(f"the native loop cannot be loaded: {error}") from None


def _build(source: str, folder: Path) -> None:
    (folder / "loop.cpp").write_text(source, "utf-8")
    command = [*_find_compiler(), *_FLAGS, "loop.cpp", "-o", _LIBRARY]
    # What is preloaded for the runtime's sake is not for the compiler.
    env = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        log = "\n".join(done.stderr.splitlines()[:_LINES_OF_LOG])
        raise RuntimeError(f"{command[0]} could not build the native loop:\n{log}")


def _find_compiler() -> list[str]:
    if named := shlex.split(os.environ.get("CXX", "")):
        if not shutil.which(named[0]):
            raise Unsupported(f"CXX names {named[0]!r}, which was not found; {_INSTALL}")
        return named
    if found := next(filter(shutil.which, ("c++", "g++", "clang++")), None):
        return [found]
    raise Unsupported(f"a native loop needs a C++ compiler; {_INSTALL}")
