"""What the system shows of a vendor's compute driver. No GPU library is loaded, no GPU opened."""

import ctypes
import errno
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from planrunner.gpu.visibility import filters, hides_every_gpu

_VENDORS = {"hip": "AMD", "cuda": "NVIDIA"}
_CONTROL_FILES = {"hip": "dev/kfd", "cuda": "dev/nvidiactl"}
_WINDOWS_LIBRARIES = {"hip": "amdhip64*.dll", "cuda": "nvcuda.dll"}
_WSL_CUDA = "usr/lib/wsl/lib/libcuda.so.1"


def compute_driver(
    name: str, environ: Mapping[str, str] = os.environ, root: Path = Path("/")
) -> str | None:
    """Evidence that the driver is there with a GPU meant for this process, or None."""
    if hides_every_gpu(name, environ):
        return None
    if sys.platform == "win32":
        evidence = _windows_libraries(name, environ)
    elif name == "cuda" and (root / _WSL_CUDA).exists():
        evidence = [root / _WSL_CUDA]
    else:
        evidence = [file for file in _gpu_files(name, root) if _access(file) in (0, errno.EACCES)]
    return f"{_VENDORS[name]}'s compute driver is present ({evidence[0]})" if evidence else None


def why_no_device(
    name: str, environ: Mapping[str, str] = os.environ, root: Path = Path("/")
) -> str:
    """The likeliest reason that a runtime found no GPU, with its remedy."""
    settings = " and ".join(f"{key}={value!r}" for key, value in filters(name, environ).items())
    if hides_every_gpu(name, environ):
        return f"every GPU is hidden by {settings}; unset that, or ask the scheduler for a GPU"
    if sys.platform == "linux" and (problem := _device_file_problem(name, root)):
        return problem
    if sys.platform == "win32" and not _windows_libraries(name, environ):
        return f"System32 has no {_WINDOWS_LIBRARIES[name]}; install {_VENDORS[name]}'s driver"
    if settings:
        return f"{settings} may name a GPU that is not there; correct or unset that"
    return "check that the driver is loaded, and that this runtime supports it and the GPU"


def nvidia_driver_version(root: Path = Path("/")) -> tuple[int, ...]:
    """The driver's release, such as 580.178.04, which CUDA does not report. Empty if unknown."""
    try:
        banner = (root / "proc/driver/nvidia/version").read_text("ascii", "replace")
    except OSError:
        return ()
    release = re.search(r" (\d+(?:\.\d+)+) ", banner.partition("\n")[0])
    return tuple(map(int, release[1].split("."))) if release else ()


def amdgpu_version(root: Path = Path("/")) -> tuple[int, ...]:
    """The version of AMD's packaged driver. Empty for Linux's own, which states none."""
    try:
        text = (root / "sys/module/amdgpu/version").read_text("ascii", "replace")
    except OSError:
        return ()
    release = re.match(r"\d+(\.\d+)+", text)
    return tuple(map(int, release[0].split("."))) if release else ()


def _windows_libraries(name: str, environ: Mapping[str, str]) -> list[Path]:
    system = Path(environ.get("SYSTEMROOT", "C:/Windows"), "System32")
    return sorted(system.glob(_WINDOWS_LIBRARIES[name]))


def _device_file_problem(name: str, root: Path) -> str | None:
    control, gpus = root / _CONTROL_FILES[name], _gpu_files(name, root)
    if not control.exists():
        return (
            f"{control} does not exist; load {_VENDORS[name]}'s kernel driver, "
            "or in a container, pass its devices in"
        )
    refusals = {file: _access(file) for file in (control, *gpus)}
    if not refusals[control] and any(not refusals[gpu] for gpu in gpus):
        return None
    for file, refusal in refusals.items():
        if refusal == errno.EACCES:
            return f"this user may not open {file}; join its group (often render or video)"
    return "no GPU is within this process's reach; ask the scheduler or the container for one"


def _gpu_files(name: str, root: Path) -> list[Path]:
    if not (root / _CONTROL_FILES[name]).exists():
        return []
    if name == "cuda":
        return sorted(root.glob("dev/nvidia[0-9]*"))
    nodes = sorted(root.glob("sys/class/kfd/kfd/topology/nodes/*/properties"))
    return [root / f"dev/dri/renderD{minor}" for minor in map(_render_minor, nodes) if minor]


def _render_minor(properties: Path) -> int | None:
    """A topology node's render minor. None for a CPU, or a GPU that a cgroup hides."""
    try:
        values = dict(re.findall(r"^(\w+) (\d+)$", properties.read_text("ascii"), re.MULTILINE))
    except OSError:
        return None
    return int(values.get("drm_render_minor", 0)) if int(values.get("simd_count", 0)) else None


def _access(file: Path) -> int:
    """0, or the errno: EACCES from the file's mode, and EPERM from a scheduler's device cgroup."""
    refused = ctypes.CDLL(None, use_errno=True).access(os.fsencode(file), os.R_OK | os.W_OK)
    return ctypes.get_errno() if refused else 0
