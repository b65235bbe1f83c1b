"""Streams."""

from planrunner.hip.bits import StreamFlag, declare
from planrunner.hip.kinds import (
    Creates,
    Cuda,
    Enum,
    Fills,
    Flags,
    Frees,
    Int,
    Integer,
    List,
    Out,
    Unsigned,
    Unsigned64,
    length_of,
)
from planrunner.hip.resources import Event, Pointer, Stream
from planrunner.hip.table import Call

StreamFlags = Flags("flag", "hipStream", declare(StreamFlag))
Comparison = Enum(
    "comparison",
    "hipStreamWaitValue",
    {"gte": 0, "eq": 1, "and": 2, "nor": 3},
    cuda_prefixes="CU_STREAM_WAIT_VALUE_",
    cuda_spelt={"gte": "CU_STREAM_WAIT_VALUE_GEQ"},
)("How the word is compared with the value. `and` and `nor` ask for any bit set.", default="gte")

Call(
    "hipStreamCreate",
    "Make a stream on the current GPU.",
    stream=Creates(Stream),
)
Call(
    "hipStreamCreateWithFlags",
    "Make a stream on the current GPU, with flags.",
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
Call(
    "hipDeviceGetStreamPriorityRange",
    "The priorities that the current GPU's streams can have. The greatest is the lower number.",
    least=Out(Int),
    greatest=Out(Int),
)
Call("hipStreamGetPriority", "A stream's priority.", stream=Stream, priority=Out(Int))
Call("hipStreamGetDevice", "A stream's GPU.", stream=Stream, device=Out(Int))
Call("hipStreamGetId", "A number that no other stream has had.", stream=Stream, id=Out(Unsigned64))
Call(
    "hipExtStreamCreateWithCUMask",
    "Make a stream whose kernels run on only some of the compute units.",
    stream=Creates(Stream),
    words=Unsigned.fixed(length_of("mask")),
    mask=List(Unsigned, "words")("A bit for each compute unit, in 32-bit words, lowest first."),
    cuda=None,
)
Call(
    "hipExtStreamGetCUMask",
    "The compute units that a stream may use, as a list of 32-bit words.",
    stream=Stream,
    words=Unsigned("The length of the list.", default=32),
    mask=Fills(List(Unsigned, "words")),
    cuda=None,
)


def _declare_word_calls(bits: int, word: Integer) -> None:
    buffer = Pointer("Its first bytes are the word.", spans=lambda _: bits // 8)
    Call(
        f"hipStreamWriteValue{bits}",
        f"Write a {bits}-bit word, in stream order.",
        stream=Stream,
        buffer=buffer,
        value=word,
        flags=Unsigned.fixed(0),
        cuda=Cuda(f"cuStreamWriteValue{bits}"),
    )
    Call(
        f"hipStreamWaitValue{bits}",
        f"Make a stream's later work wait for a {bits}-bit word, or for the end of the case.",
        stream=Stream,
        buffer=buffer,
        value=word,
        until=Comparison,
        mask=word("The bits that count. NVIDIA GPUs have no mask.", default=(1 << bits) - 1),
        cuda=Cuda(f"cuStreamWaitValue{bits}", "stream buffer value until"),
        needs="can_use_stream_wait_value",
    )


_declare_word_calls(32, Unsigned)
_declare_word_calls(64, Unsigned64)
