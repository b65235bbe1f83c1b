"""The real ROCm that `.ci/install` fetches, for tests that run it over the emulator."""

import platform
import sys

import pytest

from tests.support.needs import CACHE, need, need_program

ROCM = CACHE / "rocm"


def emulated(**variables):
    """The environment in which `--backend emulated` works."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("the emulator needs Linux on x86-64")
    need((ROCM / "lib/libamdhip64.so").exists(), "ROCm")
    need_program("cc")
    return {"ROCM_PATH": ROCM, **variables}
