"""The functions and methods of expressions, for arguments that are known only at run time."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from planrunner.codegen import operators
from planrunner.codegen.operators import number
from planrunner.codegen.values import (
    BOOLEAN,
    INTEGER,
    REAL,
    Buffer,
    Code,
    Distinct,
    Handle,
    Level,
    Sequence,
    Tally,
    Text,
    Word,
    is_known,
    spelt,
)
from planrunner.core.errors import PlanMistake
from planrunner.engine.arguments import parse_size
from planrunner.hip.flags import flag_set
from planrunner.hip.kinds import Flags


def call_method(owner: Any, name: str, arguments: list[Any]) -> Any:
    match owner, name, arguments:
        case Buffer(), "slice", [offset, size]:
            return buffer_slice(owner, offset, size)
        case Tally(), "get", [key, 0]:
            return owner.count(key)
        case dict(), "keys" | "values", []:
            return list(getattr(owner, name)())
        case dict(), "items", []:
            return list(map(list, owner.items()))
        case dict(), "get", [key, *_] if is_known(key):
            return owner.get(*arguments)
        case Text(), "startswith", [str() | Text() as start]:
            return Code(f"starts_with({spelt(owner, start)})", BOOLEAN)
    return None


def buffer_slice(buffer: Buffer, offset: Any, size: Any) -> Buffer:
    offset, size = (each if isinstance(each, Code) else parse_size(each) for each in (offset, size))
    whole = buffer.known_size
    if isinstance(whole, int) and is_known([offset, size]) and offset + size > whole:
        raise PlanMistake(f"a slice of {size:,} bytes at {offset:,} overruns a buffer of {whole:,}")
    text = f"at({spelt(buffer, offset)})" if offset else buffer.within(Level.ATOM)
    return replace(buffer, text=text, level=Level.ATOM, known_size=size)


def call_function(name: str, arguments: list[Any]) -> Any:  # noqa: C901 (a line for each function)
    match name, arguments:
        case "len", [value]:
            return operators.length(value)
        case "all" | "any", [items]:
            return (operators.every if name == "all" else operators.some)(items)
        case "sum", [list() | Sequence() as items]:
            return operators.total(items)
        case "min" | "max", _:
            return operators.extreme(name, arguments if arguments[1:] else arguments[0])
        case "set", [list() | Sequence() as items]:
            return Distinct(items)
        case "range", [Code() as count]:
            return Sequence(number(count), lambda index: index)
        case "abs", [value]:
            code = number(value)
            return Code(f"magnitude({code.text})", code.type, is_natural=True)
        case "int" | "float", [Code() as value] if not isinstance(value, Text | Handle):
            return operators.convert(value, INTEGER if name == "int" else REAL)
        case "round", [value]:
            return Code(f"__builtin_llrint({number(value).text})")
        case "has_flag", [Word(kind=Flags() as kind) as flags, wanted] if is_known(wanted):
            bits = flag_set(kind).parse(wanted)
            mask = flags.spell(bits)
            text = f"({flags.text} & ({mask})) == ({mask})" if bits else f"{flags.text} == 0"
            return Code(
                text.replace(f"({mask})", mask) if mask.isidentifier() else text,
                BOOLEAN,
                Level.COMPARISON,
            )
    return None
