"""A C function, called with plain values. The GIL is released for the call."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from planrunner.core.errors import CallFailed
from planrunner.gpu.marshalling import ListCodec, Vendor, codec_for, loading_order, with_defaults
from planrunner.hip.kinds import REQUIRED, Fills, InOut, Kind, Out
from planrunner.hip.table import Call

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address_in(c_layer: ModuleType, name: str) -> int | None:
    """A function's address in a binding's Cython layer, which exposes the output pointers."""
    capsule = c_layer.__pyx_capi__.get(name)
    return int(_capsule_pointer(capsule, _capsule_name(capsule))) if capsule else None


class CFunction:
    """A callable C function. `parameters` are the vendor's, and `failure` maps a bad status."""

    def __init__(
        self,
        call: Call,
        parameters: Mapping[str, Kind],
        address: int,
        vendor: Vendor,
        failure: Callable[[str, int], CallFailed],
    ) -> None:
        self._call = call
        self._failure = failure
        self._parameters = parameters
        self._defaulted = {
            name for name, kind in parameters.items() if kind.default is not REQUIRED
        }
        self._codecs = {name: codec_for(kind, vendor) for name, kind in parameters.items()}
        self._returns = call.returns and codec_for(call.returns, vendor)
        outputs = {name: kind for name, kind in parameters.items() if isinstance(kind, Out)}
        self._outputs = loading_order(outputs)
        self._converters = [(name, self._converter(name)) for name in parameters]
        types = [ctypes.c_void_p if n in outputs else c.c_type for n, c in self._codecs.items()]
        # ctypes converts a result to Python unless its type is a subclass.
        result = type("Result", (self._returns.c_type,), {}) if self._returns else ctypes.c_int
        self._function = ctypes.CFUNCTYPE(result, *types)(address)

    def quickest(self) -> Callable[[Mapping[str, Any]], Any]:
        """A fast path if the call has only numbers and any output is first, or else `self`."""
        names, function, call = list(self._parameters), self._function, self._call
        is_plain = all(codec.is_number for codec in self._codecs.values()) and not self._returns
        if not is_plain or self._defaulted or self._outputs not in ([], names[:1]):
            return self

        def without_output(values: Mapping[str, Any]) -> None:
            if status := function(*map(values.__getitem__, names)):
                raise self._failure(call.name, status)

        if not self._outputs:
            return without_output
        output = names.pop(0)
        c_type = self._codecs[output].c_type

        def with_output(values: Mapping[str, Any]) -> Any:
            if output in values:
                return self(values)
            cell = c_type()
            if status := function(ctypes.byref(cell), *map(values.__getitem__, names)):
                raise self._failure(call.name, status)
            return 0 if cell.value is None else cell.value

        return with_output if output in call.outputs else self

    def _converter(self, name: str) -> Callable[[Any, Any, Any], Any] | None:
        """Build the function that converts one argument to C."""
        kind, codec = self._parameters[name], self._codecs[name]

        def given(values: Any, cells: Any, keep: Any) -> Any:
            return codec.new(values[name], values, keep)

        def output(values: Any, cells: Any, keep: Any) -> Any:
            if name in values and values[name] is None:
                return None
            if isinstance(kind, InOut):
                cell = given(values, cells, keep)
            elif isinstance(kind, Fills) and isinstance(codec, ListCodec):
                cell = codec.room_to_fill(values, keep)
            else:
                cell = codec.c_type()
            cells[name] = cell
            return ctypes.byref(cell)

        return output if isinstance(kind, Out) else None if codec.is_number else given

    def __call__(self, values: Mapping[str, Any]) -> Any:
        if self._defaulted and not self._defaulted <= values.keys():
            values = with_defaults(self._parameters, values)
        cells: dict[str, Any] = {}
        keep: list[object] = []
        result = self._function(
            *[
                convert(values, cells, keep) if convert else values[n]
                for n, convert in self._converters
            ]
        )
        if self._returns:
            return self._returns.load(result, values)
        if result:
            failure = self._failure(self._call.name, result)
            failure.result = self._read(values, cells) if self._call.explains_failure else None
            raise failure
        return self._read(values, cells) if self._outputs else None

    def _read(self, values: Mapping[str, Any], cells: dict[str, Any]) -> Any:
        found = dict(values)
        for name in self._outputs:
            codec = self._codecs[name]
            if name not in cells:
                found[name] = None
            elif isinstance(self._parameters[name], Fills) and isinstance(codec, ListCodec):
                found[name] = codec.items(cells[name], found)
            else:
                found[name] = codec.load(cells[name], found)
        for name in self._outputs:
            if name not in self._call.outputs and isinstance(found[name], dict):
                found |= found[name]  # CUDA gathers HIP's outputs in a struct.
        if len(outputs := self._call.outputs) == 1:
            return found[next(iter(outputs))]
        return tuple(found[name] for name in outputs) or None
