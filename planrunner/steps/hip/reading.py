"""Parses each kind of HIP argument from the form that a plan writes."""

from __future__ import annotations

import ctypes
import dataclasses
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.core.spelling import Misspelt, Vocabulary
from planrunner.core.text import in_words, unknown
from planrunner.core.values import as_text, describe
from planrunner.engine import arguments, handles
from planrunner.engine.images import parse_image
from planrunner.engine.kernel_arguments import parse_kernel_arguments
from planrunner.engine.kinds import Form
from planrunner.engine.kinds import Kind as Reader
from planrunner.hip import kinds
from planrunner.hip.flags import flag_set
from planrunner.hip.statuses import STATUS_NUMBERS

_TEXT = {"type": ["string", "number", "boolean", "null"]}


@cache
def reader_for(kind: kinds.Kind) -> Reader:
    """The reader for a kind. It accepts null where that means a null pointer or the default."""
    reader = _reader(kind)
    if kind.default is None or isinstance(kind.default, kinds.Derived):
        return reader if reader.form is Form.HANDLE else _or_null(reader)
    return reader


def _reader(kind: kinds.Kind) -> Reader:  # noqa: C901 (a line for each kind)
    match kind:
        case kinds.Integer():
            return _integer(kind)
        case kinds.Real():
            return Reader("", {"type": "number"}, arguments.parse_number)
        case kinds.Flags():
            return arguments.flags_kind(flag_set(kind))
        case kinds.Enum():
            return _enum(kind)
        case kinds.FileName():
            return Reader("Relative to the plan.", _TEXT, as_text, Form.TEXT)
        case kinds.String():
            return _or_null(Reader("", _TEXT, as_text, Form.TEXT))
        case kinds.Chars():
            return _or_null(Reader("", _TEXT, partial(_short_text, kind.length - 1), Form.TEXT))
        case kinds.Opaque():
            return Reader("", {"type": "string"}, _hex_digits(2 * kind.length), Form.TEXT)
        case kinds.CodeObject():
            return Reader("The result of kernel.compile.", {"type": "null"}, parse_image)
        case kinds.KernelArguments():
            return Reader("", {"type": "array"}, parse_kernel_arguments)
        case kinds.Memory():
            return handles.ANY_BUFFER
        case kinds.AnyPointer():
            return Reader("", {}, partial(_any_pointer, kind), Form.HANDLE)
        case kinds.Resource():
            return handles.handle_kind(kind.noun, kind.named)
        case kinds.Struct():
            return _struct(kind)
        case kinds.Array():
            return _list(kind.of, most=kind.length)
        case kinds.List():
            return _or_null(_list(kind.of))
        case kinds.Ref():
            return _or_null(reader_for(kind.of))
        case kinds.Choice():
            return _choice(kind)
        case kinds.Frees() | kinds.Out():
            return reader_for(kind.of)
    raise TypeError(f"a plan cannot write a {type(kind).__name__}")


def _or_null(reader: Reader) -> Reader:
    parse = reader.parse
    return dataclasses.replace(
        reader,
        schema={"anyOf": [reader.schema, {"type": "null"}]},
        parse=lambda value: None if value is None else parse(value),
    )


def _integer(kind: kinds.Integer) -> Reader:
    values = 1 << 8 * ctypes.sizeof(kind.holds)
    low = -values // 2 if kind.holds(-1).value < 0 else 0
    reader = arguments.integer_kind("", low, low + values - 1)
    in_range = reader.parse
    if isinstance(kind, kinds.Bytes):
        schema = arguments.SIZE_SCHEMA
        reader = Reader("", schema, lambda value: in_range(arguments.parse_size(value)))
    if isinstance(kind, kinds.Status):
        names = Vocabulary("status", STATUS_NUMBERS, spelt={"success": "hipSuccess"})
        return Reader(
            "",
            {"type": ["string", "integer"]},
            lambda v: STATUS_NUMBERS[names.parse(v)] if isinstance(v, str) else in_range(v),
        )
    if isinstance(kind, kinds.Truth):
        schema, number = {"anyOf": [{"type": "boolean"}, reader.schema]}, reader.parse
        return Reader("", schema, lambda v: int(v) if isinstance(v, bool) else number(v))
    if kind.c_type is ctypes.c_void_p:
        schema = {"anyOf": [reader.schema, {"type": "null"}]}
        return Reader("", schema, lambda value: 0 if value is None else in_range(value))
    return reader


