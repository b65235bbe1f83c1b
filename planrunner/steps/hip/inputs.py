"""Converts a plan's arguments to a call's values: fills in defaults, checks, then lowers to C."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.engine import access, kernel_arguments
from planrunner.engine.context import Context
from planrunner.engine.handles import NULL, Buffer, Handle, any_buffer
from planrunner.engine.signatures import check_arguments
from planrunner.hip import kinds
from planrunner.hip.kinds import REQUIRED, Derived, Kind, Values
from planrunner.steps.hip.reading import reader_for

Completer = Callable[["Arguments", str, Any, Values], Any]
"""Takes the call's arguments and a value with its name and siblings. Returns it completed."""
Lowerer = Callable[[Context, Any, Values], Any]


class Arguments(Values):
    """A call's arguments as a plan sees them.

    `handles` lists every handle in them, at any depth.
    """

    __slots__ = ("context", "handles")
    context: Context
    handles: list[Handle]


class Fields:
    """A call's inputs or a struct's fields, with each one's conversion prepared in advance."""

    def __init__(self, fields: Mapping[str, Kind]) -> None:
        formulas = {n: k.default for n, k in fields.items() if isinstance(k.default, Derived)}
        self._constants = {n: _default(k) for n, k in fields.items() if n not in formulas}
        # A formula may use what has been completed, and a choice needs its selector.
        order = sorted(fields, key=lambda name: (name in formulas, _is_a_choice(fields[name])))
        work = ((name, formulas.get(name), _completer(fields[name])) for name in order)
        self._work = [each for each in work if each[1] or each[2]]
        self._spans = [(name, kind.spans) for name, kind in fields.items() if kind.spans]
        self._handles = [n for n, kind in fields.items() if _lowerer(kind) is _value_of]
        lowerers = ((n, _lowerer(kind)) for n, kind in fields.items() if n not in self._handles)
        self._lowerers = [(name, lower) for name, lower in lowerers if lower]

    def complete(self, arguments: Arguments, values: Values, given: Any, prefix: str = "") -> None:
        values.update(self._constants)
        values.update(given)
        for name, derived, complete in self._work:
            if derived and values.get(name) is None:
                values[name] = derived.formula(values)
            if complete:
                values[name] = complete(arguments, prefix + name, values[name], values)
        for name, spans in self._spans:
            if buffers := list(_buffers_in(values[name])):
                size = values[spans] if isinstance(spans, str) else spans(values)
                _check_bounds(arguments.context, prefix + name, buffers, size)

    def lower(self, context: Context, values: Values) -> dict[str, Any]:
        plain = dict(values)
        for name in self._handles:
            plain[name] = plain[name].value
        for name, lower in self._lowerers:
            plain[name] = lower(context, plain[name], values)
        return plain


@cache
def _fields_of(kind: kinds.Struct) -> Fields:
    return Fields(kind.fields)


def inner_kind(kind: Kind) -> Kind:
    """Strip the wrappers that only say how a value is passed: `Frees`, `Out` and `Ref`."""
    return inner_kind(kind.of) if isinstance(kind, kinds.Frees | kinds.Out | kinds.Ref) else kind


def _is_a_choice(kind: Kind) -> bool:
    return isinstance(inner_kind(kind), kinds.Choice)


def _default(kind: Kind) -> Any:
    """The default value of a kind, or zero for a struct field that has no default."""
    inner = inner_kind(kind)
    if kind.default is not REQUIRED and kind.default is not None:
        return kind.default if kind.is_fixed else reader_for(kind).parse(kind.default)
    if isinstance(inner, kinds.Resource):
        return any_buffer(None) if isinstance(inner, kinds.Memory) else NULL
    if kind.default is None or isinstance(kind, kinds.Ref):
        return None
    if isinstance(inner, kinds.Enum) and not isinstance(inner, kinds.Flags):
        return next((name for name, number in inner.values.items() if not number), 0)
    if isinstance(inner, kinds.Struct):
        return {}
    return 0 if isinstance(inner, kinds.Integer | kinds.Real) else None


def _admit(
    arguments: Arguments, name: str, handle: Any, siblings: Values, is_touched: bool = True
) -> Any:
    if isinstance(handle, Handle):
        arguments.context.admit(name, handle, is_touched)
        arguments.handles.append(handle)
    return handle


