"""Builds the emulator's library from its source, once, with the system's C compiler."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from planrunner.gpu.emulator.cache import cached
from planrunner.gpu.protocol import NoRuntime

SOURCES = Path(__file__).with_name("native")
_LIBRARY = "libplanrunner-emulator.so"
_FLAGS = (
    *("-std=gnu11", "-O2", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread"),
    *("-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing"),
    "-ftree-vectorize",  # Before version 12, gcc does not at -O2.
    "-ffp-contract=off",  # A fused multiply-add would round otherwise than the GPU does.
)
_INSTALL = "install gcc and the C library's headers (on Debian: apt install gcc libc6-dev)"
_LINES_OF_LOG = 12


def emulator_library() -> Path:
    sources = [file.read_bytes() for file in sorted(SOURCES.rglob("*.[ch]"))]
    # Hosts that share a home folder may not share a C library.
    return cached("emulator", (sources, _FLAGS, platform.libc_ver()), _build) / _LIBRARY


def _build(folder: Path) -> None:
    compiler = [*_find_compiler(), *_FLAGS, *shlex.split(os.environ.get("CFLAGS", ""))]
    print("planrunner: building the emulator, which is done only once", file=sys.stderr)
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as threads:

        def compile_one(source: Path) -> Path:
            output = Path(scratch, "-".join(source.relative_to(SOURCES).parts) + ".o")
            _run(*compiler, "-I", SOURCES, "-c", source, "-o", output)
            return output

        objects = list(threads.map(compile_one, sorted(SOURCES.rglob("*.c"))))
        _run(*compiler, "-shared", *objects, "-o", folder / _LIBRARY, "-ldl", "-lm")


def _find_compiler() -> list[str]:
    if named := shlex.split(os.environ.get("CC", "")):
        if not shutil.which(named[0]):
            raise NoRuntime(f"CC names {named[0]!r}, which was not found; unset it, or {_INSTALL}")
        return named
    if found := next(filter(shutil.which, ("cc", "gcc", "clang")), None):
        return [found]
    raise NoRuntime(f"there is no C compiler to build the emulator with; {_INSTALL}")


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        log = "\n".join(done.stderr.splitlines()[:_LINES_OF_LOG])
        raise NoRuntime(
            f"{command[0]} could not build the emulator; {_INSTALL}, or name another compiler in "
            f"CC. If it only warns, set CFLAGS=-Wno-error.\n{log}"
        )
