"""Which ROCm libraries a process will load. Nothing here loads one.

The order is LD_PRELOAD, LD_LIBRARY_PATH, ROCM_PATH, ROCm's own wheels, /opt/rocm, and then the
system's loader. So a build that a C++ program would get is the build that is tested.
On Windows it is ROCM_PATH, ROCm's own wheels, and then the driver's or the HIP SDK's, if newer.
"""

import re
import sys
from collections.abc import Iterable, Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from planrunner.gpu.protocol import NoRuntime

RUNTIME = "amdhip64"
_ROOT_VARIABLES = ("ROCM_PATH", "ROCM_HOME")
_DEFAULT_ROOT = Path("/opt/rocm")


def find_library(name: str, environ: Mapping[str, str]) -> Path | None:
    """The file for a name such as `hiprtc`. None leaves it to the system's loader."""
    if found := overriding_library(name, environ):
        return found
    if variable := root_variable(environ):
        return _in_root(name, Path(environ[variable]))
    if find_spec("rocm_sdk"):
        wheel: Path = import_module("rocm_sdk").find_libraries(RUNTIME)[0]
        return _in_folders(name, [wheel.parent])
    if sys.platform == "win32":
        return _in_folders(name, _windows_folders(name, environ))
    return _in_root(name, _DEFAULT_ROOT)


def loadable_name(name: str, environ: Mapping[str, str]) -> str:
    """What to give the system's loader."""
    bare = f"{name}.dll" if sys.platform == "win32" else f"lib{name}.so"
    return str(find_library(name, environ) or bare)


def _windows_folders(name: str, environ: Mapping[str, str]) -> list[Path]:
    """The folders to search on Windows. A driver has a comgr too, but hiprtc needs the SDK's."""
    driver = [Path(environ.get("SYSTEMROOT", "C:/Windows"), "System32")]
    sdk = [Path(environ["HIP_PATH"], "bin")] if environ.get("HIP_PATH") else []
    return driver + sdk if name == RUNTIME else sdk or driver


def overriding_library(name: str, environ: Mapping[str, str]) -> Path | None:
    """The file that the loader's variables put ahead of any installation's."""
    if sys.platform == "win32":
        return None
    for entry in re.split("[ :]", environ.get("LD_PRELOAD", "")):
        if Path(entry).match(f"*/lib{name}.so*"):
            return Path(entry).absolute()
    folders = filter(None, environ.get("LD_LIBRARY_PATH", "").split(":"))
    return _in_folders(name, map(Path, folders))


def root_variable(environ: Mapping[str, str]) -> str | None:
    return next(filter(environ.get, _ROOT_VARIABLES), None)


def find_runtime(environ: Mapping[str, str]) -> Path | None:
    """As `find_library`, but a ROCM_PATH that is no ROCm raises `NoRuntime`."""
    found = find_library(RUNTIME, environ)
    if (variable := root_variable(environ)) and not (found and Path(environ[variable]).is_dir()):
        file = f"bin\\{RUNTIME}_N.dll" if sys.platform == "win32" else f"lib/lib{RUNTIME}.so"
        raise NoRuntime(
            f"{variable} is {environ[variable]!r}, which has no {file}; "
            "set it to where ROCm is, or unset it"
        )
    return found


def own_cxx_library(environ: Mapping[str, str]) -> Path | None:
    """The libstdc++ that this ROCm came with, as conda's does.

    A process keeps the first libstdc++ that it loads, and the system's may be too old for ROCm.
    """
    libraries = (find_library(name, environ) for name in (RUNTIME, "amd_comgr"))
    beside = (library.with_name("libstdc++.so.6") for library in libraries if library)
    return next(filter(Path.exists, beside), None)


def rocm_version(runtime: Path) -> tuple[int, ...] | None:
    """The release that a library belongs to, from AMD's packages or conda's records."""
    root = runtime.resolve().parent.parent
    stated = [file.read_text("ascii", "replace") for file in root.glob(".info/version")]
    stated += [file.name for file in root.glob("conda-meta/hip-runtime-amd-[0-9]*.json")]
    release = re.search(r"(\d+)\.(\d+)\.(\d+)", " ".join(stated))
    return tuple(map(int, release.groups())) if release else None


def _in_root(name: str, root: Path) -> Path | None:
    if sys.platform == "win32":
        return _in_folders(name, [root / "bin"])
    return _in_folders(name, [root / "lib", root / "lib64", *root.glob("lib/*-linux-gnu")])


def _in_folders(name: str, folders: Iterable[Path]) -> Path | None:
    if sys.platform == "win32":
        return _newest_dll(name, folders)
    for folder in folders:
        if files := sorted(folder.glob(f"lib{name}.so*")):
            return files[0].absolute()
    return None


def _newest_dll(name: str, folders: Iterable[Path]) -> Path | None:
    """The DLL with the highest version, as in amdhip64_6.dll. The first folder wins a tie."""
    versions = {
        file.absolute(): int(match[1] or 0)
        for folder in folders
        for file in folder.glob(f"{name}*.dll")
        if (match := re.fullmatch(rf"{name}_?(\d*)", file.stem.lower()))
    }
    return max(versions, key=versions.__getitem__, default=None)
