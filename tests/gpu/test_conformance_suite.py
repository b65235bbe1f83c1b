"""The conformance suite's calls on the real ROCm, over the emulator, and checks on the suite."""

import subprocess

from planrunner.gpu.protocol import Gpu
from planrunner.gpu.sim import SimGpu
from tests.gpu.child import environment, python_command, run_python
from tests.support.needs import ROOT
from tests.support.rocm import preloaded

RUN_SUITE = f"""
import pytest
options = ["-q", "-p", "no:cacheprovider", "-k", "not test_whole_plans"]
status = pytest.main([{str(ROOT / "tests/gpu/conformance")!r}, *options])
"""

RECORD_CALLS = """
from tests.gpu.conformance import rig

reached, open_gpu = set(), rig.open_gpu

class Recorder:
    def __init__(self, *arguments):
        self._gpu = open_gpu(*arguments)

    def __getattr__(self, name):
        reached.add(name)
        return getattr(self._gpu, name)

rig.open_gpu = Recorder
"""


def test_the_real_runtime_passes_and_the_suite_reaches_every_call():
    command = python_command(RECORD_CALLS + RUN_SUITE + "print(*reached); exit(status)")
    variables = environment(**preloaded(CONFORMANCE_BACKEND="hip"))
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    calls = {name for name in dir(SimGpu) if not name.startswith("_")} - set(dir(Gpu))
    assert "module_launch_kernel" in calls
    assert calls - set(result.stdout.splitlines()[-1].split()) == set()


def test_the_suite_fails_when_the_device_that_was_asked_for_is_absent():
    code = RUN_SUITE + "exit(status)"
    result = run_python(code, CONFORMANCE_BACKEND="cuda", CUDA_VISIBLE_DEVICES="-1")
    assert result.returncode == 1
    assert "cannot test the cuda backend: " in result.stdout
