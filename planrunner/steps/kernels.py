"""Kernels: compiling and running them, and keeping a stream busy."""

import shlex
from collections.abc import Callable, Hashable
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from planrunner.core.errors import CallFailed, PlanMistake
from planrunner.core.includes import headers_of, include_folders
from planrunner.core.spelling import Vocabulary
from planrunner.core.values import as_text, describe
from planrunner.engine import access, kernel_arguments, launches, scalars
from planrunner.engine.arguments import Text, whole_number, word_kind
from planrunner.engine.captures import last_captured
from planrunner.engine.context import Context
from planrunner.engine.handles import FROM_A_STEP, NULL, Buffer, Handle, Stream
from planrunner.engine.holds import Hold
from planrunner.engine.images import Image, Source, is_code_object
from planrunner.engine.kinds import Form, Kind
from planrunner.engine.signatures import check_arguments
from planrunner.gpu.kernels import HOLD, SIGNATURES, builtin_source
from planrunner.hip.bits import HostMallocFlag
from planrunner.hip.kinds import Size32
from planrunner.hip.structs import Dim3
from planrunner.steps.hip.calling import make_call
from planrunner.steps.hip.modules import launch
from planrunner.steps.hip.reading import reader_for
from planrunner.steps.registry import step

_SECONDS_HELD_PAST_TIMEOUT = 5
"""A hold that gave up while its case still ran would make the plan's checks meaningless."""
_ORIGINS = ("builtin", "source", "file")
_LOADING = Lock()


def _hold(value: object) -> Hold:
    if not isinstance(value, Hold):
        raise PlanMistake(f"expected the result of stream.hold, not {describe(value)}")
    return value


def _options(value: object) -> tuple[str, ...]:
    try:
        words = (
            list(map(as_text, value)) if isinstance(value, list) else shlex.split(as_text(value))
        )
    except ValueError as error:
        raise PlanMistake(str(error)) from None
    if "-I" in words:
        raise PlanMistake("join the folder to its -I, as in -Iinclude")
    return tuple(words)


_CALLS = ", ".join(f"{name}({', '.join(signature)})" for name, signature in SIGNATURES.items())
Builtin = Annotated[str, word_kind(f"Over float32: {_CALLS}.", Vocabulary("kernel", SIGNATURES))]
HeldStream = Annotated[Hold, Kind("The result of stream.hold.", FROM_A_STEP, _hold)]
Options = Annotated[
    tuple[str, ...],
    Kind(
        "For the compiler, such as `-DWIDTH=4`. The folder of an `-I` is relative to the plan.",
        {"type": ["array", "string"]},
        _options,
        Form.TEXT,
    ),
]
Shape = Annotated[dict[str, int], reader_for(Dim3)]
SharedBytes = Annotated[int, reader_for(Size32)]


@step("kernel.compile", gpu=True, one_of=_ORIGINS)
def compile_(
    context: Context,
    builtin: Builtin | None = None,
    source: Text | None = None,
    file: Text | None = None,
    options: Options | None = None,
) -> Image:
    """Compile a code object for the current device. Each source is compiled once in a run.

    source: HIP source. Declare kernels `extern "C"`. It may include headers beside the plan.
    file: HIP source, which may include headers beside it, or a prebuilt code object. The path is
        relative to the plan.
    """
    return image_of(context, origin_of(context.path("."), source, file, options))


def image_of(context: Context, origin: Source | Image) -> Image:
    arch = launches.arch_of(context, context.device)
    return origin if isinstance(origin, Image) else context.devices.compile(origin, arch)


def origin_of(
    folder: Path, source: str | None, file: str | None, options: tuple[str, ...] | None
) -> Source | Image:
    """What to compile, or a prebuilt code object. `folder` is the plan's."""
    if source is not None:
        return _source(source, "source.hip", folder, options, folder)
    if file is None:
        _refuse_unused("a built-in kernel", options=options)
        return Source(builtin_source(), "builtin.hip")
    path = folder / file
    try:
        data = path.read_bytes()
    except OSError as error:
        raise PlanMistake(f"cannot read {path}: {error.strerror}") from None
    if is_code_object(path, data):
        _refuse_unused("a prebuilt code object", options=options)
        return Image(str(path), data)
    text = data.decode("utf-8-sig", "replace")
    return _source(text, path.name, path.parent, options, folder)


def _source(
    text: str, name: str, folder: Path, options: tuple[str, ...] | None, plan_folder: Path
) -> Source:
    folders = [folder, *include_folders(options or (), plan_folder)]
    others = [option for option in options or () if not option.startswith("-I")]
    headers = headers_of(text.encode(errors="replace"), folders)
    searched = [f"-I{each.absolute()}" for each in folders if headers or options]
    return Source(text, name, (*searched, *others), tuple(headers.values()))


