"""Streams."""

from planrunner.hip.bits import StreamFlag, declare
from planrunner.hip.kinds import Creates, Flags, Frees, Int, Out, Unsigned
from planrunner.hip.resources import Event, Stream
from planrunner.hip.table import Call

StreamFlags = Flags("flag", "hipStream", declare(StreamFlag))

Call(
    "hipStreamCreate",
    "Make a stream on the current GPU.",
    stream=Creates(Stream),
)
Call(
    "hipStreamCreateWithFlags",
    "Make a stream on the current GPU.",
    stream=Creates(Stream),
    flags=StreamFlags,
)
Call(
    "hipStreamCreateWithPriority",
    "Make a stream whose work goes before or after other streams'.",
    stream=Creates(Stream),
    flags=StreamFlags,
    priority=Int("Lower is more urgent. The runtime clamps it to the GPU's range."),
)
Call("hipStreamDestroy", "Destroy a stream.", stream=Frees(Stream))
Call("hipStreamSynchronize", "Wait for a stream's work.", stream=Stream)
Call(
    "hipStreamQuery",
    "Succeeds if a stream is idle, and gives hipErrorNotReady if it is busy.",
    stream=Stream,
)
Call(
    "hipStreamGetFlags",
    "A stream's flags, as a number for `has_flag`.",
    stream=Stream,
    flags=Out(StreamFlags),
)
Call(
    "hipStreamWaitEvent",
    "Make a stream's later work wait for an event.",
    stream=Stream,
    event=Event,
    flags=Unsigned.fixed(0),
)
