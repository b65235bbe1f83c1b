"""A call's inputs: from what a plan wrote, with the table's defaults, to C++ arguments."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from planrunner.codegen.kernel_arguments import pack
from planrunner.codegen.operators import mapped
from planrunner.codegen.target import number_type
from planrunner.codegen.translator import Translator
from planrunner.codegen.values import (
    NULL,
    Buffer,
    Code,
    Handle,
    Opaque,
    Sequence,
    Untranslatable,
    as_code,
    is_known,
    items_of,
    known,
    quoted,
    spelt,
)
from planrunner.core.errors import PlanMistake
from planrunner.core.values import describe
from planrunner.gpu.marshalling import with_defaults
from planrunner.hip import kinds
from planrunner.hip.kinds import REQUIRED, Derived, Kind, Values
from planrunner.hip.table import Call
from planrunner.steps.hip.inputs import inner_kind
from planrunner.steps.hip.reading import offered_fields, reader_for

_INTEGER_HANDLES = ("texture", "surface", "physical allocation")
"""In CUDA these are numbers, so their null is 0."""


def complete(t: Translator, fields: Mapping[str, Kind], given: Mapping[str, Any]) -> Values:
    """Fill in defaults in the interpreter's order, with choices and formulas last."""
    values = Values({name: value for name, value in given.items() if name not in fields})

    def order(name: str) -> tuple[bool, bool]:
        kind = fields[name]
        return isinstance(kind.default, Derived), isinstance(inner_kind(kind), kinds.Choice)

    for name in sorted(fields, key=order):
        kind, value = fields[name], given.get(name)
        if counted := [n for n, k in fields.items() if getattr(k, "length", None) == name]:
            lists = (values.get(each) for each in counted)
            value = next((each.length for each in lists if isinstance(each, Sequence)), value)
        if isinstance(kind.default, Derived):
            value = kind.default.formula(values) if value is None else value
        elif name not in given:
            value = _default(kind)
        values[name] = read(t, kind, value, values)
    return values


def _default(kind: Kind) -> Any:
    inner = inner_kind(kind)
    if kind.default is not REQUIRED:
        return list(kind.default) if isinstance(kind.default, tuple) else kind.default
    if isinstance(inner, kinds.Struct) and not isinstance(kind, kinds.Ref):
        return {}
    return 0 if isinstance(inner, kinds.Integer | kinds.Real | kinds.Enum) else None


def read(t: Translator, written: Kind, value: Any, siblings: Values) -> Any:
    match kind := inner_kind(written):
        case kinds.Resource():
            return handle(t, kind, value)
        case kinds.Ordinal() if value is None:
            return t.place.device
        case _ if value is None:
            return None
        case kinds.Choice():
            known(siblings[kind.by], f"a value of {kind.by}")
            return read(t, kind.chosen(siblings), value, siblings)
        case kinds.Struct():
            return complete(t, kind.fields, _as_fields(kind, value))
        case kinds.List() if isinstance(value, Sequence) and value.address:
            return value
        case kinds.List() | kinds.Array():
            items = items_of(value) if isinstance(value, list | Sequence) else [value]
            return mapped(items, lambda item: read(t, kind.of, item, siblings))
        case kinds.KernelArguments() | kinds.CodeObject():
            return value
    if isinstance(value, Code):
        return value
    return reader_for(kind).parse(known(value, "a list of flags"))


def _as_fields(kind: kinds.Struct, value: Any) -> dict[str, Any]:
    if isinstance(value, dict) and list(value) != ["handle"]:
        return {name: each for name, each in value.items() if each is not None}
    return dict(
        zip(offered_fields(kind), value if isinstance(value, list) else [value], strict=False)
    )


def handle(t: Translator, kind: kinds.Resource, value: Any) -> Handle:
    match value:
        case Handle():
            t.target.note_use(value)
            return value
        case None:
            return NULL
        case str() if value in kind.named:
            text = t.api.named_handle(kind, value)
            return Handle(text, t.api.handle_type(kind.noun), noun=kind.noun)
        case {"handle": int() as raw} | (int() as raw):
            return Buffer(f"cast({raw:#x})", "void*", noun="raw", known_size=0)
    raise PlanMistake(f"expected the {kind.noun}, not {describe(known(value, 'a handle'))}")


