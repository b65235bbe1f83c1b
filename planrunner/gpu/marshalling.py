"""Converts plain values to C and back, by their kinds.

A handle or an address is an integer, an enum is its short name, flags are HIP's bits, and a struct
is a mapping.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from typing import Any, Literal

from planrunner.core.errors import PlanMistake, Unsupported
from planrunner.gpu.kernel_arguments import PackedArguments
from planrunner.hip import kinds
from planrunner.hip.kinds import REQUIRED, Derived, Kind, Values

Vendor = Literal["amd", "nvidia"]
Siblings = Mapping[str, Any]


class Codec:
    """One kind's C type. A cell is an instance of it."""

    is_number = True
    """ctypes takes the plain value as it is."""

    def __init__(self, c_type: Any) -> None:
        self.c_type = c_type

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        """Write a value to a cell. `keep` gains what it points to, which must outlive the call."""
        cell.value = value

    def load(self, cell: Any, siblings: Siblings) -> Any:
        return 0 if (value := cell.value) is None else value

    def new(self, value: Any, siblings: Siblings, keep: list[object]) -> Any:
        cell = self.c_type()
        self.store(cell, value, siblings, keep)
        keep.append(cell)
        return cell


def codec_for(kind: Kind, vendor: Vendor) -> Codec:
    match kind:
        case kinds.Integer() | kinds.Real():
            return Codec(kind.c_type)
        case kinds.Resource() | kinds.Frees():
            return Codec(ctypes.c_void_p)
        case kinds.Out():  # As a field, it is only a value that the call leaves there.
            return codec_for(kind.of, vendor)
    codec = next(_CODECS[base] for base in type(kind).__mro__ if base in _CODECS)
    return codec(kind, vendor)


def with_defaults(fields: Mapping[str, Kind], given: Siblings) -> Values:
    """Adds the constants, and what only this vendor's call has. A step gives all the rest."""
    values = Values(given)
    for name, kind in fields.items():
        if name in values or kind.default is REQUIRED:
            continue
        if not isinstance(kind.default, Derived):
            values[name] = kind.default
        elif kind.is_fixed:
            values[name] = kind.default.formula(values)
    return values


class _Compound(Codec):
    is_number = False

    def __init__(self, kind: Any, vendor: Vendor) -> None:
        raise NotImplementedError


class _Enum(_Compound):
    def __init__(self, kind: kinds.Enum, vendor: Vendor) -> None:
        self.c_type = kind.c_type
        self._kind = kind
        self._numbers = kind.cuda_values if vendor == "nvidia" else kind.values
        self._names = {number: name for name, number in reversed(self._numbers.items())}

    def _number(self, name: str) -> int:
        if (number := self._numbers[name]) is None:
            raise Unsupported(f"NVIDIA GPUs have no {self._kind.noun} {name}")
        return number

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        cell.value = self._number(value) if isinstance(value, str) else value

    def load(self, cell: Any, siblings: Siblings) -> Any:
        return self._names.get(cell.value, cell.value)


class _Flags(_Enum):
    """Converts flags. Bits that HIP does not define pass unchanged, for the runtime to refuse."""

    def __init__(self, kind: kinds.Flags, vendor: Vendor) -> None:
        super().__init__(kind, vendor)
        self._differing = {
            name: bits for name, bits in kind.values.items() if bits != self._numbers[name]
        }

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        given = [name for name, bits in self._differing.items() if value & bits]
        for name in given:
            value &= ~self._differing[name]
        for name in given:
            value |= self._number(name)
        cell.value = value

    def load(self, cell: Any, siblings: Siblings) -> Any:
        found = {n: bits for n in self._differing if (bits := (self._numbers[n] or 0) & cell.value)}
        return cell.value & ~sum(found.values()) | sum(self._differing[name] for name in found)


class _String(_Compound):
    def __init__(self, kind: Kind, vendor: Vendor) -> None:
        self.c_type = ctypes.c_char_p

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        cell.value = data = os.fsencode(value) if isinstance(value, str) else value
        keep.append(data)

    def load(self, cell: Any, siblings: Siblings) -> Any:
        return cell.value and cell.value.decode(errors="replace")


class _Chars(_Compound):
    def __init__(self, kind: kinds.Chars, vendor: Vendor) -> None:
        self.c_type = ctypes.c_char * kind.length

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        cell.value = value.encode()

    def load(self, cell: Any, siblings: Siblings) -> Any:
        return cell.value.decode(errors="replace")


class _Opaque(_Compound):
    def __init__(self, kind: kinds.Opaque, vendor: Vendor) -> None:
        self.c_type = _aggregate(ctypes.Structure, {"data": ctypes.c_uint8 * kind.length})

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        cell.data[:] = bytes.fromhex(value)

    def load(self, cell: Any, siblings: Siblings) -> Any:
        return bytes(cell).hex()


class _KernelArguments(_Compound):
    def __init__(self, kind: kinds.KernelArguments, vendor: Vendor) -> None:
        self.c_type = ctypes.c_void_p
        self._as_extra = kind.as_extra
        self._end_marker = 0 if vendor == "nvidia" else 3

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        if value is not None:
            packed = PackedArguments(value, self._end_marker if self._as_extra else None)
            cell.value = packed.address
            keep.append(packed)

    def load(self, cell: Any, siblings: Siblings) -> Any:
        return None  # Only the kernel knows how many there are.


