"""Extra handling for calls on devices."""

from contextlib import suppress
from typing import Any

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.engine.context import Context
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


@around("hipSetDevice")
def _note_the_device(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    context.use_device(arguments.device)


@around("hipDeviceEnablePeerAccess")
def _prepare_the_peer(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    if 0 <= arguments.peer < len(context.machine.gpus):
        context.devices.prepare(arguments.peer)
    proceed(context, arguments)


@around("hipDeviceGetAttribute")
def _skip_newer_attributes(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    try:
        return proceed(context, arguments)
    except CallFailed as failure:
        # A bad device has a different status, so this status means that the attribute is bad.
        is_named = isinstance(arguments.attribute, str) and "value" not in arguments
        if is_named and failure.status == "hipErrorInvalidValue":
            raise Unsupported(f"this runtime has no attribute {arguments.attribute}") from None
        raise


@around("hipMemGetInfo")
def _load_the_runners_kernels(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Load the runner's kernels before the call.

    They use device memory, so if loaded later they would look like a leak, or find no room.
    """
    machine = context.machine
    if machine.backend in ("hip", "cuda") and context.device < len(machine.gpus):
        with suppress(Unsupported):
            context.devices.data_kernels(context.device, machine.gpus[context.device].arch)
    return proceed(context, arguments)


@around("hipDeviceSynchronize")
def _end_what_is_in_flight(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    with context.case.in_flight.synchronising(context.device):
        proceed(context, arguments)
