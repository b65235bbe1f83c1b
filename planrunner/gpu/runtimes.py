"""Opens a real GPU runtime, or says why it cannot be and what to do about it.

Every run tries both runtimes, so their bindings are imported only once the library is found.
"""

import ctypes
import os
import sys
from importlib.util import find_spec
from typing import Literal

from planrunner.core.errors import CallFailed
from planrunner.gpu.amd import installation
from planrunner.gpu.drivers import compute_driver, why_no_device
from planrunner.gpu.protocol import Gpu, NoRuntime
from planrunner.gpu.visibility import narrow_visibility, visible_indices
from planrunner.host.identity import identify
from planrunner.host.protocol import Host

__all__ = ["compute_driver", "narrow_visibility", "open_runtime", "visible_indices"]

_OLDEST_HIP_PYTHON = 10
_OLD_HIP_PYTHON = (
    f"hip-python is older than {_OLDEST_HIP_PYTHON}, and would run threads one at a time; "
    f"run: pip install --upgrade 'hip-python>={_OLDEST_HIP_PYTHON}'"
)
_INSTALL_CUDA_BINDINGS = (
    'run: pip install "cuda-bindings[all]", adding ==12.* if the driver is older than 580'
)
if sys.platform == "win32":
    _CUDA_LIBRARY = "nvcuda.dll"
    _INSTALL_CUDA = "install NVIDIA's display driver"
    _INSTALL_HIP = "install AMD's driver, and its HIP SDK 6 or later"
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
        if gpu.get_device_count():
            return gpu
    except CallFailed as failure:
        if failure.status not in _NO_DEVICE:
            raise NoRuntime(
                f"{name.upper()} did not start ({failure}): {why_no_device(name)}"
            ) from None
    raise NoRuntime(f"{name.upper()} found no GPU: {why_no_device(name)}")


def _require_emulator() -> None:
    """The loader only warns of a preload that fails, and the runtime would open real GPUs."""
    if not hasattr(ctypes.CDLL(None), "planrunner_emulator"):
        raise NoRuntime(
            "the emulator's library did not load; set XDG_CACHE_HOME to a folder that is not "
            "mounted noexec, or delete the emulator there to have it built again"
        )


def _open_hip(host: Host) -> Gpu:
    if not _importable("rocm.bindings"):
        raise NoRuntime(_why_no_hip_python())
    if sys.platform == "linux":  # On Windows only hip-python knows where to look.
        _load_rocm()
    try:
        from rocm.bindings import hip
        from rocm.version import ROCM_VERSION_TUPLE
    except ImportError as error:
        raise NoRuntime(f"hip-python is broken ({error}); install it again") from None
    if ROCM_VERSION_TUPLE[0] < _OLDEST_HIP_PYTHON:
        raise NoRuntime(_OLD_HIP_PYTHON)
    if not hip.has_symbol("hipGetDevicePropertiesR0600"):
        raise NoRuntime(f"the HIP runtime is missing or older than ROCm 6; {_INSTALL_HIP}")

    from planrunner.gpu.amd.runtime import HipGpu

    return HipGpu(host)


def _load_rocm() -> None:
    runtime = installation.find_runtime(os.environ)
    # These come first, since the runtime's RPATH would outrank LD_LIBRARY_PATH.
    for name in ("hsakmt", "hsa-runtime64", "amd_comgr"):
        if build := installation.overriding_library(name, os.environ):
            _load(str(build), f"lib{name}", "repair it, or take it off LD_LIBRARY_PATH")
    _load(str(runtime or "libamdhip64.so"), "the HIP runtime", _INSTALL_HIP)

    from rocm.bindings.util import paths

    def chosen_path(name: str) -> bytes:
        return os.fsencode(installation.find_library(name, os.environ) or f"lib{name}.so")

    # hip-python has no setting for this, and its own search passes over LD_LIBRARY_PATH.
    paths.get_library_path = chosen_path


def _why_no_hip_python() -> str:
    if _importable("hip"):  # Its only package before version 10.
        return _OLD_HIP_PYTHON
    system = identify()
    if (system.os, system.arch) == ("linux", "x86_64"):
        return f"hip-python is not installed; run: pip install 'hip-python>={_OLDEST_HIP_PYTHON}'"
    return (
        "hip-python is not installed, and PyPI has no wheel of it for "
        f"{system.os.capitalize()} on {system.arch}; to test AMD GPUs here, build it from source"
    )


def _open_cuda(host: Host) -> Gpu:
    _load(_CUDA_LIBRARY, "the CUDA driver", _INSTALL_CUDA)
    if not _importable("cuda.bindings"):
        raise NoRuntime(f"cuda-bindings is not installed; {_INSTALL_CUDA_BINDINGS}")
    try:
        from planrunner.gpu.nvidia.runtime import CudaGpu

        return CudaGpu(host)
    except (ImportError, RuntimeError) as error:
        raise NoRuntime(f"cuda-bindings did not load ({error}); {_INSTALL_CUDA_BINDINGS}") from None


def _load(library: str, what: str, remedy: str) -> None:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        is_absent = isinstance(error, FileNotFoundError) or any(
            sign in str(error) for sign in (f"{library}: cannot open shared", "(no such file)")
        )
        problem = f"({library}) was not found" if is_absent else f"did not load ({error})"
        raise NoRuntime(f"{what} {problem}; {remedy}") from None


def _importable(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:  # Its parent is missing.
        return False
