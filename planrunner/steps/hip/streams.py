"""What calls on streams and events need beyond the table."""

from typing import Any

from planrunner.engine.context import Context
from planrunner.engine.handles import Handle
from planrunner.hip.calls.events import EventFlags
from planrunner.hip.calls.streams import StreamFlags
from planrunner.steps.hip.calling import Proceed, around, make_call
from planrunner.steps.hip.inputs import Arguments
from planrunner.steps.hip.named import replaces

_URGENT = "stream of the greatest priority"
_HARDWARE_QUEUES = 4
"""How many ROCm opens for each priority, unless GPU_MAX_HW_QUEUES says otherwise."""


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
    """The private stream has one hardware queue of the greatest priority, until they run out."""
    stream = proceed(context, arguments)
    if stream and context.machine.backend in ("hip", "emulated") and arguments.priority < 0:
        devices, resources = context.devices, context.resources
        resources.own(Handle(_URGENT, stream.value, stream.device, stream), None)
        urgent = [h for h in resources.held() if h.kind == _URGENT and h.device == stream.device]
        setting = context.machine.env.get("GPU_MAX_HW_QUEUES", "")
        if len(urgent) >= (int(setting) if setting.isdecimal() else _HARDWARE_QUEUES):
            devices.queue_sharers.append(stream)
            context.defer(devices.queue_sharers.clear)
    return stream
