"""Events."""

from planrunner.hip.bits import EventFlag, declare
from planrunner.hip.kinds import Creates, Flags, Float, Frees, Out, Unsigned
from planrunner.hip.resources import Event, NullStream
from planrunner.hip.table import Call

EventFlags = Flags(
    "flag",
    "hipEvent",
    declare(EventFlag, disable_system_fence=None, release_to_device=None, release_to_system=None),
)

Call("hipEventCreate", "Make an event on the current GPU.", event=Creates(Event))
Call(
    "hipEventCreateWithFlags",
    "Make an event on the current GPU, with flags.",
    event=Creates(Event),
    flags=EventFlags,
)
Call("hipEventRecord", "Queue an event on a stream.", event=Event, stream=NullStream)
Call(
    "hipEventRecordWithFlags",
    "Queue an event on a stream, with flags.",
    event=Event,
    stream=NullStream,
    flags=Unsigned("1 makes it an event node, if the stream is being captured.", default=0),
)
Call(
    "hipEventQuery",
    "Succeeds if an event has happened, and gives hipErrorNotReady if not.",
    event=Event,
)
Call("hipEventSynchronize", "Wait for an event.", event=Event)
Call(
    "hipEventElapsedTime",
    "The milliseconds between two events.",
    milliseconds=Out(Float),
    start=Event,
    stop=Event,
)
Call("hipEventDestroy", "Destroy an event.", event=Frees(Event))