def check_spans(fields: Mapping[str, Kind], values: Values) -> None:
    """Refuse overruns where the sizes are known, so that they are not blamed on the driver."""
    for name, kind in fields.items():
        value = values[name]
        if isinstance(inner := inner_kind(kind), kinds.Struct) and value:
            check_spans(inner.fields, value)
        if not kind.spans or not isinstance(value, Buffer) or value.is_made_up:
            continue
        if not any(type(each) is Code for each in (value.known_size, *values.values())):
            size = values[kind.spans] if isinstance(kind.spans, str) else kind.spans(values)
            if value.known_size is not None and size > value.size:
                raise PlanMistake(f"a span of {size:,} bytes overruns the {value.size:,} of {name}")


class Inputs:
    """Writes whatever one call's arguments need declared before it."""

    def __init__(self, t: Translator, call: Call) -> None:
        self._t = t
        self._call = call

    def type_of(self, kind: Kind) -> str:
        match kind := inner_kind(kind):
            case kinds.Resource():
                noun = "buffer" if isinstance(kind, kinds.Memory) else kind.noun
                return self._t.api.handle_type(noun)
            case kinds.Integer() | kinds.Real() | kinds.Enum():
                return number_type(kind.c_type)
            case kinds.Struct() | kinds.Opaque():
                return self._t.api.record_type(kind, self._call)
            case kinds.String():
                return "const char*"
        raise Untranslatable(f"an argument of {self._call.name}")

    def argument(self, name: str, kind: Kind, value: Any, siblings: Values) -> str:
        match kind:
            case kinds.Frees():
                return self.argument(name, kind.of, value, siblings)
            case kinds.Ref() | kinds.List() | kinds.KernelArguments() if value is None:
                return "nullptr"
            case kinds.Ref():
                return self.address(kind.of, self.declare(name, kind.of, value, siblings))
            case kinds.List() if isinstance(value, Sequence):
                return f"cast({value.address})"
            case kinds.List():
                return self._list(name, kind, value, siblings)
            case kinds.KernelArguments():
                return self._kernel_arguments(kind, value)
            case kinds.Struct() | kinds.Opaque():
                return self.declare(name, kind, value, siblings)
        return self._scalar(kind, value)

    def address(self, kind: Kind, variable: str) -> str:
        is_array = isinstance(kind, kinds.Chars | kinds.Array | kinds.List)
        inner = kind.of if isinstance(kind, kinds.Array | kinds.List) else kind
        text = variable if is_array else f"&{variable}"
        is_loose = isinstance(inner, kinds.Enum) and not isinstance(inner, kinds.Flags)
        if isinstance(inner, kinds.Integer | kinds.Flags) and not isinstance(inner, kinds.Bytes):
            is_loose = number_type(inner.c_type) in ("size_t", "uintptr_t", "long long")
        is_loose |= isinstance(inner, kinds.Choice) or self._t.api.needs_cast(inner, self._call)
        return f"cast({text})" if is_loose else text

    def declare(self, wanted: str, kind: Kind, value: Any, siblings: Values) -> str:
        """A variable that holds the value, or zeros if that is None."""
        out = self._t.out
        if isinstance(value, Opaque):
            return value.text
        name = out.name(wanted)
        if isinstance(kind, kinds.Choice):
            kind = kind.chosen(siblings)
            if any(
                isinstance(each, kinds.Struct)
                for each in kinds.kinds_in(self._call.parameters.values())
            ):
                # The runtime may copy the whole union.
                member = self._declaration("value", kind)
                out.add(f"union {{ char room[64]; {member}; }} {name} = {{}};")
                self._assign(f"{name}.value", kind, value, siblings)
                return f"{name}.value"
        if (
            isinstance(kind, kinds.Struct | kinds.Array | kinds.Chars | kinds.Opaque)
            or value is None
        ):
            out.add(f"{self._declaration(name, kind)} = {{}};")
            self._assign(name, kind, value, siblings)
        else:
            out.add(f"{self._declaration(name, kind)} = {self._scalar(kind, value)};")
        return name

    def _declaration(self, name: str, kind: Kind) -> str:
        if isinstance(kind, kinds.Chars):
            return f"char {name}[{kind.length}]"
        if isinstance(kind, kinds.Array):
            return f"{self.type_of(kind.of)} {name}[{kind.length}]"
        return f"{self.type_of(kind)} {name}"

    def _assign(self, path: str, kind: Kind, value: Any, siblings: Values) -> None:
        """Write the assignments for a value. Zeros are left out: the variable starts zeroed."""
        if value is None or value is NULL or (isinstance(value, int) and not value):
            return
        match kind := kind.of if isinstance(kind, kinds.Out) else kind:
            case kinds.Struct():
                values = with_defaults(kind.fields, value)
                for name, place, field in fields_of(self._t, path, kind, values):
                    self._assign(place, field, values.get(name), values)
            case kinds.Array():
                for index, item in enumerate(value):
                    self._assign(f"{path}[{index}]", kind.of, item, siblings)
            case kinds.Chars() | kinds.Opaque() if isinstance(value, Code):
                self._t.out.add(f"memcpy(&{path}, &{value.text}, sizeof {path});")
            case kinds.Chars() | kinds.Opaque():
                data = value.encode() if isinstance(kind, kinds.Chars) else bytes.fromhex(value)
                self._t.out.add(f"memcpy(&{path}, {quoted(data)}, {len(data)});")
            case _:
                name = path.rpartition(".")[2]
                self._t.out.add(f"{path} = {self.argument(name, kind, value, siblings)};")

    def _list(self, wanted: str, kind: kinds.List, items: list[Any], siblings: Values) -> str:
        """Declare a list's array, long enough for its count so that it cannot be overrun."""
        room = max(known(siblings.get(kind.length) or 0, "a count"), len(items), 1)
        whole = kinds.Array(kind.of, room)
        if isinstance(kind.of, kinds.Resource) and items:
            name = self._t.out.name(wanted)
            self._t.out.add(f"{self._declaration(name, whole)} = {{{spelt(*items)}}};")
            return self.address(whole, name)
        return self.address(whole, self.declare(wanted, whole, items, siblings))

    def _kernel_arguments(self, kind: kinds.KernelArguments, values: Any) -> str:
        if not values:
            return "nullptr"
        name = self._t.out.name("arguments")
        self._t.out.add(f"Packed {name} = {pack(self._t, values)};")
        end_marker = 3 if self._t.api.vendor == "amd" else 0
        return f"{name}.as_extra({end_marker})" if kind.as_extra else f"{name}.as_params()"

    def _scalar(self, kind: Kind, value: Any) -> str:
        api = self._t.api
        needs_cast = api.needs_cast(kind, self._call)
        if value is NULL:
            is_number = needs_cast or getattr(kind, "noun", "") in _INTEGER_HANDLES
            return "0" if is_number else "nullptr"
        match kind:
            case kinds.Flags() if isinstance(value, int):
                text = api.flags(kind, value)
            case kinds.Enum() if isinstance(value, str):
                text = api.constant(kind, value)
            case kinds.FileName() if isinstance(value, str):
                text = quoted(str(self._t.folder / value))
            case _:
                text = as_code(value).text
                needs_cast |= isinstance(kind, kinds.Enum | kinds.Status)
                needs_cast |= isinstance(kind, kinds.Integer) and self.type_of(kind) == "uintptr_t"
        return f"cast({text})" if needs_cast and not text.startswith("cast(") else text


def fields_of(
    t: Translator, path: str, kind: kinds.Struct, values: Mapping[str, Any]
) -> Iterator[tuple[str, str, Kind]]:
    """Each field's name, C++ and kind. A union is the case that `values` selects."""
    for name, field in kind.fields.items():
        if not isinstance(field, kinds.Choice):
            yield name, t.api.field(path, kind, name), field
        elif (case := values.get(field.by)) is not None and is_known(case):
            yield name, t.api.member(path, kind, name, case), field.chosen(values)
