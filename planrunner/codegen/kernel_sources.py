"""The kernels' source, as text in a reproducer. It is compiled at run time, as the case's was."""

from __future__ import annotations

import re
from itertools import count
from pathlib import Path

from planrunner.codegen.helpers import names_in
from planrunner.codegen.values import Untranslatable, spelt
from planrunner.core.machine import Machine
from planrunner.engine.images import Source
from planrunner.gpu import compilers
from planrunner.gpu.kernels import builtin_source
from planrunner.gpu.marshalling import Vendor

_BUILTIN = "BUILTIN_KERNELS"
_DEFINES = re.compile(
    r"^#define (\w+)|^typedef .* (\w+);|^(?:extern|static|template|__device__).*? (\w+)\(", re.M
)
_HIP_INCLUDE = re.compile(rf'^[ \t]*#[ \t]*include[ \t]*[<"]{compilers.HEADER_NAME}[>"].*', re.M)
_INTEGER_TYPE = re.compile(r"\b(u?)int(8|16|32|64)_t\b")


class KernelSources:
    def __init__(self, vendor: Vendor, machine: Machine) -> None:
        self._lacks_integers = vendor == "amd" and tuple(machine.runtime_version) >= (7,)
        self._is_cuda = vendor == "nvidia"
        self._names: dict[str, str] = {}

    def arguments_for(self, source: Source) -> str:
        """The arguments with which the C++ helper `compile` compiles this source."""
        if source.text == builtin_source():
            return _BUILTIN
        if source.headers:
            raise Untranslatable(f"{source.name}, which includes headers of your own")
        name = self._names.setdefault(source.text, f"KERNELS_{len(self._names) + 1}")
        options = [option for option in source.options if not option.startswith("-I")]
        return f"{name}, {{{spelt(*options)}}}" if options else name

    def definitions(self, program: str) -> list[str]:
        used = set(names_in(program))
        texts = {name: self._whole(text) for text, name in self._names.items() if name in used}
        if _BUILTIN in used:
            texts[_BUILTIN] = _builtins_named_in(program)
        definitions = [f"const char* const {name} = {_raw(text)};" for name, text in texts.items()]
        if "BUILTIN_NAMES" in used:
            names = re.findall(r"__global__ void (\w+)", texts[_BUILTIN])
            definitions.append(f"const char* const BUILTIN_NAMES[] = {{{spelt(*names)}}};")
        return definitions

    def _whole(self, text: str) -> str:
        """The source, with the declarations that the runner would also give the compiler."""
        header = Path(compilers.__file__).with_name("hip_runtime.h").read_text("utf-8")
        offered = {"".join(found) for found in _DEFINES.findall(header)}
        if not self._is_cuda:
            offered = {name for name in offered if name.startswith("hip") and name[-2] == "_"}
        above = header.replace("#pragma once\n", "") if offered.intersection(names_in(text)) else ""
        if self._lacks_integers:
            types = sorted(set(_INTEGER_TYPE.findall(text)))
            above += "".join(
                f"typedef __{u.upper()}INT{n}_TYPE__ {u}int{n}_t;\n"
                for u, n in types
                if f"{u}int{n}_t;" not in text
            )
        return above + _HIP_INCLUDE.sub("", text)


def _builtins_named_in(program: str) -> str:
    """The paragraphs that define a kernel which the program asks for, and what those use."""
    paragraphs = builtin_source().split("\n\n")
    if "FunctionCount" in program:
        return builtin_source()
    wanted, kept = set(re.findall(r'"(\w+)"', program)), []
    for paragraph in reversed(paragraphs):
        if wanted.intersection(map("".join, _DEFINES.findall(paragraph))):
            kept.append(paragraph.strip())
            wanted.update(names_in(paragraph))
    return "\n\n".join(reversed(kept)) if kept else builtin_source()


def _raw(text: str) -> str:
    """Quote text as a raw string literal, with a delimiter that the text does not contain."""
    fences = (f"hip{number or ''}" for number in count())
    fence = next(each for each in fences if f'){each}"' not in text)
    return f'R"{fence}(\n{text.rstrip()}\n){fence}"'
