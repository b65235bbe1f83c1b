"""Converts a call's outputs to the buffers, handles and records that a plan sees."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import make_dataclass
from functools import cache, partial
from typing import Any

from planrunner.core.spelling import FlagValue
from planrunner.engine.context import Context
from planrunner.engine.handles import Allocation, Buffer, Handle
from planrunner.gpu.protocol import Gpu
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.flags import flag_set
from planrunner.hip.kinds import Kind, Values
from planrunner.hip.table import Call
from planrunner.steps.hip.reading import offered_fields

_ON_NO_GPU = ("pinned", "managed")


@cache
def result_type(call: Call) -> Any:
    """The type of a call's result: `NoneType` for no output, and a record for several."""
    if call.returns:
        return _type_of(call.returns)
    if len(call.outputs) > 1:
        return _record_type(f"{call.name}Result", tuple(call.outputs))
    return _type_of(*call.outputs.values()) if call.outputs else type(None)


def result_maker(call: Call) -> Callable[[Context, Any, Values], Any]:
    """Build the function that turns the outputs of `invoke` into the step's result."""
    match [call.returns] if call.returns else list(call.outputs.values()):
        case [kinds.Creates(of=kinds.Resource() as resource) as output]:  # The commonest.
            return lambda context, value, known: (
                None if value is None else own(context, output, resource, value, known)
            )
        case [kind]:
            return lambda context, value, known: _lift(context, kind, value, known)

    def record(context: Context, outputs: tuple[Any, ...], known: Values) -> Any:
        found = dict(zip(call.outputs, outputs, strict=True))
        return result_type(call)(*_lift_all(context, call.outputs, found, known))

    return record


@cache
def _record_type(name: str, fields: tuple[str, ...]) -> type:
    return make_dataclass(name, fields, frozen=True, slots=True)


@cache
def _type_of(kind: Kind) -> Any:
    match kind:
        case kinds.Out() | kinds.Ref():
            return _type_of(kind.of)
        case kinds.Struct():
            return _record_type(kind.c_name, tuple(offered_fields(kind)))
        case kinds.Resource():
            return Buffer if isinstance(kind, kinds.Memory) else Handle
        case kinds.Truth():
            return bool
        case kinds.Integer() | kinds.Flags():
            return int
        case kinds.Real():
            return float
    return Any


def _lift_all(
    context: Context, fields: Mapping[str, Kind], found: Mapping[str, Any], known: Values
) -> list[Any]:
    known = Values({**known, **found})
    return [_lift(context, kind, found.get(name), known) for name, kind in fields.items()]


def _lift(context: Context, kind: Kind, value: Any, known: Values) -> Any:
    """Convert one output for the plan. `known` has the arguments and sibling outputs or fields."""
    if value is None:
        return None
    match kind:
        case kinds.Out(of=kinds.Resource() as resource):
            give = own if isinstance(kind, kinds.Creates) else _find
            return give(context, kind, resource, value, known)
        case kinds.Out() | kinds.Ref():
            return _lift(context, kind.of, value, known)
        case kinds.Resource():
            return _find(context, kinds.Out(kind), kind, value, known)
        case kinds.Struct():
            return _type_of(kind)(*_lift_all(context, offered_fields(kind), value, known))
        case kinds.Array() | kinds.List():
            return [_lift(context, kind.of, item, known) for item in value]
        case kinds.Choice():
            return _lift(context, kind.chosen(known), value, known)
        case kinds.Truth():
            return bool(value)
        case kinds.Flags():
            return FlagValue.of(flag_set(kind), value)
    return value


def _worked_out(source: str | kinds.Formula | None, known: Values) -> Any:
    return known[source] if isinstance(source, str) else source and source(known)


def _new_handle(
    context: Context, output: kinds.Out, resource: kinds.Resource, value: int, known: Values
) -> Handle:
    device = output.device(known) if output.device else None
    device = context.device if device is None else device
    parent = _worked_out(output.parent, known) if output.parent else None
    if not isinstance(resource, kinds.Memory):
        return Handle(resource.noun, value, device, parent)
    size = _worked_out(output.size, known)
    is_on_a_gpu = resource.noun not in _ON_NO_GPU
    allocation = Allocation(resource.noun, value, size or 0, device if is_on_a_gpu else None)
    allocation.parent = parent
    return allocation


def own(
    context: Context, output: kinds.Out, resource: kinds.Resource, value: int, known: Values
) -> Handle:
    """Register a resource that a call created, so that it is freed after the case."""
    handle = _new_handle(context, output, resource, value, known)
    release = resource.freed_by and partial(_release, context.gpu, CALLS[resource.freed_by], handle)
    context.resources.own(handle, release or None)
    return Buffer(handle) if isinstance(handle, Allocation) else handle


def _release(gpu: Gpu, call: Call, handle: Handle, value: int) -> None:
    """Free a resource with `call`, which takes the handle first and may take a `size`."""
    values = {next(iter(call.inputs)): value}
    if isinstance(handle, Allocation) and "size" in call.inputs:
        values["size"] = handle.size
    gpu.invoke(call, values)


def _find(
    context: Context, output: kinds.Out, resource: kinds.Resource, value: int, known: Values
) -> Handle | int | None:
    """Find the plan's existing handle for a value, so that `==` holds, or make one.

    An address that is in no buffer stays a number.
    """
    if not value:
        return None
    if isinstance(resource, kinds.Memory):
        if allocation := context.resources.allocation_at(value):
            offset = value - allocation.value
            return Buffer(allocation, offset, allocation.size - offset)
        return value
    if existing := context.resources.handle_for(resource.noun, value):
        return existing
    handle = _new_handle(context, output, resource, value, known)
    handle.is_the_runtimes = True
    return context.resources.own(handle, None)
