"""The queries whose answers a plan sees in another shape than the runtime's."""

from __future__ import annotations

import ctypes
from dataclasses import replace
from typing import Any

from planrunner.codegen import operators
from planrunner.codegen.calls import lift, make_call
from planrunner.codegen.comparisons import compare, equal
from planrunner.codegen.inputs import Inputs, complete, read
from planrunner.codegen.steps.hip import around, plain
from planrunner.codegen.translator import Arguments, Translator, translates
from planrunner.codegen.values import (
    Code,
    Record,
    Sequence,
    Untranslatable,
    as_code,
    known,
    spelt,
)
from planrunner.engine.arguments import SUCCESS
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.calls.managed import NO_DEVICE
from planrunner.hip.kinds import Values


@around("hipPointerGetAttributes")
def _plain_attributes(t: Translator, function: str, given: dict[str, Any]) -> Any:
    """Normalise pointer attributes across vendors, as `steps/hip/pointers.py` does."""
    if (found := plain(t, function, given)) is None:
        return None
    sort = found["type"]
    is_unregistered = equal(sort, "unregistered")
    assert isinstance(is_unregistered, Code)
    is_marked = operators.all_true(
        [operators.negation(is_unregistered), found.get("is_managed", False)]
    )
    is_managed = as_code(operators.any_true([is_marked, equal(sort, "managed")]))
    device = replace(operators.choose(is_unregistered, NO_DEVICE, found["device"]), null=NO_DEVICE)
    sort = sort.at(f"({is_managed.text} ? {sort.spell('managed')} : {sort.text})")
    return Record(found, type=sort, is_managed=is_managed, device=device)


@around("hipMemRangeGetAttribute")
def _range_attribute(t: Translator, function: str, given: dict[str, Any]) -> Any:
    found, inputs, _ = make_call(t, function, **given)
    if isinstance(found, Sequence):
        return _devices(replace(found, length=inputs.value_size // ctypes.sizeof(ctypes.c_int)))
    return found


def _devices(slots: Sequence) -> Sequence:
    """Drop the trailing slots that the runtime has marked as having no device."""
    used = operators.mapped(slots, lambda slot: compare("!=", slot, NO_DEVICE))
    return replace(slots, length=operators.total(used))


@around("hipDrvPointerGetAttributes", "hipMemRangeGetAttributes")
def _several_attributes(t: Translator, function: str, given: dict[str, Any]) -> Any:
    """Query several attributes, and decode each as the single-attribute call would return it."""
    declared = CALLS[function]
    if "results" in given:
        return plain(t, function, given)
    one = CALLS["hipPointerGetAttribute" if "Pointer" in function else "hipMemRangeGetAttribute"]
    choice = one.outputs["value"].of
    assert isinstance(choice, kinds.Choice)
    values = complete(t, declared.inputs, given)
    attributes = known(values.attributes, "a list of attributes") or []
    inputs, names = Inputs(t, declared), {}
    for attribute in attributes:
        kind = choice.chosen({choice.by: attribute})
        names[attribute] = inputs.declare(f"{t.binding} {attribute}", kind, None, Values()), kind
    results = t.out.name("results")
    pointers = [f"&{name}" for name, _ in names.values()]
    if pointers and "result_sizes" in values:
        # ROCm 6.3 looks at as many pointers as the first result has bytes.
        pointers += pointers[:1] * (values.result_sizes[0] - len(pointers))
    t.out.add(f"void* {results}[] = {{{', '.join(pointers) or 'nullptr'}}};")
    if not make_call(t, function, **given, results=Code(results)).has_succeeded:
        return None
    found = {each: lift(t, declared, name, kind) for each, (name, kind) in names.items()}
    return {n: _devices(v) if n == "accessed_by" else v for n, v in found.items()}


@translates("pool.stats")
def _pool_stats(t: Translator, arguments: Arguments) -> Record:
    if t.take_statuses() != [SUCCESS]:
        raise Untranslatable("expect_status on this step")
    name = t.out.name(t.binding or "stats")
    pool = read(t, CALLS["hipMemPoolTrimTo"].inputs["pool"], arguments["pool"], Values())
    if any(step.name.endswith("last_error") for step in t.outline):  # A success could clear it.
        t.out.add(f"PoolStats {name};")
        t.statement(f"aside({spelt(t.place.device)}, [&] {{ {name} = pool_stats({pool.text}); }})")
    else:
        t.statement(f"[[maybe_unused]] PoolStats {name} = pool_stats({pool.text})")
    counters = ("used", "used_high", "reserved", "reserved_high")
    return Record({each: Code(f"{name}.{each}", is_natural=True) for each in counters})
