"""The `hip.*` steps: each call of the table, and what `steps/hip/` does besides for some."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from planrunner.codegen import operators
from planrunner.codegen.calls import call_text, make_call, own
from planrunner.codegen.comparisons import compare
from planrunner.codegen.inputs import complete, read
from planrunner.codegen.translator import CURRENT_DEVICE, RULES, Arguments, Translator, translates
from planrunner.codegen.values import (
    Buffer,
    Code,
    Handle,
    Sequence,
    Untranslatable,
    as_code,
    is_known,
    items_of,
    known,
    spelt,
)
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.calls.managed import CPU
from planrunner.hip.kinds import Values
from planrunner.hip.structs import Dim3, LocationType
from planrunner.hip.table import Call, snake_case
from planrunner.steps.hip import any_call, general_nodes, graph_lists, ipc
from planrunner.steps.hip.late_copies import is_a_synchronous_copy

Special = Callable[[Translator, str, dict[str, Any]], Any]
"""A rule that takes a function's name and the given arguments, and returns the step's result."""
_SPECIAL: dict[str, Special] = {}
_REPLACED: dict[str, Special] = {}
"""Rules for the steps whose arguments are not the call's. `hip.call` does not use them."""


def _for(table: dict[str, Special], *functions: str) -> Callable[[Special], Special]:
    def register(special: Special) -> Special:
        table.update(dict.fromkeys(functions, special))
        return special

    return register


around, _replaces = partial(_for, _SPECIAL), partial(_for, _REPLACED)


def call(t: Translator, function: str, /, **given: Any) -> Any:
    return _SPECIAL.get(function, plain)(t, function, given)


def plain(t: Translator, function: str, given: dict[str, Any]) -> Any:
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


@_replaces("hipStreamCreate", "hipEventCreate")
def _with_flags(t: Translator, function: str, given: dict[str, Any]) -> Any:
    longer = f"{function}WithFlags"
    flags = read(t, CALLS[longer].inputs["flags"], given.pop("flags", 0), Values())
    return call(t, longer, flags=flags, **given) if flags else call(t, function, **given)


@_replaces("hipMemPoolCreate")
def _create_pool(t: Translator, function: str, given: dict[str, Any]) -> Any:
    output = {"pool": given.pop("pool")} if "pool" in given else {}
    location = {"id": given.pop("device", None)}
    return call(t, function, properties={"location": location, **given}, **output)


