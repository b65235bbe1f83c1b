"""The conformance suite itself: it misses no call, and cannot pass without its device."""

from planrunner.gpu.protocol import Gpu
from tests.gpu.child import run_python
from tests.support.needs import ROOT
from tests.support.standin import build_standin

RUN_SUITE = f"""
import pytest
options = ["-q", "-p", "no:cacheprovider", "-k", "not test_whole_plans"]
status = pytest.main([{str(ROOT / "tests/gpu/conformance")!r}, *options])
"""

RECORD_CALLS = """
import inspect, sys
from planrunner.gpu.amd.runtime import HipGpu

reached = set()

def recording(name, method):
    def record(*arguments):
        if sys._getframe(1).f_globals["__name__"] != HipGpu.__module__:
            reached.add(name)
        return method(*arguments)
    return record

for name, method in inspect.getmembers(HipGpu, inspect.isfunction):
    setattr(HipGpu, name, recording(name, method))
"""


def test_the_suite_reaches_every_call_of_the_protocol():
    build_standin()  # Skips where there is no hip-python.
    code = RECORD_CALLS + RUN_SUITE + "print(*reached); exit(status)"
    result = run_python(code, CONFORMANCE_BACKEND="standin")
    assert result.returncode == 0, result.stdout
    protocol = {name for name in vars(Gpu) if not name.startswith("_")}
    assert "module_launch_kernel" in protocol
    assert protocol - set(result.stdout.splitlines()[-1].split()) == set()


def test_the_suite_fails_when_the_device_that_was_asked_for_is_absent():
    code = RUN_SUITE + "exit(status)"
    result = run_python(code, CONFORMANCE_BACKEND="cuda", CUDA_VISIBLE_DEVICES="-1")
    assert result.returncode == 1
    assert "cannot test the cuda backend: " in result.stdout
