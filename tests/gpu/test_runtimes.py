"""Why a runtime does not open. Each reason comes with its remedy."""

import ctypes
import sys
from ctypes.util import find_library
from types import SimpleNamespace

import pytest

from planrunner.gpu import runtimes
from planrunner.gpu.protocol import NoRuntime
from tests.gpu.child import printed_by

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="speaks of Linux's libraries")


def reason(name):
    with pytest.raises(NoRuntime) as caught:
        runtimes.open_runtime(name, host=None)
    return str(caught.value)


@pytest.fixture
def installed(monkeypatch):
    modules = set()
    monkeypatch.setattr(runtimes, "_importable", modules.__contains__)
    return modules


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
    assert "(libamdhip64.so) was not found; install ROCm 6 or later, or set ROCM_PATH" in hip
    assert "(libcuda.so.1) was not found; install NVIDIA's driver" in cuda
    assert imported == "[]"


def test_a_library_that_is_there_and_will_not_load_is_told_from_one_that_is_absent(
    installed, monkeypatch, tmp_path
):
    installed.add("rocm.bindings")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libamdhip64.so").write_text("torn")
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    assert f"the HIP runtime did not load ({tmp_path}/lib/libamdhip64.so: " in reason("hip")


@pytest.mark.parametrize(
    ("system", "processor", "remedy"),
    [
        ("linux", "x86_64", "run: pip install 'hip-python>=10'"),
        ("linux", "aarch64", "no wheel of it for Linux on aarch64"),
        ("windows", "x86_64", "no wheel of it for Windows on x86_64"),
    ],
)
@pytest.mark.usefixtures("installed")
def test_the_remedy_for_no_hip_python_suits_the_platform(monkeypatch, system, processor, remedy):
    monkeypatch.setattr(runtimes, "identify", lambda: SimpleNamespace(os=system, arch=processor))
    assert remedy in reason("hip")


def test_a_hip_python_with_the_old_layout_is_refused(installed):
    installed.add("hip")
    assert "older than 10, and would run threads one at a time" in reason("hip")


def test_a_hip_python_of_an_old_version_is_refused(installed, monkeypatch):
    installed.add("rocm.bindings")
    monkeypatch.setattr(runtimes, "_load_rocm", lambda: None)
    monkeypatch.setitem(sys.modules, "rocm.bindings", SimpleNamespace(hip=None))
    monkeypatch.setitem(sys.modules, "rocm.version", SimpleNamespace(ROCM_VERSION_TUPLE=(7, 2, 0)))
    assert "pip install --upgrade 'hip-python>=10'" in reason("hip")


@pytest.mark.usefixtures("installed")
def test_a_cuda_driver_without_its_bindings_asks_for_the_extra(monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda library: None)
    assert reason("cuda").startswith(
        'cuda-bindings is not installed; run: pip install "cuda-bindings[all]"'
    )
