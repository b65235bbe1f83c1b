"""Drafts a declaration for a function that the table lacks, from hip-python's own."""

from __future__ import annotations

import ctypes
import re
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

from planrunner.core.errors import PlanMistake, Unsupported
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.kinds import Kind
from planrunner.hip.resources import Pointer, Stream
from planrunner.hip.table import Call, snake_case

Shape = Literal["out", "mapping", "text", "other"] | int
"""How a plan wrote an argument. A number is the length of a list."""

_LONGEST_TEXT = 65536
_NOUNS = {"mem_pool": "pool", "graph_node": "node"}
_INTEGERS = {
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "long long": "int64",
    "size_t": "uint64",
    "uintptr_t": "uint64",
    "_Bool": "uint8",
}


class _Member(NamedTuple):
    type: str
    name: str
    length: int | None


def _members(declarations: list[str]) -> list[_Member]:
    found = (re.fullmatch(r"\s*(.*?) ?(\w+)(?:\[(\d+)\])?\s*", each) for each in declarations)
    return [_Member(m[1], m[2], int(m[3]) if m[3] else None) for m in found if m]


class Header:
    """cyhip.pxd, which has every prototype and struct."""

    def __init__(self, pxd: Path) -> None:
        text = re.sub(r'#.*| ".*?"|\bconst\b ?', "", pxd.read_text("utf-8"))
        prototypes = re.findall(r"^cdef (.*?) ?\b(hip\w+)\((.*)\)", text, re.M)
        self.functions = {name: (result, inside) for result, name, inside in prototypes}
        typedefs = re.findall(r"ctypedef (?!struct |enum )([\w *]+?) ?(\w+) *$", text, re.M)
        self._aliases = {name: meaning for meaning, name in typedefs}
        self._aliases |= dict.fromkeys(re.findall(r"ctypedef .*\(\*(\w+)", text), "void *")
        blocks = re.findall(r"^( *)\w+ (struct|union|enum) (\w+):\n((?:\1 +.*\n|\n)+)", text, re.M)
        self._bodies = {name: (sort, body.splitlines()) for _, sort, name, body in blocks}

    @cached_property
    def _python_layer(self) -> Any:
        return import_module("rocm.bindings.hip")

    @cached_property
    def constants(self) -> dict[str, int]:
        """Enums' and flags' values, by C name."""
        everything = vars(self._python_layer)
        found = {name: value for name, value in everything.items() if isinstance(value, int)}
        for each in everything.values():
            found |= getattr(each, "__members__", {}) if isinstance(each, type) else {}
        return {name: int(value) for name, value in found.items()}

    def draft(self, function: str, shapes: tuple[Shape, ...]) -> Call:
        """Draft a declaration. `shapes` says which pointers are outputs, since C does not."""
        result, inside = self.functions[function]
        members = _members(inside.split(","))
        if len(shapes) != len(members):
            raise wrong_count(function, [member.name for member in members], len(shapes))
        call = Call(
            function,
            "",
            cuda=None,
            returns=None if result == "hipError_t" else self._kind(result),
            taints=True,  # Nothing is known of what it leaves behind.
            is_listed=False,
        )
        for member, shape in zip(members, shapes, strict=True):
            call.parameters[member.name] = self._argument(member, shape)
        return call

    def _argument(self, member: _Member, shape: Shape) -> Kind:
        target = self._target(member.type)
        if target is None:
            if shape == "out":
                raise PlanMistake(f"{member.name} is not a pointer, so it cannot be `out`")
            return self._kind(member.type)
        if shape == "out":
            is_text = target == "char"
            return kinds.Out(kinds.Chars(_LONGEST_TEXT) if is_text else self._pointee(target))
        if isinstance(shape, int):
            return kinds.Ref(kinds.Array(self._pointee(target), shape))
        if member.type == "hipStream_t":
            return kinds.AnyPointer(Stream.noun, named=Stream.named)
        if shape == "text" and target in ("char", "void"):
            return kinds.Text
        return (
            kinds.Ref(self._pointee(target)) if shape == "mapping" else kinds.AnyPointer("pointer")
        )

    def _target(self, c_type: str) -> str | None:
        """What a pointer points to."""
        if c_type.endswith("*"):
            return c_type[:-1].strip()
        return self._target(self._aliases[c_type]) if c_type in self._aliases else None

    def _pointee(self, c_type: str) -> Kind:
        return kinds.Unsigned64 if c_type == "void" else self._kind(c_type)

    def _kind(self, c_type: str) -> Kind:
        if c_type == "char *":
            return kinds.Text
        if target := self._target(c_type):
            noun = snake_case(c_type.removesuffix("_t"))
            is_handle = c_type in self._aliases and target != "void"
            return kinds.AnyPointer(_NOUNS.get(noun, noun)) if is_handle else Pointer
        if declared := _declared_structs().get(c_type):
            return declared
        if c_type in self._bodies:
            return self._defined(c_type)
        return self._kind(self._aliases[c_type]) if c_type in self._aliases else _number(c_type)

    def _defined(self, name: str) -> Kind:
        sort, lines = self._bodies[name]
        if sort == "enum":
            names = (line.split()[0] for line in lines if line.strip())
            return kinds.Enum(name, "", {n: self.constants[n] for n in names}, c_type=ctypes.c_int)
        struct = (kinds.Union if sort == "union" else kinds.Struct)(name)
        for member in _members(lines):
            kind = self._kind(member.type)
            if member.length:
                is_text = member.type == "char" and "reserved" not in member.name
                kind = kinds.Chars(member.length) if is_text else kinds.Array(kind, member.length)
            words = re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", member.name).lower()
            struct.fields[words] = kind(default=None) if sort == "union" else kind
        self._require_true_layout(struct)
        return struct

    def _require_true_layout(self, struct: kinds.Struct) -> None:
        """Refuse a struct whose size is wrong: the file flattens anonymous unions into it."""
        from planrunner.gpu.marshalling import codec_for

        wrapper = getattr(self._python_layer, struct.c_name, None)
        size = ctypes.sizeof(codec_for(struct, "amd").c_type)
        if wrapper and wrapper().c_sizeof() != size:
            raise Unsupported(f"hip-python does not give the layout of {struct.c_name}")