def _refuse_unused(what: str, **arguments: object) -> None:
    if given := [name for name, value in arguments.items() if value]:
        raise PlanMistake(f"{what} takes no {' or '.join(given)}")


@step(
    "kernel.run",
    gpu=True,
    one_of=_ORIGINS,
    requires={"builtin": ("args",), **dict.fromkeys(("source", "file"), ("name", "grid", "block"))},
)
def run(
    context: Context,
    builtin: Builtin | None = None,
    source: Text | None = None,
    file: Text | None = None,
    name: Text | None = None,
    grid: Shape | None = None,
    block: Shape | None = None,
    args: list[Any] | None = None,
    options: Options | None = None,
    stream: Stream = NULL,
    shared_bytes: SharedBytes = 0,
) -> None:
    """Launch a built-in kernel or your own on the stream's GPU, without waiting for it.

    Your own kernel is compiled once in a run, and loaded once in a case. A built-in kernel takes
    only `args` and `stream`, and its `n` is checked against each buffer.

    source: HIP source. It may include headers beside the plan.
    file: HIP source, which may include headers beside it, or a prebuilt code object. The path is
        relative to the plan.
    name: The name of the kernel, which must be declared `extern "C"`.
    grid: The number of blocks: x, or [x, y, z].
    block: The number of threads in a block: x, or [x, y, z].
    args: The kernel's arguments in order, as for hip.module_launch_kernel.
    shared_bytes: Dynamic shared memory for each block.
    """
    shape: dict[str, Any] = {"grid": grid, "block": block, "shared_bytes": shared_bytes}
    if builtin:
        _refuse_unused("a built-in kernel", name=name, options=options, **shape)
        _run_builtin(context, builtin, args or [], stream)
        return
    arguments = kernel_arguments.parse_kernel_arguments(args or [])
    for place, argument in enumerate(arguments):
        for handle in kernel_arguments.handles_in(argument):
            check_reach(f"args[{place}]", handle)
    with context.on_device(stream.device):
        given = context.path("."), source, file, options
        function = function_of(context, given, lambda: origin_of(*given), name or "")
        check_arguments(context, function, arguments, allow_more=False)
        launch(
            "hipModuleLaunchKernel", context, arguments, function=function, stream=stream, **shape
        )


def function_of(
    context: Context, origin: Hashable, read: Callable[[], Source | Image], name: str
) -> Handle:
    """Load a kernel's function. The case caches modules by origin, device and context."""
    loaded, devices = context.case.loaded_kernels, context.devices
    current = context.gpu.call("hipCtxGetCurrent") if devices.foreign_contexts else None
    key = (origin, context.device, current if current in devices.foreign_contexts else None)
    if (function := loaded.get((key, name))) and function.live:
        return function
    image = image_of(context, read())
    with _LOADING, devices.holds.copy_engine() as is_safe, context.gpu.beside_captures():
        if (function := loaded.get((key, name))) and function.live:
            return function
        if not is_safe:
            raise PlanMistake(
                f"to load {name} now could wait until the held stream is released; "
                "run it once on this GPU before stream.hold"
            )
        if not (key in loaded and loaded[key].live):
            loaded[key] = make_call(context, "hipModuleLoadData", image=image)
        try:
            loaded[key, name] = make_call(
                context, "hipModuleGetFunction", module=loaded[key], name=name
            )
        except CallFailed as failure:
            if failure.status != "hipErrorNotFound":
                raise
            raise PlanMistake(
                f'there is no kernel {name!r}; declare it `extern "C" __global__`, by that name'
            ) from None
        return loaded[key, name]


def _run_builtin(context: Context, builtin: str, args: list[Any], stream: Handle) -> None:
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
    check_reach(name, buffer)
    if n * 4 > buffer.size:
        raise PlanMistake(f"n is {n:,}, but {name} holds {buffer.size // 4:,} float32 elements")
    return scalars.pack("uint64", access.device_pointer(context, buffer))


def check_reach(name: str, handle: Handle) -> None:
    if isinstance(handle, Buffer) and handle.kind == "pageable" and not handle.registration:
        raise PlanMistake(f"{name} is pageable memory, which a kernel cannot reach; register it")


@step("stream.hold", gpu=True)
def hold(context: Context, stream: Stream) -> Hold:
    """Keep a stream busy with a kernel until `stream.release`, or the end of the case.

    Gives a hold: keep it with `as`, to release it.

    A call that waits for the whole device, such as `hip.free`, would wait for this too.
    """
    if context.case.captures and last_captured(context.gpu, context.resources, stream):
        raise PlanMistake("this stream is capturing, so a hold would be recorded and not run")
    with context.on_device(stream.device) as device:
        with context.gpu.beside_captures():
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
    """Let a held stream continue, without waiting for it."""
    context.devices.holds.end(hold)
