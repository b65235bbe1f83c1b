"""HIP: streams and events."""

from planrunner.steps.arguments import EventFlags, StreamFlags
from planrunner.steps.context import Context
from planrunner.steps.handles import NULL, Event, Handle, Stream
from planrunner.steps.registry import step


@step("hip.stream_create", gpu=True)
def stream_create(context: Context, flags: StreamFlags = 0) -> Handle:
    """Make a stream on the current GPU."""
    stream = Handle("stream", context.gpu.stream_create(flags), context.device)
    return context.resources.own(stream, context.gpu.stream_destroy)


@step("hip.stream_destroy", gpu=True)
def stream_destroy(context: Context, stream: Stream) -> None:
    """Destroy a stream."""
    context.gpu.stream_destroy(stream.value)
    context.resources.disown(stream)


@step("hip.stream_synchronize", gpu=True)
def stream_synchronize(context: Context, stream: Stream) -> None:
    """Wait for a stream's work."""
    with context.case.loans.synchronising(context.device_of(stream), stream.value):
        context.gpu.stream_synchronize(stream.value)


@step("hip.stream_query", gpu=True)
def stream_query(context: Context, stream: Stream) -> None:
    """Succeeds if a stream is idle, and gives hipErrorNotReady if it is busy."""
    context.gpu.stream_query(stream.value)


@step("hip.stream_get_flags", gpu=True)
def stream_get_flags(context: Context, stream: Stream) -> int:
    """A stream's flags, as a number for `has_flag`."""
    return context.gpu.stream_get_flags(stream.value)


@step("hip.stream_wait_event", gpu=True)
def stream_wait_event(context: Context, stream: Stream, event: Event) -> None:
    """Make a stream's later work wait for an event."""
    context.gpu.stream_wait_event(stream.value, event.value)


@step("hip.event_create", gpu=True)
def event_create(context: Context, flags: EventFlags = 0) -> Handle:
    """Make an event on the current GPU."""
    event = Handle("event", context.gpu.event_create(flags), context.device)
    return context.resources.own(event, context.gpu.event_destroy)


@step("hip.event_record", gpu=True)
def event_record(context: Context, event: Event, stream: Stream = NULL) -> None:
    """Queue an event on a stream."""
    context.gpu.event_record(event.value, stream.value)


@step("hip.event_query", gpu=True)
def event_query(context: Context, event: Event) -> None:
    """Succeeds if an event has happened, and gives hipErrorNotReady if not."""
    context.gpu.event_query(event.value)


@step("hip.event_synchronize", gpu=True)
def event_synchronize(context: Context, event: Event) -> None:
    """Wait for an event."""
    context.gpu.event_synchronize(event.value)


@step("hip.event_elapsed_time", gpu=True)
def event_elapsed_time(context: Context, start: Event, stop: Event) -> float:
    """The milliseconds between two events."""
    return context.gpu.event_elapsed_time(start.value, stop.value)


@step("hip.event_destroy", gpu=True)
def event_destroy(context: Context, event: Event) -> None:
    """Destroy an event."""
    context.gpu.event_destroy(event.value)
    context.resources.disown(event)
