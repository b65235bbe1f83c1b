"""Resets and contexts, which change what the runner relies on and what the case owns."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.engine.context import Context
from planrunner.engine.handles import Allocation, Handle
from planrunner.engine.threads import wait_until_finished_threads_are_gone
from planrunner.hip.resources import GpuContext
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments

# One context can be created or retained many times. The case holds a reference for each.
_CREATED = "reference from hip.ctx_create"
_RETAINED = "reference from hip.device_primary_ctx_retain"
_OUTLIVE_A_RESET = ("pageable", "clean-up", "callback", GpuContext.noun, _CREATED, _RETAINED)


@around("hipDeviceReset")
def _reset(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    with _destroying(context, context.device, context.resources.held()):
        proceed(context, arguments)
    context.devices.forget(context.device)
    # On NVIDIA, driver API calls have no context before this call.
    context.gpu.call("hipSetDevice", device=context.device)


@around("hipDevicePrimaryCtxReset")
def _reset_the_primary(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    with _destroying(context, arguments.device, context.resources.held()):
        proceed(context, arguments)
    context.devices.forget(arguments.device)


@contextmanager
def _destroying(context: Context, device: int, handles: Iterable[Handle]) -> Iterator[None]:
    """Wrap a call that may destroy those of these handles that are on this GPU or on none.

    ROCm keeps some that CUDA destroys. The worker is retired afterwards, so it is harmless to
    disown too many.
    """
    if context.devices.holds.are_in_force:
        raise PlanMistake(
            "this would destroy what a waiting stream watches; use stream.release first, "
            "and keep hip.stream_wait_value32 and 64 to other cases"
        )
    lost = [h for h in handles if h.device in (device, None) and h.kind not in _OUTLIVE_A_RESET]
    if any(isinstance(each, Allocation) and each.users for each in lost):
        raise PlanMistake("another thread is using this GPU's memory; put a barrier before this")
    wait_until_finished_threads_are_gone()  # Each destroys its per-thread stream as it exits.
    yield
    for each in lost:
        context.resources.disown(each)
    for each in context.resources.held():
        if isinstance(each, Allocation):
            each.registrations[:] = [part for part in each.registrations if part.live]


@around("hipCtxCreate")
def _create(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if created := proceed(context, arguments):
        context.resources.own(Handle(_CREATED, created.value, arguments.device), None)
        if context.machine.vendor == "nvidia":
            context.devices.foreign_contexts.add(created.value)
    return created


@around("hipCtxDestroy")
def _destroy(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    handle, resources = arguments.ctx, context.resources
    reference = resources.handle_for(_CREATED, handle.value)
    if not reference:
        if handle.kind == GpuContext.noun and handle.live:
            raise PlanMistake(
                "this is the GPU's primary context, which the runner needs; "
                "use hip.ctx_destroy once for each hip.ctx_create"
            )
        proceed(context, arguments)
    elif handle.value in context.devices.foreign_contexts:
        held = resources.held()
        with _destroying(context, context.device_of(handle), held[held.index(reference) :]):
            proceed(context, arguments)
        context.devices.foreign_contexts.remove(handle.value)
        resources.disown(reference)
        resources.disown(handle)
    else:
        proceed(context, arguments)
        resources.disown(reference)


@around("hipDevicePrimaryCtxRetain")
def _retain(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if primary := proceed(context, arguments):
        context.resources.own(Handle(_RETAINED, primary.value, arguments.device), None)
    return primary


@around("hipDevicePrimaryCtxRelease")
def _release(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    """Refuse an unmatched release, which on NVIDIA would destroy the context the runner uses."""
    device, resources = arguments.device, context.resources
    references = [h for h in resources.held() if h.kind == _RETAINED and h.device == device]
    if not 0 <= device < len(context.machine.gpus):
        proceed(context, arguments)
        return
    if not references:
        raise PlanMistake(
            f"the case has no reference to GPU {device}'s primary context; "
            "use this once for each hip.device_primary_ctx_retain"
        )
    proceed(context, arguments)
    resources.disown(references[-1])


@around(
    "hipCtxCreate", "hipCtxDestroy", "hipCtxPushCurrent", "hipCtxPopCurrent", "hipCtxSetCurrent"
)
def _follow_the_device(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Query the current GPU after a change of context, since runtimes differ on which it is."""
    result = proceed(context, arguments)
    context.has_runtime_state = True
    context.device = context.gpu.call("hipGetDevice")
    context.case.devices_used.add(context.device)
    return result
