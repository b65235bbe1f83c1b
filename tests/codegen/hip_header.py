"""HIP's newest headers, made from hip-python's declarations. No package has the real ones."""

import re
from importlib import import_module
from pathlib import Path

from planrunner.gpu.emulator.cache import cached
from tests.gpu import pxd

_BLOCK = re.compile(
    r"^( *)c(?:type)?def (struct|union|enum) (\w+)(?: \".*\")?:\n((?:\1 +.*\n)+)|^ *ctypedef (.*)",
    re.M,
)
_AS_IN_THE_HEADER = """
#pragma once
#include <stddef.h>
#include <stdint.h>
#define _Bool bool
#define hipStreamPerThread ((hipStream_t)2)
#define hipGetDeviceProperties hipGetDevicePropertiesR0600
#define hipChooseDevice hipChooseDeviceR0600
"""
_ONLY_IN_ROCM_6 = """
struct HIP_MEMSET_NODE_PARAMS {
  hipDeviceptr_t dst; size_t pitch; unsigned value, elementSize; size_t width, height;
};
"""


def _declaration(text):
    return re.sub(r"(\w+(?: \*)*) ?(\[\d+\]) (\w+)", r"\1 \3\2", text.strip())


def _types(text, constants):
    for _, sort, name, body, alias in _BLOCK.findall(text):
        members = [line.strip() for line in body.splitlines() if line.strip() not in ("", "pass")]
        if alias:
            yield f"typedef {alias};"
        elif sort == "enum":
            names = (member.split()[0] for member in members)
            yield f"enum {name} {{{', '.join(f'{n} = {constants[n]}' for n in names)}}};"
        elif not members:
            yield f"{sort} {name};"
        elif "|" in (real := pxd.AS_IN_THE_HEADER.get(name, "")):
            parts = (
                f"union {{{p.replace('|', ';')};}}" if "|" in p else p for p in real.split(";")
            )
            yield f"struct {name} {{{'; '.join(parts)};}};"
        else:
            yield f"{sort} {name} {{{real or '; '.join(map(_declaration, members))};}};"


def _header(layer):
    source = Path(import_module(f"rocm.bindings.cy{layer}").__file__).with_name(f"cy{layer}.pxd")
    text = re.sub(r"#.*|ctypedef bint.*", "", source.read_text("utf-8"))
    constants = pxd.constants(f"rocm.bindings.{layer}")
    types = "\n".join(_types(text, constants))
    functions = re.findall(r"^cdef (.*?\bhip\w+\(.*\)) *(?:except|no)", text, re.M)
    named = set(re.findall(r"\w+", types + " ".join(functions)))
    macros = (
        f"#define {name} {value % 2**32 if value < -2 else value}"
        for name, value in constants.items()
        if name not in named and name.startswith(("hip", "HIP_TRSF")) and layer == "hip"
    )
    prototypes = "\n".join(f"{each};" for each in functions)
    return "\n".join([*macros, types, 'extern "C" {', prototypes, "}"])


def include_folder():
    extras = "".join(f'extern "C" hipError_t {n}({p});\n' for n, p in pxd.IN_HIP_EXT.items())
    files = {
        "hip_runtime_api.h": _AS_IN_THE_HEADER + _header("hip") + _ONLY_IN_ROCM_6,
        "hiprtc.h": "#pragma once\n#include <hip/hip_runtime_api.h>\n" + _header("hiprtc"),
        "hip_ext.h": "#pragma once\n#include <hip/hip_runtime_api.h>\n" + extras,
    }

    def write(folder):
        (folder / "hip").mkdir()
        for name, text in files.items():
            (folder / "hip" / name).write_text(text)

    return cached("hip-headers", files, write)
