"""The `hip.*` steps: each call of the table, and what `steps/hip/` does besides for some."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from planrunner.codegen import operators
from planrunner.codegen.calls import call_text, lift, make_call, own
from planrunner.codegen.inputs import Inputs, complete, read
from planrunner.codegen.translator import CURRENT_DEVICE, RULES, Arguments, Translator, translates
from planrunner.codegen.values import (
    Buffer,
    Code,
    Handle,
    Record,
    Sequence,
    Untranslatable,
    as_code,
    is_known,
    items_of,
    known,
    spelt,
)
from planrunner.engine.arguments import SUCCESS
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.calls.managed import NO_DEVICE
from planrunner.hip.kinds import Values
from planrunner.hip.structs import Dim3
from planrunner.hip.table import Call, snake_case
from planrunner.steps.hip import any_call, graph_lists, ipc
from planrunner.steps.hip.late_copies import is_a_synchronous_copy

Special = Callable[[Translator, str, dict[str, Any]], Any]
"""From a function's name and the arguments that were given, to the step's result."""
_SPECIAL: dict[str, Special] = {}
_REPLACED: dict[str, Special] = {}
"""For the named steps whose arguments are not the call's. `hip.call` does without these."""


def _for(table: dict[str, Special], *functions: str) -> Callable[[Special], Special]:
    def register(special: Special) -> Special:
        table.update(dict.fromkeys(functions, special))
        return special

    return register


def call(t: Translator, function: str, /, **given: Any) -> Any:
    return _SPECIAL.get(function, _plain)(t, function, given)


def _plain(t: Translator, function: str, given: dict[str, Any]) -> Any:
    return make_call(t, function, **given).result


def _named_step(t: Translator, arguments: Arguments) -> Any:
    function = arguments.step.call.name  # type: ignore[attr-defined]
    if function in _REPLACED:
        return _REPLACED[function](t, function, dict(arguments))
    return call(t, function, **arguments)


RULES.update((f"hip.{snake_case(name)}", _named_step) for name in CALLS)


@translates("hip.call")
def _any_call(t: Translator, arguments: Arguments) -> Any:
    function, values = arguments.fixed("function"), items_of(arguments.get("args") or [])
    declared: Call = any_call.declaration(function, [v if is_known(v) else 0 for v in values])
    if function not in CALLS and any(
        map(_is_a_struct, kinds.kinds_in(declared.parameters.values()))
    ):
        raise Untranslatable(f"{function}, which takes a struct and has no step of its own")
    given = {}
    for (name, kind), value in zip(declared.parameters.items(), values, strict=True):
        if not (isinstance(kind, kinds.Out) and value == "out"):
            given[name] = any_call.constant_or_value(kind, value)
    made = (
        call(t, function, **given) if function in CALLS else make_call(t, declared, **given).result
    )
    return list(made.values()) if len(declared.outputs) > 1 and made else made


def _is_a_struct(kind: kinds.Kind) -> bool:
    return isinstance(kind, kinds.Struct)


@_for(_REPLACED, "hipStreamCreate", "hipEventCreate")
def _with_flags(t: Translator, function: str, given: dict[str, Any]) -> Any:
    longer = f"{function}WithFlags"
    flags = read(t, CALLS[longer].inputs["flags"], given.pop("flags", 0), Values())
    return call(t, longer, flags=flags, **given) if flags else call(t, function, **given)


@_for(_REPLACED, "hipMemPoolCreate")
def _create_pool(t: Translator, function: str, given: dict[str, Any]) -> Any:
    output = {"pool": given.pop("pool")} if "pool" in given else {}
    location = {"id": given.pop("device", None)}
    return call(t, function, properties={"location": location, **given}, **output)


@_for(
    _REPLACED,
    *("hipModuleLaunchKernel", "hipModuleLaunchCooperativeKernel"),
    *("hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"),
)
def launch(t: Translator, function: str, given: dict[str, Any]) -> Any:
    for shape in sorted(given.keys() & {"grid", "threads", "block"}):
        extents = read(t, Dim3, given.pop(shape), Values())
        given |= {f"{shape}_{axis}": extent for axis, extent in extents.items()}
    is_extra = str(known(given.pop("pass_as", ""), "pass_as")).lower() in ("extra", "1")
    given["extra" if is_extra else "params"] = given.pop("args", None)
    return call(t, function, **given)


