"""A kernel's arguments, packed in C++."""

from __future__ import annotations

import struct
from typing import Any

from planrunner.codegen.translator import Translator
from planrunner.codegen.values import (
    Buffer,
    Code,
    Handle,
    NotKnown,
    Sequence,
    as_code,
    is_known,
    items_of,
    spelt,
)
from planrunner.engine import scalars

_ELEMENTS = {"float16": "_Float16", "float32": "float", "float64": "double"}


def element_type(name: str) -> str:
    return _ELEMENTS.get(name, f"{name}_t")


def pack(t: Translator, values: Any) -> str:
    """A kernel's arguments, written as `engine.kernel_arguments` reads them."""
    return f"pack({', '.join(_kernel_argument(t, each) for each in items_of(values))})"


def _kernel_argument(t: Translator, value: Any) -> str:
    match value:
        case Buffer():
            t.target.note_use(value)
            is_registered = value.identity in t.registered
            return f"device_pointer({value.text})" if is_registered else value.text
        case Handle() | bool():
            return as_code(value).text
        case None:
            return "(void*)nullptr"
        case list() | Sequence():
            return pack(t, value)
        case {"struct": fields, **rest}:
            packed = pack(t, list(fields.values()) if isinstance(fields, dict) else fields)
            return packed + (f".aligned({spelt(rest['align'])})" if rest else "")
        case {"handle": raw}:
            return f"(void*){as_code(raw).text}"
        case dict():
            ((name, number),) = value.items()
            if isinstance(number, list):
                return pack(t, [{name: each} for each in number])
            return _typed(scalars.TYPES.parse(name), number)
    code = as_code(value)
    if type(code) is not Code:
        raise NotKnown("this argument of a kernel")
    return (
        code.text if code.type == "bool" else _typed("float32" if code.is_real else "int32", value)
    )


def _typed(type_name: str, value: Any) -> str:
    if is_known(value):
        (value,) = struct.unpack("=" + scalars.FORMATS[type_name], scalars.pack(type_name, value))
    return f"{element_type(type_name)}({spelt(value)})"
