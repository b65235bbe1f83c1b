"""What calls on streams and events need beyond the table."""

from typing import Any

from planrunner.engine.context import Context
from planrunner.hip.calls.events import EventFlags
from planrunner.hip.calls.streams import StreamFlags
from planrunner.steps.hip.calling import Proceed, around, make_call
from planrunner.steps.hip.inputs import Arguments
from planrunner.steps.hip.named import replaces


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
