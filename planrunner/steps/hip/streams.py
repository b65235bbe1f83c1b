"""Extra handling for calls on streams and events."""

from typing import Any

from planrunner.core.machine import Machine
from planrunner.engine.context import Context
from planrunner.engine.handles import Handle
from planrunner.hip.calls.events import EventFlags
from planrunner.hip.calls.streams import StreamFlags
from planrunner.steps.hip.calling import Proceed, around, make_call
from planrunner.steps.hip.inputs import Arguments
from planrunner.steps.hip.named import replaces

_URGENT = "stream of the greatest priority"


@replaces("hipStreamCreate", flags=StreamFlags("With any, this is hipStreamCreateWithFlags."))
def _stream_create(context: Context, flags: int = 0, **output: None) -> Any:
    if flags:
        return make_call(context, "hipStreamCreateWithFlags", flags=flags, **output)
    return make_call(context, "hipStreamCreate", **output)


@replaces("hipEventCreate", flags=EventFlags("With any, this is hipEventCreateWithFlags."))
def _event_create(context: Context, flags: int = 0, **output: None) -> Any:
    if flags:
        return make_call(context, "hipEventCreateWithFlags", flags=flags, **output)
    return make_call(context, "hipEventCreate", **output)


@around("hipStreamSynchronize")
def _end_what_is_in_flight(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    with context.case.in_flight.synchronising(*context.queue_of(arguments.stream)):
        proceed(context, arguments)


@around("hipStreamCreateWithPriority")
def _mind_the_private_stream(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Track streams that may share a hardware queue with the runner's private stream.

    That stream has a highest-priority queue to itself until the plan's streams use them all up.
    """
    stream = proceed(context, arguments)
    if not stream or context.machine.backend == "sim":
        return stream
    _, greatest = context.gpu.call("hipDeviceGetStreamPriorityRange")
    if arguments.priority <= greatest:
        devices, resources = context.devices, context.resources
        resources.own(Handle(_URGENT, stream.value, stream.device, stream), None)
        urgent = [h for h in resources.held() if h.kind == _URGENT and h.device == stream.device]
        if len(urgent) >= _hardware_queues(context.machine):
            devices.queue_sharers.append(stream)
            context.defer(devices.queue_sharers.clear)
    return stream


def _hardware_queues(machine: Machine) -> int:
    """The number of hardware queues that the runtime opens for each priority."""
    is_amd = machine.vendor == "amd"
    setting = machine.env.get("GPU_MAX_HW_QUEUES" if is_amd else "CUDA_DEVICE_MAX_CONNECTIONS", "")
    return int(setting) if setting.isdecimal() else 4 if is_amd else 8
