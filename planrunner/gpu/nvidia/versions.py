"""Refuses a CUDA that is too new for the driver, since its errors would look like a bad GPU's.

Within one major version, any driver will do.
"""

from cuda.bindings import driver as cu
from cuda.bindings import nvrtc

from planrunner.gpu.protocol import NoRuntime

_OLDEST_CUDA = 12
_FIRST_DRIVER = {12: 525, 13: 580}


def bindings_major() -> int:
    return int(cu.CUDA_VERSION) // 1000


def check_bindings() -> None:
    _check("cuda-bindings", bindings_major())


def check_compiler() -> None:
    """Check NVRTC's version, which takes a tenth of a second. Only kernels need it installed."""
    try:
        status, major, _ = nvrtc.nvrtcVersion()
    except RuntimeError:
        return
    if not status:
        _check("NVRTC", major)


def install_command() -> str:
    """The command that installs the bindings and NVRTC that suit this driver."""
    major = _driver_major()
    return (
        f'pip install "cuda-bindings[all]=={major}.*"'
        if major
        else 'pip install "cuda-bindings[all]"'
    )


def _driver_major() -> int:
    """The newest major CUDA version that the driver runs, or 0 if unknown. Needs no cuInit."""
    try:
        status, version = cu.cuDriverGetVersion()
    except RuntimeError:  # There is no driver, and compiling needs none.
        return 0
    return 0 if status else int(version) // 1000


def _check(part: str, major: int) -> None:
    supported = _driver_major()
    if not 0 < supported < major:
        return
    remedy = "update the driver"
    if major in _FIRST_DRIVER:
        remedy += f" to {_FIRST_DRIVER[major]} or later"
    if supported >= _OLDEST_CUDA:
        # pip leaves the newer NVRTC behind, and the older bindings would load it.
        remedy += f", or run `pip uninstall -y nvidia-cuda-nvrtc` and then `{install_command()}`"
    raise NoRuntime(
        f"{part} is for CUDA {major}, and this NVIDIA driver runs only CUDA {supported}; {remedy}"
    )
