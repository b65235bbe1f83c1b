"""Kernels: compiling, running the built-in ones, and keeping a stream busy."""

from typing import Annotated, Any

from planrunner.core.errors import PlanMistake
from planrunner.core.spelling import Vocabulary
from planrunner.core.values import describe
from planrunner.engine import access, launches, scalars
from planrunner.engine.arguments import Text, whole_number, word_kind
from planrunner.engine.context import Context
from planrunner.engine.handles import FROM_A_STEP, NULL, Buffer, Stream
from planrunner.engine.holds import Hold
from planrunner.engine.images import Image, is_code_object
from planrunner.engine.kinds import Kind
from planrunner.gpu.kernels import HOLD, SIGNATURES
from planrunner.hip.bits import HostMallocFlag
from planrunner.steps.hip.calling import make_call
from planrunner.steps.registry import step

_SECONDS_HELD_PAST_TIMEOUT = 5
"""A hold that gave up while its case still ran would make the plan's checks meaningless."""


def _hold(value: object) -> Hold:
    if not isinstance(value, Hold):
        raise PlanMistake(f"expected the result of stream.hold, not {describe(value)}")
    return value


_CALLS = ", ".join(f"{name}({', '.join(signature)})" for name, signature in SIGNATURES.items())
Builtin = Annotated[str, word_kind(f"Over float32: {_CALLS}.", Vocabulary("kernel", SIGNATURES))]
HeldStream = Annotated[Hold, Kind("The result of stream.hold.", FROM_A_STEP, _hold)]


@step("kernel.compile", gpu=True, one_of=("builtin", "source", "file"))
def compile_(
    context: Context,
    builtin: Builtin | None = None,
    source: Text | None = None,
    file: Text | None = None,
) -> Image:
    """Make a code object for the current device. Each source is compiled once in a run.

    source: HIP source. Declare kernels `extern "C"`.
    file: HIP source or a prebuilt code object, relative to the plan.
    """
    arch = launches.arch_of(context, context.device)
    if source is not None:
        return context.devices.compile(source, "source.hip", arch)
    if file is None:
        return context.devices.builtin_image(arch)
    path = context.path(file)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise PlanMistake(f"cannot read {path}: {error.strerror}") from None
    if is_code_object(path, data):
        return Image(str(path), data)
    return context.devices.compile(data.decode("utf-8-sig", "replace"), path.name, arch)


@step("kernel.run", gpu=True)
def run(context: Context, builtin: Builtin, args: list[Any], stream: Stream = NULL) -> None:
    """Start a built-in kernel, and do not wait for it.

    args: In the kernel's order. `n` is checked against each buffer.
    """
    signature = SIGNATURES[builtin]
    if len(args) != len(signature):
        raise PlanMistake(f"{builtin} takes [{', '.join(signature)}], not {len(args)} arguments")
    given = dict(zip(signature, args, strict=True))
    n = whole_number(1, (1 << 64) - 1)(given["n"])
    with context.on_device(stream.device) as device:
        packed = [
            _pointer(context, name, given[name], n)
            if kind == "pointer"
            else scalars.pack(kind, given[name])
            for name, kind in signature.items()
        ]
        launches.start(context, builtin, device, n, packed, stream.value)
    context.note_queued((each for each in args if isinstance(each, Buffer)), stream)


def _pointer(context: Context, name: str, buffer: object, n: int) -> bytes:
    if not isinstance(buffer, Buffer):
        raise PlanMistake(f"{name} must be a buffer, not {describe(buffer)}")
    context.admit(name, buffer)
    if buffer.kind == "pageable" and not buffer.registration:
        raise PlanMistake(f"{name} is pageable memory, which a kernel cannot reach; register it")
    if n * 4 > buffer.size:
        raise PlanMistake(f"n is {n:,}, but {name} holds {buffer.size // 4:,} float32 elements")
    return scalars.pack("uint64", access.device_pointer(context, buffer))


@step("stream.hold", gpu=True)
def hold(context: Context, stream: Stream) -> Hold:
    """Keep a stream busy with a kernel until `stream.release`, or the end of the case.

    Gives a hold: keep it with `as`, to release it.

    A call that waits for the whole device, such as `hip.free`, would wait for this too.
    """
    with context.on_device(stream.device) as device:
        flag = make_call(context, "hipHostMalloc", size=4, flags=HostMallocFlag.MAPPED)
        access.write(context, flag, 0, bytes(4))
        held, devices = Hold(flag.host_address), context.devices
        devices.begin_hold(held, [gpu.arch for gpu in context.machine.gpus])
        context.case.on_end(lambda: devices.holds.end(held))
        milliseconds = int(context.case.timeout + _SECONDS_HELD_PAST_TIMEOUT) * 1000
        packed = launches.words(access.device_pointer(context, flag), milliseconds)
        launches.start(context, HOLD, device, 1, packed, stream.value)
    return held


@step("stream.release", gpu=True, has_status=False)
def release(context: Context, hold: HeldStream) -> None:
    """Let a held stream go on, and do not wait for it."""
    context.devices.holds.end(hold)
