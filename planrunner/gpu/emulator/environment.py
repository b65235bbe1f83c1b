"""What a new process needs in its environment to get emulated GPUs under the real runtime."""

import ctypes.util
import os
import shlex
from functools import partial
from pathlib import Path

from planrunner.core.machine import Machine
from planrunner.gpu.amd import installation
from planrunner.gpu.emulator.build import emulator_library
from planrunner.gpu.emulator.cache import cache_folder, cached
from planrunner.gpu.emulator.hardware import Hardware, driver_files
from planrunner.gpu.protocol import NoRuntime

_ROCM_PACKAGE = "hip-runtime-amd=6.3.3"


def fetch_command() -> str:
    """The command that installs ROCm where the emulator looks for it."""
    folder = shlex.quote(str(cache_folder() / "rocm"))
    return f"micromamba create -y -p {folder} -c conda-forge {_ROCM_PACKAGE}"


def emulator_environment(hardware: Hardware, machine: Machine) -> dict[str, str | None]:
    """The variables to change. The first use builds the emulator. Raises `NoRuntime`."""
    if (machine.os, machine.arch) != ("linux", "x86_64"):
        raise NoRuntime("it needs Linux on x86-64; --backend sim works everywhere")
    rocm = _choose_rocm()
    files = driver_files(hardware, machine)
    comgr = installation.find_library("amd_comgr", os.environ | rocm)
    return {
        **rocm,
        "LD_PRELOAD": _preloadable(emulator_library()),
        "PLANRUNNER_EMULATOR_ROOT": str(cached("machine", files, partial(_write, files))),
        "PLANRUNNER_EMULATOR_ARCH": hardware.arch,
        "PLANRUNNER_EMULATOR_GPUS": str(hardware.gpus),
        "PLANRUNNER_EMULATOR_BYTES": str(hardware.gpu_bytes),
        "PLANRUNNER_EMULATOR_COMGR": str(comgr or ctypes.util.find_library("amd_comgr")),
        # Owners of Radeons often have this set. It would have the runtime compile for theirs.
        "HSA_OVERRIDE_GFX_VERSION": None,
    }


def _choose_rocm() -> dict[str, str]:
    """Choose the ROCm that the user names, else that of `fetch_command`, else the system's."""
    fetched = {"ROCM_PATH": str(cache_folder() / "rocm")}
    if not installation.root_variable(os.environ) and installation.find_library(
        installation.RUNTIME, fetched
    ):
        return fetched
    remedy = f"fetch it (120 MB) with: {fetch_command()}"
    try:
        runtime = installation.find_runtime(os.environ)
    except NoRuntime as error:
        raise NoRuntime(f"{error} and {remedy}") from None
    if not (runtime or ctypes.util.find_library(installation.RUNTIME)):
        raise NoRuntime(f"ROCm was not found; set ROCM_PATH to where it is, or {remedy}")
    return {}


def _preloadable(library: Path) -> str:
    if {" ", ":"} & set(str(library)):
        raise NoRuntime(
            f"LD_PRELOAD cannot name {str(library)!r}, which has a space or a colon in it; "
            "set XDG_CACHE_HOME to a folder with neither"
        )
    return str(library)


def _write(files: dict[str, str], root: Path) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "ascii")
