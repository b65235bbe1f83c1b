"""CUDA's Python packages against the driver. The calls that would reach a driver are fakes."""

import ctypes
import sys

import pytest

from planrunner.gpu.protocol import NoRuntime
from planrunner.gpu.runtimes import open_runtime

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="CUDA has no macOS release")

DOWNGRADE = '`pip uninstall -y nvidia-cuda-nvrtc` and then `pip install "cuda-bindings[all]==12.*"`'


@pytest.fixture
def discover(monkeypatch):
    from cuda.bindings import driver, nvrtc

    from planrunner.gpu.nvidia.runtime import CudaGpu

    def with_versions(supported, bindings, compiler):
        def compiler_version():
            if compiler is None:
                raise RuntimeError("Failure finding libnvrtc.so")
            return 0, compiler, 0

        monkeypatch.setattr(ctypes, "CDLL", lambda library: None)
        monkeypatch.setattr(driver, "CUDA_VERSION", bindings)
        monkeypatch.setattr(driver, "cuDriverGetVersion", lambda: (0, supported))
        answers = {"hipGetDeviceCount": 1, "hipDriverGetVersion": supported}
        monkeypatch.setattr(CudaGpu, "call", lambda self, function: answers[function])
        monkeypatch.setattr(nvrtc, "nvrtcVersion", compiler_version)
        monkeypatch.setattr(CudaGpu, "_describe_device", lambda self, device: "a GPU")
        return open_runtime("cuda", host=None).describe()

    return with_versions


@pytest.mark.parametrize(
    ("bindings", "compiler", "part"), [(13050, 13, "cuda-bindings"), (12090, 13, "NVRTC")]
)
def test_cuda_13_on_an_older_driver_gets_both_remedies(discover, bindings, compiler, part):
    with pytest.raises(NoRuntime) as refusal:
        discover(12040, bindings, compiler)
    assert str(refusal.value) == (
        f"{part} is for CUDA 13, and this NVIDIA driver runs only CUDA 12; "
        f"update the driver to 580 or later, or run {DOWNGRADE}"
    )


def test_a_driver_that_no_bindings_suit_must_be_updated(discover):
    with pytest.raises(NoRuntime, match=r"only CUDA 11; update the driver to 525 or later$"):
        discover(11080, 12090, 12)


@pytest.mark.parametrize(
    "versions", [(12020, 12090, 12), (13000, 13050, 13), (13000, 12090, 12), (12040, 12090, None)]
)
def test_a_newer_minor_version_or_an_older_cuda_is_accepted(discover, versions):
    assert discover(*versions).gpus == ("a GPU",)


def test_the_remedy_for_no_compiler_keeps_to_the_drivers_cuda(discover, monkeypatch):
    from cuda.bindings import nvrtc

    from planrunner.core.errors import Unsupported
    from planrunner.gpu.nvidia.compiler import compile_source

    discover(12040, 12090, None)
    monkeypatch.setattr(nvrtc, "nvrtcGetSupportedArchs", nvrtc.nvrtcVersion)
    with pytest.raises(Unsupported, match=r"cuda-bindings\[all\]==12\.\*"):
        compile_source("", "empty", "sm_90")
