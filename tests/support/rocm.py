"""The real ROCm that `.ci/install` fetches, for tests that run it over the emulator."""

import os
import platform
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from planrunner.executor.backend import Backend, native_host
from planrunner.gpu.emulator.cache import cached
from planrunner.gpu.emulator.environment import emulator_environment
from planrunner.gpu.emulator.hardware import Hardware
from tests.support.needs import CACHE, need, need_program

ROCM = CACHE / "rocm"
OLDER_ROCM = CACHE / "rocm-6.1"
FAULTY_RUNTIME = Path(__file__).with_name("faulty_runtime.c")


def _need_rocm():
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("the emulator needs Linux on x86-64")
    need((ROCM / "lib/libamdhip64.so").exists(), "ROCm")
    need_program("cc")


def emulated(**variables):
    """The environment in which `--backend emulated` works."""
    _need_rocm()
    return {"ROCM_PATH": ROCM, **variables}


def preloaded(hardware=None, **variables):
    """The environment in which any program's HIP runtime finds the emulated GPUs."""
    given = {name: str(value) for name, value in emulated(**variables).items()}
    with patch.dict(os.environ, given):
        emulator = emulator_environment(hardware or Hardware(), native_host().machine)
        changes = Backend("emulated", emulator=emulator).worker_environment({}, None)
    return {name: value for name, value in changes.items() if value is not None} | given


def faulty(call=None, what=None, say=None):
    """As `preloaded`, with a runtime that obeys these variables. A test's `env` can set them too.

    HIP_FAULT=CALL:WHAT     CALL will `segfault`, `abort`, `hang`, or return the status WHAT.
                            Every discovery calls hipGetDeviceCount.
    HIP_FAULT_SAY=TEXT      Before that, print "TEXT (stdout)" and "TEXT (stderr)".
    HIP_RENDEZVOUS=CALL:N   CALL only waits until N threads are inside it. After ten seconds
                            without them, it gives hipErrorLaunchTimeOut.
    """
    variables = {"HIP_FAULT": call and f"{call}:{what}", "HIP_FAULT_SAY": say}
    environment = preloaded(**{name: value for name, value in variables.items() if value})
    return environment | {"LD_LIBRARY_PATH": str(faulty_runtime())}


def faulty_runtime(source=FAULTY_RUNTIME):
    """A folder with a libamdhip64.so in it."""
    _need_rocm()

    def build(folder):
        flags = ["-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-shared", "-fPIC"]
        real = ["-Wl,--no-as-needed", ROCM / "lib/libamdhip64.so", f"-Wl,-rpath,{ROCM}/lib"]
        subprocess.run(["cc", *flags, source, *real, "-o", folder / "libamdhip64.so"], check=True)

    return cached("faulty-runtime", (source.read_bytes(), str(ROCM)), build)
