"""The simulator's code objects. One names its architecture, and stands for the built-in kernels."""

import re

from planrunner.core.errors import Unsupported
from planrunner.gpu import data_kernels
from planrunner.gpu.kernels import builtin_source
from planrunner.gpu.sim.status import HipError

_HEADER = b"planrunner simulated code object for "
_IMAGE = re.compile(re.escape(_HEADER) + rb"([^\n]*)\n\0*")
_REAL_FORMATS = {
    "an ELF code object": rb"\x7fELF",
    "an offload bundle": rb"__CLANG_OFFLOAD_BUNDLE__|CCOB",
    "a fat binary": rb"\x50\xed\x55\xba|\xb1\x43\x62\x46",
    "PTX": rb"(?:[ \t\r]*(?://[^\n]*)?\n)*[ \t]*\.version\s",
}
_REMEDY = "it runs only the built-in kernels, so use a real GPU"


def build_image(source: str, name: str, arch: str) -> bytes:
    if source != builtin_source() and source != data_kernels.source():
        raise Unsupported(f"the simulator cannot compile {name}: {_REMEDY}")
    return _HEADER + arch.encode() + b"\n"


def image_arch(image: bytes) -> str:
    if ours := _IMAGE.fullmatch(image):
        return ours[1].decode(errors="replace")
    for description, start in _REAL_FORMATS.items():
        if re.match(start, image):
            raise Unsupported(f"the simulator cannot load {description}: {_REMEDY}")
    raise HipError("hipErrorInvalidImage", "this is not a code object")