@_for(_REPLACED, *graph_lists.FILLING)
def _whole_list(t: Translator, function: str, given: dict[str, Any]) -> Any:
    """Ask for the length, and then for the items. CUDA refuses a list with room for none."""
    names, count = graph_lists.lists_of(function), given.pop("count", None)
    if count is None:
        binding, t.binding = t.binding, f"{t.binding} all"
        if (counted := call(t, function, **given | dict.fromkeys(names), count=0)) is None:
            return None
        count, t.binding = counted["count"], binding
        found = call(t, function, **given, count=count)
        t.out.lines[-1].text = f"if ({count.text}) {t.out.lines[-1].text}"
    elif (found := call(t, function, **given, count=count)) is None:
        return None
    lists = [
        replace(found[name], length=operators.extreme("min", [count, found["count"]]))
        for name in names
    ]
    if len(lists) == 1:
        return lists[0]
    return Sequence(lists[0].length, lambda index: [each.item(index) for each in lists])


@_for(_SPECIAL, "hipSetDevice")
def _set_device(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    if made.has_succeeded:
        t.use_device(made.inputs.device)


@_for(
    _SPECIAL,
    *(f"hipCtx{verb}" for verb in ("Create", "Destroy", "PushCurrent", "PopCurrent", "SetCurrent")),
)
def _follow_the_device(t: Translator, function: str, given: dict[str, Any]) -> Any:
    result = _plain(t, function, given)
    t.use_device(CURRENT_DEVICE)
    return result


@_for(_SPECIAL, "hipDeviceReset", "hipDevicePrimaryCtxReset")
def _reset(t: Translator, function: str, given: dict[str, Any]) -> None:
    if make_call(t, function, **given).has_succeeded:
        t.out.add("forget_what_was_made();")
        t.out.add("own_streams.clear();", only_with="own_streams")
        t.out.add("loaded_modules.clear();", only_with="loaded_modules")
        if function == "hipDeviceReset":  # On NVIDIA the driver's calls have no context until this.
            t.check(call_text(t, "hipSetDevice", device=t.place.device))


@_for(_SPECIAL, *(name for name, each in CALLS.items() if is_a_synchronous_copy(each)))
def _synchronous_copy(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    sorts = {each.noun for each in _buffers_in(made.inputs)}
    is_staged = t.api.vendor == "nvidia" or "pageable" not in sorts
    if made.has_succeeded and is_staged and "pinned" not in sorts:
        t.out.add(f"note_late_copy({spelt(t.place.device)});", only_with="copy_aside")


def _buffers_in(values: dict[str, Any]) -> list[Buffer]:
    inner = (_buffers_in(each) for each in values.values() if isinstance(each, dict))
    return sum(inner, [each for each in values.values() if isinstance(each, Buffer)])


@_for(_SPECIAL, "hipHostRegister")
def _register(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    if made.has_succeeded:
        buffer = made.inputs.buffer
        t.registered.add(buffer.identity)
        t.target.own(t, _use_of(buffer), call_text(t, "hipHostUnregister", buffer=buffer))


@_for(_SPECIAL, "hipMemMap")
def _map(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    if made.has_succeeded:
        buffer, size = made.inputs.buffer, made.inputs.size
        t.target.own(t, _use_of(buffer), call_text(t, "hipMemUnmap", buffer=buffer, size=size))


@_for(_SPECIAL, "hipHostUnregister", "hipMemUnmap")
def _undo(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    if made.has_succeeded:
        t.target.disown(t, _use_of(made.inputs.buffer))


def _use_of(buffer: Buffer) -> Handle:
    """Stands for a buffer's registration or mapping, which ends before the buffer does."""
    return replace(buffer, identity=frozenset([buffer.identity]))


@_for(_SPECIAL, "hipHostGetDevicePointer")
def _alias(t: Translator, function: str, given: dict[str, Any]) -> Any:
    found, inputs, _ = make_call(t, function, **given)
    return found and replace(found, noun="mapped", known_size=inputs.buffer.known_size)


@_for(_SPECIAL, "hipIpcOpenMemHandle", "hipMemPoolImportPointer")
def _with_its_size(t: Translator, function: str, given: dict[str, Any]) -> Any:
    if (opened := _plain(t, function, given)) is None:
        return None
    return replace(opened, known_size=call(t, "hipMemGetAddressRange", buffer=opened)["size"])


@_for(_SPECIAL, "hipGraphMemAllocNodeGetParams")
def _with_the_nodes_size(t: Translator, function: str, given: dict[str, Any]) -> Any:
    if found := _plain(t, function, given):
        device = found.pool.location.id
        found["buffer"] = replace(found.buffer, noun="device", known_size=found.size, device=device)
    return found


@_for(_SPECIAL, "hipMemImportFromShareableHandle")
def _import(t: Translator, function: str, given: dict[str, Any]) -> Any:
    is_by_address = t.api.vendor == "amd" and ipc.takes_descriptors_by_address(t.machine)
    if is_by_address and given["shareable_handle"]:
        held = t.variable("descriptor", Code(spelt(given["shareable_handle"]), "int"))
        given["shareable_handle"] = Code(f"&{held.text}", "uintptr_t")
    return _plain(t, function, given)


@_for(_SPECIAL, "hipMemRetainAllocationHandle", "hipGraphAddMemAllocNode")
def _left_to_the_exit(t: Translator, function: str, given: dict[str, Any]) -> Any:
    """ROCm does not count a retained handle, and a graph's buffer may have no memory to free."""
    if result := _plain(t, function, given):
        t.target.disown(t, result["params"]["buffer"] if isinstance(result, dict) else result)
    return result


@_for(_SPECIAL, "hipMallocAsync", "hipMallocFromPoolAsync")
def _allocate_in_order(t: Translator, function: str, given: dict[str, Any]) -> Any:
    if t.place.captures:
        return _left_to_the_exit(t, function, given)
    return _plain(t, function, given)


@_for(_SPECIAL, "hipStreamBeginCapture", "hipStreamBeginCaptureToGraph")
def _begin_capture(t: Translator, function: str, given: dict[str, Any]) -> None:
    t.place.captures += make_call(t, function, **given).has_succeeded


@_for(_SPECIAL, "hipStreamEndCapture")
def _end_capture(t: Translator, function: str, given: dict[str, Any]) -> Any:
    graph, _, has_succeeded = make_call(t, function, **given)
    if has_succeeded:
        t.place.captures = max(t.place.captures - 1, 0)
    if has_succeeded and graph and not any(s.name.endswith("_to_graph") for s in t.outline):
        own(t, graph, "hipGraphDestroy")
    return graph


@_for(_SPECIAL, "hipStreamWaitValue32", "hipStreamWaitValue64")
def _wait_for_a_word(t: Translator, function: str, given: dict[str, Any]) -> None:
    _, inputs, has_succeeded = make_call(t, function, **given)
    if has_succeeded:
        device = t.place.device if inputs.stream.device is None else inputs.stream.device
        satisfy = call_text(
            t,
            function.replace("Wait", "Write"),
            stream=Handle(f"own_stream({spelt(device)})", noun="stream"),
            buffer=inputs.buffer,
            value=0 if inputs.until == "nor" else inputs.value,
        )
        t.statement(f"AT_THE_END({satisfy})")


@_for(_SPECIAL, "hipPointerGetAttributes")
def _plain_attributes(t: Translator, function: str, given: dict[str, Any]) -> Any:
    """HIP marks managed memory in a field of its own, and gives other memory a device."""
    if (found := _plain(t, function, given)) is None:
        return None
    sort = found["type"]
    is_unregistered = operators.equal(sort, "unregistered")
    assert isinstance(is_unregistered, Code)
    is_marked = operators.all_true(
        [operators.negation(is_unregistered), found.get("is_managed", False)]
    )
    is_managed = as_code(operators.any_true([is_marked, operators.equal(sort, "managed")]))
    device = replace(operators.choose(is_unregistered, NO_DEVICE, found["device"]), null=NO_DEVICE)
    sort = sort.at(f"({is_managed.text} ? {sort.spell('managed')} : {sort.text})")
    return Record(found, type=sort, is_managed=is_managed, device=device)


@_for(_SPECIAL, "hipMemRangeGetAttribute")
def _range_attribute(t: Translator, function: str, given: dict[str, Any]) -> Any:
    found, inputs, _ = make_call(t, function, **given)
    if isinstance(found, Sequence):
        return _devices(replace(found, length=inputs.value_size // ctypes.sizeof(ctypes.c_int)))
    return found


def _devices(slots: Sequence) -> Sequence:
    """The runtime marks the slots that it has no device for, which come last."""
    used = operators.mapped(slots, lambda slot: operators.compare("!=", slot, NO_DEVICE))
    return replace(slots, length=operators.total(used))


@_for(_SPECIAL, "hipDrvPointerGetAttributes", "hipMemRangeGetAttributes")
def _several_attributes(t: Translator, function: str, given: dict[str, Any]) -> Any:
    """Each result has room of its own, and is read as the call for one attribute would give it."""
    declared = CALLS[function]
    if "results" in given:
        return _plain(t, function, given)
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