def _enum(kind: kinds.Enum) -> Reader:
    """Read an enum by name or number. Unknown numbers pass through, for negative tests."""
    vocabulary = Vocabulary(kind.noun, kind.values, kind.prefixes, kind.spelt)
    word, number = arguments.word_kind("", vocabulary), arguments.whole_number(-(2**31), 2**32 - 1)
    names = {value: name for name, value in reversed(kind.values.items())}
    return dataclasses.replace(
        word,
        schema={"anyOf": [*word.schema["anyOf"], {"type": "integer"}]},
        parse=lambda v: names.get(number(v), v) if isinstance(v, int) else word.parse(v),
    )


def _short_text(most_bytes: int, value: object) -> str:
    text = as_text(value)
    if (size := len(text.encode(errors="replace"))) > most_bytes:
        raise PlanMistake(f"expected at most {most_bytes:,} bytes of text, not {size:,}")
    return text


def _any_pointer(kind: kinds.AnyPointer, value: object) -> handles.Handle:
    if isinstance(value, str) and value in kind.named:
        return handles.Handle(kind.noun, kind.named[value])
    if isinstance(value, int):
        return handles.Handle("address", arguments.parse_size(value))
    return value if isinstance(value, handles.Handle) else handles.any_buffer(value)


def _hex_digits(count: int) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if isinstance(value, str) and re.fullmatch(f"[0-9a-fA-F]{{0,{count}}}", value):
            return value.ljust(count, "0")
        raise PlanMistake(f"expected up to {count} hex digits, not {describe(value)}")

    return parse


def _list(of: kinds.Kind, most: int | None = None) -> Reader:
    """Read a list. A single item is read as a list of one."""
    item = reader_for(of)

    def parse(value: object) -> list[Any]:
        items = value if isinstance(value, list) else [value]
        if most is not None and len(items) > most:
            raise PlanMistake(f"expected at most {most} items, not {describe(value)}")
        return [item.parse(each) for each in items]

    return Reader("", {"anyOf": [{"type": "array", "items": item.schema}, item.schema]}, parse)


def offered_fields(kind: kinds.Struct) -> dict[str, kinds.Kind]:
    return {name: field for name, field in kind.fields.items() if not field.is_fixed}


def _struct(kind: kinds.Struct) -> Reader:
    """Read a struct from a mapping, a list of its fields, its first field, or a call's result."""
    readers = {name: reader_for(field) for name, field in offered_fields(kind).items()}

    def parse(value: Any) -> dict[str, Any]:
        if dataclasses.is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            value = {name: each for name, each in value.items() if each is not None}
        elif not isinstance(value, dict) or list(value) == ["handle"]:
            items = value if isinstance(value, list) else [value]
            if not 1 <= len(items) <= len(readers):
                raise PlanMistake(
                    f"expected a mapping of {', '.join(readers)}, not {describe(value)}"
                )
            value = dict(zip(readers, items, strict=False))
        return {name: _field(readers, name, each) for name, each in value.items()}

    properties = {
        name: reader.schema | {"description": kind.fields[name].about or in_words(name)}
        for name, reader in readers.items()
    }
    mapping = {"type": "object", "properties": properties, "additionalProperties": False}
    schema = {"anyOf": [mapping, {"type": "array"}, *list(properties.values())[:1]]}
    return Reader(f"A mapping of {', '.join(readers)}.", schema, parse)


def _field(readers: dict[str, Reader], name: str, value: object) -> Any:
    if name not in readers:
        raise Misspelt(unknown("field", name, readers))
    try:
        return readers[name].parse(value)
    except PlanMistake as mistake:
        raise type(mistake)(f"{name}: {mistake}") from None


def _choice(kind: kinds.Choice) -> Reader:
    """Accept a value that suits any of the kinds. It is parsed again once its kind is known."""
    *others, last = map(reader_for, dict.fromkeys((*kind.cases.values(), kind.otherwise)))

    def parse(value: object) -> object:
        for reader in others:
            with suppress(PlanMistake):
                reader.parse(value)
                return value
        last.parse(value)
        return value

    return Reader("", {"anyOf": [reader.schema for reader in (*others, last)]}, parse)