@_replaces(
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


@_replaces(*graph_lists.FILLING)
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


@around("hipSetDevice")
def _set_device(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    if made.has_succeeded:
        t.use_device(made.inputs.device)


@around(
    *(f"hipCtx{verb}" for verb in ("Create", "PushCurrent", "PopCurrent", "SetCurrent")),
)
def _follow_the_device(t: Translator, function: str, given: dict[str, Any]) -> Any:
    result = plain(t, function, given)
    t.use_device(CURRENT_DEVICE)
    return result


@around("hipCtxDestroy")
def _destroy_context(t: Translator, function: str, given: dict[str, Any]) -> None:
    if make_call(t, function, **given).has_succeeded and t.api.vendor == "nvidia":
        _forget_what_was_made(t)
    t.use_device(CURRENT_DEVICE)


def _forget_what_was_made(t: Translator) -> None:
    """Follow a call that may have destroyed anything. A leak is safer than a double free."""
    t.out.add("forget_what_was_made();", only_with="AFTERWARDS")
    t.out.add("own_streams.clear();", only_with="own_streams")
    t.out.add("loaded_modules.clear();", only_with="loaded_modules")


@around("hipDeviceReset", "hipDevicePrimaryCtxReset")
def _reset(t: Translator, function: str, given: dict[str, Any]) -> None:
    if make_call(t, function, **given).has_succeeded:
        _forget_what_was_made(t)
        if function == "hipDeviceReset":  # On NVIDIA the driver's calls have no context until this.
            t.check(call_text(t, "hipSetDevice", device=t.place.device))


@around(*(name for name, each in CALLS.items() if is_a_synchronous_copy(each)))
def _synchronous_copy(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    sorts = {each.noun for each in _buffers_in(made.inputs)}
    is_staged = t.api.vendor == "nvidia" or "pageable" not in sorts
    if made.has_succeeded and is_staged and "pinned" not in sorts:
        t.out.add(f"note_late_copy({spelt(t.place.device)});", only_with="copy_aside")


def _buffers_in(values: dict[str, Any]) -> list[Buffer]:
    inner = (_buffers_in(each) for each in values.values() if isinstance(each, dict))
    return sum(inner, [each for each in values.values() if isinstance(each, Buffer)])


@around("hipMemPrefetchAsync", "hipMemAdvise")
def _to_a_gpu_or_the_cpu(t: Translator, function: str, given: dict[str, Any]) -> None:
    """CUDA has a type of location for the CPU, and the table can choose it only for a constant."""
    device = given.get("device")
    if t.api.vendor == "nvidia" and isinstance(device, Code):
        is_cpu = as_code(compare("==", device, CPU))
        host, gpu = (Code(t.api.constant(LocationType, name)) for name in ("host", "device"))
        given["location"] = Values(
            type=operators.choose(is_cpu, host, gpu), id=operators.choose(is_cpu, 0, device)
        )
    plain(t, function, given)


@around("hipHostRegister")
def _register(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    if made.has_succeeded:
        buffer = made.inputs.buffer
        t.registered.add(buffer.identity)
        t.target.own(t, _use_of(buffer), call_text(t, "hipHostUnregister", buffer=buffer))


@around("hipMemMap")
def _map(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    if made.has_succeeded:
        buffer, size = made.inputs.buffer, made.inputs.size
        t.target.own(t, _use_of(buffer), call_text(t, "hipMemUnmap", buffer=buffer, size=size))


@around("hipHostUnregister", "hipMemUnmap")
def _undo(t: Translator, function: str, given: dict[str, Any]) -> None:
    made = make_call(t, function, **given)
    if made.has_succeeded:
        t.target.disown(t, _use_of(made.inputs.buffer))


def _use_of(buffer: Buffer) -> Handle:
    """Stands for a buffer's registration or mapping, which ends before the buffer does."""
    return replace(buffer, identity=frozenset([buffer.identity]))


@around("hipHostGetDevicePointer")
def _alias(t: Translator, function: str, given: dict[str, Any]) -> Any:
    found, inputs, _ = make_call(t, function, **given)
    return found and replace(found, noun="mapped", known_size=inputs.buffer.known_size)


@around("hipIpcOpenMemHandle", "hipMemPoolImportPointer")
def _with_its_size(t: Translator, function: str, given: dict[str, Any]) -> Any:
    if (opened := plain(t, function, given)) is None:
        return None
    return replace(opened, known_size=call(t, "hipMemGetAddressRange", buffer=opened)["size"])


@around(*general_nodes.FUNCTIONS)
def _any_node(t: Translator, function: str, given: dict[str, Any]) -> Any:
    if t.api.vendor == "nvidia":
        inputs = complete(t, CALLS[function].inputs, given)
        if general_nodes.has_a_kernel(inputs.params):
            t.target.require_cuda(t, general_nodes.FIRST_CUDA, general_nodes.TOO_OLD)
    return plain(t, function, given)


@around("hipGraphMemAllocNodeGetParams")
def _with_the_nodes_size(t: Translator, function: str, given: dict[str, Any]) -> Any:
    if found := plain(t, function, given):
        device = found.pool.location.id
        found["buffer"] = replace(found.buffer, noun="device", known_size=found.size, device=device)
    return found


@around("hipMemImportFromShareableHandle")
def _import(t: Translator, function: str, given: dict[str, Any]) -> Any:
    is_by_address = t.api.vendor == "amd" and ipc.takes_descriptors_by_address(t.machine)
    if is_by_address and given["shareable_handle"]:
        held = t.variable("descriptor", Code(spelt(given["shareable_handle"]), "int"))
        given["shareable_handle"] = Code(f"&{held.text}", "uintptr_t")
    return plain(t, function, given)


@around("hipMemRetainAllocationHandle", "hipGraphAddMemAllocNode")
def _left_to_the_exit(t: Translator, function: str, given: dict[str, Any]) -> Any:
    """Make the call, and leave its result unfreed.

    ROCm does not count a retained handle, and a graph's buffer may have no memory to free.
    """
    if result := plain(t, function, given):
        t.target.disown(t, result["params"]["buffer"] if isinstance(result, dict) else result)
    return result


@around("hipMallocAsync", "hipMallocFromPoolAsync")
def _allocate_in_order(t: Translator, function: str, given: dict[str, Any]) -> Any:
    if t.place.captures:
        return _left_to_the_exit(t, function, given)
    return plain(t, function, given)


@around("hipStreamBeginCapture", "hipStreamBeginCaptureToGraph")
def _begin_capture(t: Translator, function: str, given: dict[str, Any]) -> None:
    t.place.captures += make_call(t, function, **given).has_succeeded


@around("hipStreamEndCapture")
def _end_capture(t: Translator, function: str, given: dict[str, Any]) -> Any:
    graph, _, has_succeeded = make_call(t, function, **given)
    if has_succeeded:
        t.place.captures = max(t.place.captures - 1, 0)
    if has_succeeded and graph and not any(s.name.endswith("_to_graph") for s in t.outline):
        own(t, graph, "hipGraphDestroy")
    return graph


@around("hipStreamWaitValue32", "hipStreamWaitValue64")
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
