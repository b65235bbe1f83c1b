"""The number types of buffers and kernel arguments."""

import struct
from typing import Annotated

from planrunner.core.errors import PlanMistake
from planrunner.core.spelling import Vocabulary
from planrunner.core.values import show
from planrunner.engine.arguments import parse_number, word_kind

FORMATS = {
    "float16": "e",
    "float32": "f",
    "float64": "d",
    "int8": "b",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "uint8": "B",
    "uint16": "H",
    "uint32": "I",
    "uint64": "Q",
}
TYPES = Vocabulary("type", FORMATS)
ScalarType = Annotated[str, word_kind("The type of the buffer's elements.", TYPES)]


def size_of(type_name: str) -> int:
    return struct.calcsize("=" + FORMATS[type_name])


def pack(type_name: str, value: object) -> bytes:
    number = parse_number(value)
    if "int" in type_name and isinstance(number, float) and number.is_integer():
        number = int(number)
    try:
        return struct.pack("=" + FORMATS[type_name], number)
    except (struct.error, OverflowError):
        raise PlanMistake(f"{show(value)} does not fit the type {type_name}") from None


def unpack(type_name: str, data: bytes | memoryview) -> int | float:
    number: int | float = struct.unpack("=" + FORMATS[type_name], data)[0]
    return number
