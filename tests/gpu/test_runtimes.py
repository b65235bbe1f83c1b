"""Why a runtime does not open. Each reason comes with its remedy."""

import ctypes
import re
import sys
from ctypes.util import find_library

import pytest

from planrunner.gpu import runtimes
from planrunner.gpu.protocol import NoRuntime
from tests.gpu.child import printed_by

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="speaks of Linux's libraries")


def reason(name):
    with pytest.raises(NoRuntime) as caught:
        runtimes.open_runtime(name, host=None)
    return str(caught.value)


def test_with_no_gpu_stack_neither_binding_is_imported():
    pytest.importorskip("rocm.bindings")
    if find_library("amdhip64") or find_library("cuda"):
        pytest.skip("this machine has a GPU library")
    code = """
    import sys
    attempt(open_runtime, "hip", host)
    attempt(open_runtime, "cuda", host)
    print([name for name in sys.modules if name.startswith(("rocm.bindings.", "cuda"))])
    """
    hip, cuda, imported = printed_by(code, ROCM_PATH="", ROCM_HOME="").splitlines()
    assert re.search(
        r"\(libamdhip64.so: .*No such file.*; install ROCm 6 or later, or set ROCM", hip
    )
    assert re.search(r"\(libcuda.so.1: .*No such file.*; install NVIDIA's driver", cuda)
    assert imported == "[]"


def test_a_library_that_is_there_and_will_not_load_is_named(monkeypatch, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libamdhip64.so").write_text("torn")
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    assert f"the HIP runtime did not load ({tmp_path}/lib/libamdhip64.so: " in reason("hip")


def test_a_cuda_driver_without_its_bindings_asks_for_the_extra(monkeypatch):
    monkeypatch.setattr(runtimes, "_importable", lambda module: False)
    monkeypatch.setattr(ctypes, "CDLL", lambda library: None)
    assert reason("cuda").startswith(
        'cuda-bindings is not installed; run: pip install "cuda-bindings[all]"'
    )
