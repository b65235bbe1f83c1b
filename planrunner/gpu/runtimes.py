"""Opens a real GPU runtime, or says why it cannot be and what to do about it.

Every run tries both runtimes, so their bindings are imported only once the library is found.
"""

import ctypes
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Literal

from planrunner.core.errors import CallFailed
from planrunner.gpu.amd import installation
from planrunner.gpu.drivers import compute_driver, why_no_device
from planrunner.gpu.emulator.refusal import is_emulated
from planrunner.gpu.protocol import Gpu, NoRuntime
from planrunner.gpu.visibility import narrow_visibility, visible_indices
from planrunner.host.protocol import Host

__all__ = ["compute_driver", "narrow_visibility", "open_runtime", "visible_indices"]

_INSTALL_CUDA_BINDINGS = (
    'run: pip install "cuda-bindings[all]", adding ==12.* if the driver is older than 580'
)
if sys.platform == "win32":
    _CUDA_LIBRARY = "nvcuda.dll"
    _INSTALL_CUDA = "install NVIDIA's display driver"
    _INSTALL_HIP = "install AMD's HIP SDK 6 or later, or set HIP_PATH to where it is"
else:
    _CUDA_LIBRARY = "libcuda.so.1"
    _INSTALL_CUDA = "install NVIDIA's driver, or in a container, pass the GPUs in"
    _INSTALL_HIP = "install ROCm 6 or later, or set ROCM_PATH to where it is"
_NO_DEVICE = ("hipErrorNoDevice", "hipErrorInvalidDevice")


def open_runtime(name: Literal["hip", "cuda", "emulated"], host: Host) -> Gpu:
    """A runtime with at least one GPU. After this, the process must not fork and use it."""
    if name == "emulated":
        _require_emulator()
        name = "hip"
    try:
        gpu = _open_hip(host) if name == "hip" else _open_cuda(host)
        if gpu.call("hipGetDeviceCount"):
            return gpu
    except CallFailed as failure:
        if failure.status not in _NO_DEVICE:
            raise NoRuntime(
                f"{name.upper()} did not start ({failure}): {why_no_device(name)}"
            ) from None
    raise NoRuntime(f"{name.upper()} found no GPU: {why_no_device(name)}")


def _require_emulator() -> None:
    """Check that the emulator loaded. A failed preload only warns, and real GPUs would open."""
    if not is_emulated():
        raise NoRuntime(
            "the emulator's library did not load; set XDG_CACHE_HOME to a folder that is not "
            "mounted noexec, or delete the emulator there to have it built again"
        )


def _open_hip(host: Host) -> Gpu:
    from planrunner.gpu.amd.runtime import HipGpu

    library = _load_rocm()
    if not hasattr(library, "hipGetDevicePropertiesR0600"):
        raise NoRuntime(f"the HIP runtime is older than ROCm 6; {_INSTALL_HIP}")
    return HipGpu(host, library, _hip_python())


def _load_rocm() -> ctypes.CDLL:
    installation.find_runtime(os.environ)  # It refuses a ROCM_PATH that is no ROCm.
    # These come first, since the runtime's RPATH would outrank LD_LIBRARY_PATH.
    for name in ("hsakmt", "hsa-runtime64", "amd_comgr"):
        if build := installation.overriding_library(name, os.environ):
            _load(str(build), f"lib{name}", "repair it, or take it off LD_LIBRARY_PATH")
    runtime = installation.loadable_name(installation.RUNTIME, os.environ)
    return _load(runtime, "the HIP runtime", _INSTALL_HIP)


def _hip_python() -> ModuleType | None:
    """hip-python's C layer, set to load the libraries that we chose. None if not installed."""
    if not _importable("rocm.bindings"):
        return None
    from rocm.bindings.util import paths

    def chosen_path(name: str) -> bytes:
        return os.fsencode(installation.loadable_name(name, os.environ))

    # It has no setting for this, and its own search passes over LD_LIBRARY_PATH.
    paths.get_library_path = chosen_path
    return import_module("rocm.bindings.cyhip")


def _open_cuda(host: Host) -> Gpu:
    driver = _load(_CUDA_LIBRARY, "the CUDA driver", _INSTALL_CUDA)
    if not _importable("cuda.bindings"):
        raise NoRuntime(f"cuda-bindings is not installed; {_INSTALL_CUDA_BINDINGS}")
    try:
        from planrunner.gpu.nvidia.runtime import CudaGpu

        return CudaGpu(host, driver)
    except (ImportError, RuntimeError) as error:
        raise NoRuntime(f"cuda-bindings did not load ({error}); {_INSTALL_CUDA_BINDINGS}") from None


def _load(library: str, what: str, remedy: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(library)
    except FileNotFoundError:  # Windows raises this, with advice that is meant for programmers.
        raise NoRuntime(f"{what} ({library}) or a part of it was not found; {remedy}") from None
    except OSError as error:
        raise NoRuntime(f"{what} did not load ({error}); {remedy}") from None


def _importable(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:  # Its parent is missing.
        return False
