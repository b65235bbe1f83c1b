"""Calls, constants and types as the vendors' own headers spell them."""

from __future__ import annotations

import re
from typing import Any

from planrunner.codegen import c_names
from planrunner.codegen.target import Api
from planrunner.codegen.values import Untranslatable
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.cuda import cuda_call
from planrunner.hip.table import Call


def _camel_case(name: str) -> str:
    with_dimensions = re.sub(r"\dd(?=_|$)", lambda found: found[0].upper(), name)
    return re.sub("_(.)", lambda found: found[1].upper(), with_dimensions)


def _bare(struct: kinds.Struct) -> str:
    return re.sub("^(hip_?|cuda|HIP_|CUDA_)", "", struct.c_name)


class Headers(Api):
    @property
    def _is_cuda(self) -> bool:
        return self.vendor == "nvidia"

    def _is_the_drivers(self, call: Call) -> bool:
        return self._is_cuda and (cuda := cuda_call(call)) is not None and cuda.is_the_drivers

    def function(self, call: Call) -> str:
        return cuda.name if self._is_cuda and (cuda := cuda_call(call)) else call.name

    def constant(self, kind: kinds.Enum, name: str) -> str:
        self.number(kind, name)
        prefixes, spelt = (
            (kind.cuda_prefixes, kind.cuda_spelt) if self._is_cuda else (kind.prefixes, kind.spelt)
        )
        if name in spelt or not prefixes:
            return spelt.get(name, name)
        prefix = prefixes[0]
        spelling = prefix + (name.upper() if prefix.endswith("_") else _camel_case(f"_{name}"))
        for by_rule, real in c_names.WORDS.items():
            spelling = spelling.replace(by_rule, real)
        return spelling

    def statuses(self, name: str, call: str) -> list[str]:
        if name == "hipSuccess":
            return [self.respelt(name)]
        if not name.startswith("hipError"):
            return []
        if not self._is_cuda:
            return [name]
        short = name.removeprefix("hipError")
        names = c_names.CUDA_STATUSES.get(short, short).split()
        if short == "NotFound" and call.startswith(("cuModuleUnload", "cuModuleGetFunction(")):
            names.append("InvalidResourceHandle")  # The runner calls this refusal by HIP's name.
        return [each if each.isdigit() else f"cudaError{each}" for each in names]

    def named_handle(self, kind: kinds.Resource, name: str) -> str:
        return self.respelt("hipStreamPerThread")

    def handle_type(self, noun: str) -> str:
        if noun not in c_names.HANDLES:
            raise Untranslatable(f"a handle of the type {noun}")
        return c_names.HANDLES[noun][self._is_cuda]

    def record_type(self, kind: kinds.Struct | kinds.Opaque, call: Call) -> str:
        if isinstance(kind, kinds.Opaque):
            types = next(found for end, found in c_names.OPAQUE.items() if call.name.endswith(end))
            return types[self._is_cuda]
        if self._is_the_drivers(call):
            return c_names.DRIVERS_STRUCTS.get(kind.c_name, kind.c_name)
        return kind.c_name.removesuffix("R0600")

    def field(self, path: str, struct: kinds.Struct, name: str) -> str:
        if path.endswith("*"):
            return path.removesuffix("*") + name.upper()
        renamed = (
            names for structs, names in c_names.FIELDS.items() if _bare(struct) in structs.split()
        )
        return (
            f"{path}.{next((names[name] for names in renamed if name in names), _camel_case(name))}"
        )

    def member(self, path: str, struct: kinds.Struct, name: str, case: Any) -> str:
        member = c_names.CASES[_bare(struct)].get(case, "reserved1")
        if self._is_cuda and member == "kernel":  # The table has the driver's struct for it.
            return f"((CUDA_KERNEL_NODE_PARAMS&){path}.{member})"
        return f"{path}.{member}"

    def needs_cast(self, kind: kinds.Kind, call: Call) -> bool:
        if isinstance(kind, kinds.Flags) and kind.noun == "handle type":  # An enum, in C.
            return True
        if isinstance(kind, kinds.Struct):
            return bool(call.in_rocm_6)
        if isinstance(kind, kinds.AnyPointer):
            return True
        if not self._is_the_drivers(call):
            return False
        if isinstance(kind, kinds.Enum) and not isinstance(kind, kinds.Flags):
            return not kind.cuda_prefixes[0].startswith("CU_")
        return isinstance(kind, kinds.Memory) or getattr(kind, "noun", "") in ("array", "mipmap")

    def respelt(self, source: str) -> str:
        """Rename HIP's names in the helpers for CUDA. They use only what has a CUDA equivalent."""
        if not self._is_cuda:
            return source
        types = dict(c_names.HANDLES.values())

        def rename(found: re.Match[str]) -> str:
            name = found[0]
            if name in CALLS:
                return self.function(CALLS[name])
            return types.get(name) or "cuda" + name.removeprefix("hip").replace(
                "HostMalloc", "HostAlloc"
            )

        return re.sub(r"\bhip[A-Z]\w+", rename, source)
