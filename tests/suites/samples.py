"""The sample programs, built with the real frameworks. They are kept until their source changes."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.needs import CACHE, need, need_program

SOURCES = Path(__file__).with_name("programs")
CATCH2_3 = CACHE / "catch2-3"
_BUILDS = {
    "catch2-2": ("catch2.cpp", "/usr/include/catch2/catch.hpp", ["-lCatch2WithMain"]),
    "catch2-3": (
        "catch2.cpp",
        CATCH2_3 / "lib/libCatch2.so",
        [
            *("-DCATCH2_3", f"-I{CATCH2_3}/include", f"-L{CATCH2_3}/lib"),
            *(f"-Wl,-rpath,{CATCH2_3}/lib", "-lCatch2Main", "-lCatch2"),
        ],
    ),
    "gtest": ("gtest.cpp", "/usr/include/gtest/gtest.h", ["-lgtest_main", "-lgtest"]),
}


def copy_of(program, folder):
    """Puts the program in the folder, as `tests`."""
    source, framework, flags = _BUILDS[program]
    need(Path(framework).exists(), program)
    text = b"".join((SOURCES / name).read_bytes() for name in (source, "sample.h"))
    built = CACHE / "suites" / f"{program}-{hashlib.sha256(text).hexdigest()[:12]}"
    if not built.exists():
        built.parent.mkdir(parents=True, exist_ok=True)
        draft = f"{built}.{os.getpid()}"
        compiler = [need_program("g++"), "-std=c++17", "-Wall", "-Werror", "-pthread"]
        subprocess.run([*compiler, source, "-o", draft, *flags], cwd=SOURCES, check=True)
        Path(draft).replace(built)
    return Path(shutil.copy(built, Path(folder, "tests")))


def configure_ctest(folder):
    """Gives the copy of the project's source. Its build folder is `build`."""
    source = shutil.copytree(SOURCES / "ctest", Path(folder, "source"))
    command = [need_program("cmake"), "-S", source, "-B", Path(folder, "build")]
    subprocess.run(command, check=True, capture_output=True)
    return source


def line_of(text, source):
    lines = (SOURCES / source).read_text(encoding="utf-8").splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if text in line)
    return f"{source}:{number}"


def by_test(results):
    return {case["params"]["test"]: case for case in results.cases}


def ran(folder):
    return sorted(Path(folder, "ran.log").read_text(encoding="utf-8").splitlines())