class _Struct(_Compound):
    def __init__(self, kind: kinds.Struct, vendor: Vendor) -> None:
        self._fields = kind.fields
        self._codecs = {name: codec_for(field, vendor) for name, field in kind.fields.items()}
        self._is_union = isinstance(kind, kinds.Union)
        base = ctypes.Union if self._is_union else ctypes.Structure
        self.c_type = _aggregate(base, {n: c.c_type for n, c in self._codecs.items()})

    def _part(self, cell: Any, name: str) -> Any:
        return self._codecs[name].c_type.from_buffer(cell, getattr(self.c_type, name).offset)

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        values = with_defaults(self._fields, value)
        for name, codec in self._codecs.items():
            if values.get(name) if self._is_union else values.get(name) is not None:
                codec.store(self._part(cell, name), values[name], values, keep)

    def load(self, cell: Any, siblings: Siblings) -> Any:
        values = Values()
        for name in loading_order(self._fields):
            values[name] = self._codecs[name].load(self._part(cell, name), values)
        return values


class _Array(_Compound):
    def __init__(self, kind: kinds.Array, vendor: Vendor) -> None:
        self._item = codec_for(kind.of, vendor)
        self.c_type = self._item.c_type * kind.length

    def _cells(self, array: Any) -> list[Any]:
        c_type = self._item.c_type
        return [c_type.from_buffer(array, i * ctypes.sizeof(c_type)) for i in range(len(array))]

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        for part, item in zip(self._cells(cell), value, strict=False):
            self._item.store(part, item, siblings, keep)

    def load(self, cell: Any, siblings: Siblings) -> Any:
        return [self._item.load(part, siblings) for part in self._cells(cell)]


class ListCodec(_Array):
    def __init__(self, kind: kinds.List, vendor: Vendor) -> None:
        self._item = codec_for(kind.of, vendor)
        self._length = kind.length
        self.c_type = ctypes.c_void_p

    def room(self, siblings: Siblings, least: int = 0) -> Any:
        """An array that is long enough for the count, so that no count can overrun it."""
        if (length := max(siblings[self._length] or 0, least)) > _LONGEST_LIST:
            raise PlanMistake(f"{self._length} is {length:,}; the limit is {_LONGEST_LIST:,}")
        return (self._item.c_type * length)()

    def room_to_fill(self, siblings: Siblings, keep: list[object]) -> Any:
        if not isinstance(self._item, _Ref):
            return self.room(siblings)
        array = self.room(siblings, _LEAST_POINTERS)
        for cell in self._cells(array):
            self._item.point_at_room(cell, keep)
        return array

    def items(self, array: Any, siblings: Siblings) -> list[Any]:
        found: list[Any] = super().load(array, siblings)
        return found[: siblings[self._length]]

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        if value is not None:
            array = self.room(siblings, len(value))
            super().store(array, value, siblings, keep)
            cell.value = ctypes.addressof(array)
            keep.append(array)

    def load(self, cell: Any, siblings: Siblings) -> Any:
        if not cell.value:
            return []
        array = (self._item.c_type * (siblings[self._length] or 0)).from_address(cell.value)
        return self.items(array, siblings)


class _Ref(_Compound):
    def __init__(self, kind: kinds.Ref, vendor: Vendor) -> None:
        self._target = codec_for(kind.of, vendor)
        self.c_type = ctypes.c_void_p

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        if value is not None:
            cell.value = ctypes.addressof(self._target.new(value, siblings, keep))

    def point_at_room(self, cell: Any, keep: list[object]) -> None:
        room = self._target.c_type()
        keep.append(room)
        cell.value = ctypes.addressof(room)

    def load(self, cell: Any, siblings: Siblings) -> Any:
        target = self._target
        return cell.value and target.load(target.c_type.from_address(cell.value), siblings)


class _Choice(_Compound):
    def __init__(self, kind: kinds.Choice, vendor: Vendor) -> None:
        self._kind = kind
        cases = (*kind.cases.values(), kind.otherwise)
        self._codecs = {case: codec_for(case, vendor) for case in cases}
        members = {f"case{n}": codec.c_type for n, codec in enumerate(self._codecs.values())}
        self.c_type = _aggregate(ctypes.Union, members)

    def store(self, cell: Any, value: Any, siblings: Siblings, keep: list[object]) -> None:
        codec = self._codecs[self._kind.chosen(siblings)]
        codec.store(codec.c_type.from_buffer(cell), value, siblings, keep)

    def load(self, cell: Any, siblings: Siblings) -> Any:
        codec = self._codecs[self._kind.chosen(siblings)]
        return codec.load(codec.c_type.from_buffer(cell), siblings)


def loading_order(fields: Mapping[str, Kind]) -> list[str]:
    """Order fields for reading, with lists and choices last, since they depend on others."""

    def is_dependent(name: str) -> bool:
        kind = fields[name]
        return isinstance(kind.of if isinstance(kind, kinds.Out) else kind, _DEPENDENT)

    return sorted(fields, key=is_dependent)


def _aggregate(base: type, members: Mapping[str, Any]) -> Any:
    return type(base.__name__, (base,), {"_fields_": list(members.items())})


_LONGEST_LIST = 1_000_000
_LEAST_POINTERS = 512
"""ROCm's hipMemRangeGetAttributes checks as many pointers as its first result has bytes."""
_DEPENDENT = (kinds.List, kinds.Choice)
_CODECS: dict[type, type[_Compound]] = {
    kinds.Enum: _Enum,
    kinds.Flags: _Flags,
    kinds.String: _String,
    kinds.CodeObject: _String,
    kinds.Chars: _Chars,
    kinds.Opaque: _Opaque,
    kinds.KernelArguments: _KernelArguments,
    kinds.Struct: _Struct,
    kinds.Array: _Array,
    kinds.List: ListCodec,
    kinds.Ref: _Ref,
    kinds.Choice: _Choice,
}