def _kernel_arguments(
    as_extra: bool, arguments: Arguments, name: str, items: Any, siblings: Values
) -> Any:
    """Check a kernel's arguments.

    An empty list becomes a null pointer, which a negative test may pass unchecked.
    """
    if items or (items is not None and (as_extra or not arguments.context.expects_status)):
        check_arguments(arguments.context, siblings.function, items, as_extra)
    for place, item in enumerate(items or ()):
        for handle in kernel_arguments.handles_in(item):
            _admit(arguments, f"{name}[{place}]", handle, siblings)
    return items


def _device(arguments: Arguments, name: str, device: int | None, siblings: Values) -> int:
    return arguments.context.device if device is None else device


@cache
def _completer(written: Kind) -> Completer | None:  # noqa: C901 (a line for each kind)
    """The function that completes a value of this kind, or None if it needs no completing."""
    kind = inner_kind(written)

    def struct(arguments: Arguments, name: str, given: Any, siblings: Values) -> Values | None:
        if given is None:
            return None
        values = Values()
        _fields_of(kind).complete(arguments, values, given, f"{name}.")
        return values

    def choice(arguments: Arguments, name: str, value: Any, siblings: Values) -> Any:
        assert isinstance(kind, kinds.Choice)
        if value is None and isinstance(written, kinds.Ref):
            return None
        chosen = kind.chosen(siblings)
        try:
            value = _default(chosen) if value is None else reader_for(chosen).parse(value)
        except PlanMistake as mistake:
            raise PlanMistake(f"{name}, for {siblings[kind.by]}: {mistake}") from None
        complete = _completer(chosen)
        return complete(arguments, name, value, siblings) if complete else value

    match kind:
        case kinds.Addresses():
            return partial(_admit, is_touched=False)
        case kinds.Resource():
            return _admit
        case kinds.Ordinal():
            return _device
        case kinds.Struct():
            return struct
        case kinds.Choice():
            return choice
        case kinds.KernelArguments():
            return partial(_kernel_arguments, kind.as_extra)
        case kinds.Array() | kinds.List() if item := _completer(kind.of):
            return _each(item)
    return None


def _each(complete: Completer) -> Completer:
    def each(arguments: Arguments, name: str, items: Any, siblings: Values) -> Any:
        return items and [
            complete(arguments, f"{name}[{place}]", item, siblings)
            for place, item in enumerate(items)
        ]

    return each


def _buffers_in(value: object) -> Iterable[Buffer]:
    if isinstance(value, Buffer) and not value.is_made_up:
        yield value
    elif isinstance(value, dict):
        for each in value.values():
            yield from _buffers_in(each)


def _check_bounds(context: Context, name: str, buffers: list[Buffer], size: int) -> None:
    """Refuse an overrun, except in a negative test on memory whose bounds the runtime knows."""
    for buffer in buffers:
        if size > buffer.size:
            if not context.expects_status or buffer.kind == "pageable":
                raise PlanMistake(
                    f"a span of {size:,} bytes overruns the {buffer.size:,} of {name}"
                )
            context.case.tainted = True


def _value_of(context: Context, handle: Handle, siblings: Values) -> int:
    return handle.value


@cache
def _lowerer(written: Kind) -> Lowerer | None:
    """The function that lowers a value of this kind to plain data, or None if it is already so."""
    match kind := inner_kind(written):
        case kinds.Resource():
            return _value_of
        case kinds.CodeObject():
            return lambda context, image, _: image and image.data
        case kinds.FileName():
            return lambda context, name, _: str(context.path(name))
        case kinds.KernelArguments():
            return _pack
        case kinds.Struct():
            fields = _fields_of(kind)
            return lambda context, values, _: values and Values(fields.lower(context, values))
        case kinds.Array() | kinds.List() if lower := _lowerer(kind.of):
            return lambda context, items, of: items and [lower(context, i, of) for i in items]
        case kinds.Choice():

            def choice(context: Context, value: Any, siblings: Values) -> Any:
                lower = _lowerer(kind.chosen(siblings))
                return lower(context, value, siblings) if lower and value is not None else value

            return choice
    return None


def _pack(context: Context, items: Any, siblings: Values) -> Any:
    address_of = partial(access.device_pointer, context)
    return items and [kernel_arguments.pack(item, address_of) for item in items]