def _number(c_type: str) -> Kind:
    if c_type in ("float", "double"):
        return kinds.Real(getattr(ctypes, f"c_{c_type}"))
    bare = re.sub("^(un)?signed ?", "", c_type) or "int"
    name = "u" * c_type.startswith("unsigned") + _INTEGERS.get(bare, bare.removesuffix("_t"))
    if not hasattr(ctypes, f"c_{name}"):
        raise Unsupported(f"hip-python does not give the layout of {c_type}")
    return (
        kinds.Bytes(getattr(ctypes, f"c_{name}"))
        if name[0] == "u"
        else kinds.Integer(getattr(ctypes, f"c_{name}"))
    )


@cache
def _declared_structs() -> dict[str, Kind]:
    used = kinds.kinds_in(kind for call in CALLS.values() for kind in call.parameters.values())
    structs = (kind for kind in used if isinstance(kind, kinds.Struct))
    # Copy the kind without the defaults and guards of the call that it was found in.
    return {
        each.c_name: type(each)(each.c_name, cuda=kinds.NAMESAKE, **each.fields) for each in structs
    }


def wrong_count(function: str, names: list[str], given: int) -> PlanMistake:
    return PlanMistake(f"{function} takes [{', '.join(names)}], and args has {given}")


@cache
def header() -> Header | None:
    """hip-python's header, or None if hip-python is not installed."""
    layer = find_spec("rocm") and find_spec("rocm.bindings.cyhip")
    return Header(Path(layer.origin).with_name("cyhip.pxd")) if layer and layer.origin else None
