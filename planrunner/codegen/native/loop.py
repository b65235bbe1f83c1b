"""Runs a native loop on the calling thread, and turns how it ended into the usual exceptions."""

from __future__ import annotations

import ctypes
from array import array
from collections.abc import Callable, Sequence
from enum import IntEnum
from threading import Lock
from typing import Any, NamedTuple

from planrunner.codegen.native import build
from planrunner.codegen.native.bindings import names_read_by, resources_in, shape_of
from planrunner.codegen.native.translation import Outline, Translation, address_of, translate
from planrunner.codegen.values import Untranslatable
from planrunner.core import limits
from planrunner.core.errors import CheckFailed, PlanMistake, Unsupported
from planrunner.engine.arguments import ANY_ERROR, SUCCESS
from planrunner.engine.barrier import Cancelled
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer, Handle
from planrunner.engine.program import NativeLoop
from planrunner.engine.trail import Label, Pass
from planrunner.gpu.trace import traced

_COMPILING = Lock()


class _End(IntEnum):
    """How a loop ended, as in native.h."""

    NONE, CANCELLED, BAD_STATUS, FALSE_CHECK, DESERTED = range(5)


class _State(ctypes.Structure):
    """`Loop` in native.h."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("position", "inputs", "barrier")),
        *((name, ctypes.c_char_p) for name in ("call", "wanted")),
        *((name, ctypes.c_int) for name in ("end", "site", "status", "has_checked")),
        ("passes", ctypes.c_longlong * (limits.NESTING + 1)),
        ("message", ctypes.c_char * 2048),
    )


class _Compiled(NamedTuple):
    translation: Translation
    run: Callable[[Any], int]


def run_native(context: Context, loop: NativeLoop, outline: Outline) -> int:
    """Compile and run a native loop, and return the number of passes."""
    if context.machine.backend == "sim":
        raise Unsupported("the simulator cannot run a native loop; use --backend emulated")
    scope, case = context.scope, context.case
    read = set(names_read_by(loop.steps))
    names = {name: value for name, value in scope.items() if name in read and name != loop.name}
    resources = list(resources_in([names, loop.items]))
    for handle in resources:
        if isinstance(handle, Handle):
            context.admit(f"the loop's {handle!r}", handle)
    key = context.step, context.device, shape_of([names, loop.items, loop.duration])
    with _COMPILING:
        if key not in case.native_loops:
            case.native_loops[key] = _compile(context, loop, names, outline)
    translation, run = case.native_loops[key]
    _prepare(context, translation, resources)
    words = [each.value if isinstance(each, Handle) else address_of(each) for each in resources]
    assert context.step is not None
    case.services.breadcrumbs.step_log.ran_natively(context.step)
    inputs, state = array("Q", [*words, *translation.constants, 0]), _State()

    def attempt(_: object) -> None:
        _run(context, run, inputs, state)
        case.tainted |= state.end != _End.NONE  # What an unfinished pass made is never freed.
        if state.end not in (_End.NONE, _End.CANCELLED):
            _raise(context, loop, translation, state)

    traced("native loop", attempt, {})
    if state.end == _End.CANCELLED:
        raise Cancelled
    _account(context, translation, [each for each in resources if isinstance(each, Buffer)])
    if state.has_checked:
        case.note_check(context.step)
    return len(loop.items) if loop.items is not None else int(state.passes[0]) + 1


def _compile(
    context: Context, loop: NativeLoop, names: dict[str, Any], outline: Outline
) -> _Compiled:
    try:
        translation = translate(context, loop, names, outline)
    except Untranslatable as refusal:
        context.at(refusal.step or 0)
        if isinstance(refusal.__cause__, PlanMistake | Unsupported):
            raise refusal.__cause__ from None
        raise PlanMistake(f"a native loop cannot have {refusal}") from None
    addresses = [context.gpu.entry_point(call) for call in translation.calls]
    library = build.load(translation.source)
    library.bind_functions((ctypes.c_void_p * len(addresses))(*addresses))
    return _Compiled(translation, library.run)


def _prepare(context: Context, translation: Translation, resources: Sequence[object]) -> None:
    for call in translation.calls:
        if call.needs and not context.devices.has(call.needs, context.device):
            raise Unsupported(f"{call.name} needs {call.needs}, which GPU {context.device} lacks")
    every = range(len(context.machine.gpus))
    devices = {gpu for gpu in every if {gpu, None} & translation.devices}
    if translation.calls:
        devices.add(context.device)
    for device in devices:
        context.devices.prepare(device)
    context.case.devices_used |= devices
    if "PER_THREAD_STREAM" in translation.source:
        context.per_thread_streams |= devices
    # Nothing keeps account of what a refused call, or one on a GPU's own pool, leaves behind.
    is_the_runtimes = any(getattr(each, "is_the_runtimes", False) for each in resources)
    context.case.tainted |= is_the_runtimes or translation.taints


def _run(context: Context, run: Callable[[Any], int], inputs: array[int], state: _State) -> None:
    case = context.case

    def cancel() -> None:
        state.end = state.end or _End.CANCELLED

    case.on_end(cancel)
    with case.services.breadcrumbs.native_position(context.slot) as position:
        state.position, state.inputs = position, inputs.buffer_info()[0]
        state.barrier = context.barrier.native_address
        state.end = run(ctypes.byref(state))
    case.forget(cancel)


def _account(context: Context, translation: Translation, buffers: list[Buffer]) -> None:
    """Tell the runner what the loop may have left under way."""
    case = context.case
    if translation.devices:
        context.device = context.gpu.call("hipGetDevice")
    for buffer in buffers:
        case.in_flight.note_queued(buffer.allocation, context.device, "any")
    if translation.has_late_copies:
        context.aside(lambda: case.late_copies.note(context.gpu, context.device))


def _raise(context: Context, loop: NativeLoop, translation: Translation, state: _State) -> None:
    site, items = translation.sites[state.site], loop.items
    context.at(site.step)
    for depth, total in enumerate(site.loops):
        number = state.passes[depth]
        if depth:
            context.trail += (Pass("pass", number, total, None, None),)
        else:
            item = items[number] if items else number
            context.trail += (Pass("pass", number, len(items) if items else None, loop.name, item),)
    context.trail += tuple(Label(label, context.scope) for label in site.labels)
    if state.end == _End.DESERTED:
        raise PlanMistake("a sibling thread ended without reaching this barrier")
    if state.end == _End.FALSE_CHECK:
        raise CheckFailed(state.message.decode(errors="replace").strip())
    raise _bad_status(context, state)


def _bad_status(context: Context, state: _State) -> Exception:
    call = state.call.decode().partition("(")[0]

    def name(status: int) -> str:
        return context.gpu.failure(call, status).status if status else SUCCESS

    if not state.wanted:
        return context.gpu.failure(call, state.status)
    numbers = state.wanted.decode().split(",")
    wanted = " or ".join(dict.fromkeys(n if n == ANY_ERROR else name(int(n)) for n in numbers))
    outcome = context.gpu.failure(call, state.status) if state.status else "the call succeeded"
    return CheckFailed(f"{outcome}, wanted {wanted}", expected=wanted, actual=name(state.status))
