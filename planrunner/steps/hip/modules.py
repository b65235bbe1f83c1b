"""Extra handling for modules and kernel launches."""

from contextlib import suppress
from functools import partial
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.engine import kernel_arguments
from planrunner.engine.context import Context
from planrunner.engine.signatures import IMAGES, KERNELS, Kernel
from planrunner.hip.calls import CALLS
from planrunner.hip.calls.modules import AnyOrder, OptionalEvent
from planrunner.hip.kinds import Enum, KernelArguments, Kind, Size32
from planrunner.hip.resources import Function, NullStream
from planrunner.hip.structs import Dim3
from planrunner.steps.hip.calling import Proceed, around, make_call
from planrunner.steps.hip.inputs import Arguments
from planrunner.steps.hip.named import replaces

PassAs = Enum("way to pass", "", {"params": 0, "extra": 1})(
    "Whether the arguments travel in `kernelParams` or in `extra`.", default="params"
)


def launch(
    function_name: str, context: Context, args: list[Any], pass_as: str = "params", **given: Any
) -> None:
    """Launch a kernel. `grid`, `threads` and `block` each map an axis to its extent."""
    for shape in given.keys() & {"grid", "threads", "block"}:
        given |= {f"{shape}_{axis}": extent for axis, extent in given.pop(shape).items()}
    given["extra" if pass_as == "extra" else "params"] = args
    make_call(context, function_name, **given)


def _offer_launch(function_name: str, extent: dict[str, Kind], **more: Kind) -> None:
    replaces(
        function_name,
        function=Function,
        **extent,
        block=Dim3,
        args=KernelArguments()(kernel_arguments.ABOUT),
        stream=NullStream,
        shared_bytes=Size32(default=0),
        **more,
    )(partial(launch, function_name))


_BLOCKS: dict[str, Kind] = {"grid": Dim3}
_THREADS: dict[str, Kind] = {"threads": Dim3("In the whole grid: x, or [x, y, z].")}
_EVENTS = {
    "start": OptionalEvent("Recorded as the kernel starts."),
    "stop": OptionalEvent("Recorded as it ends."),
}
_offer_launch("hipModuleLaunchKernel", _BLOCKS, pass_as=PassAs)
_offer_launch("hipModuleLaunchCooperativeKernel", _BLOCKS)
_offer_launch("hipExtModuleLaunchKernel", _THREADS, pass_as=PassAs, **_EVENTS, flags=AnyOrder)
_offer_launch("hipHccModuleLaunchKernel", _THREADS, pass_as=PassAs, **_EVENTS)


@around("hipModuleLoadData", "hipModuleLoadDataEx", "hipModuleLoad")
def _note_image(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    module = proceed(context, arguments)
    if module and arguments.get("image"):
        IMAGES[module] = arguments.image.data
    elif module and "file" in arguments:
        with suppress(OSError):
            IMAGES[module] = context.path(arguments.file).read_bytes()
    return module


@around("hipModuleLoadDataEx")
def _pair_options(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if len(arguments.options or ()) != len(arguments.option_values or ()):
        raise PlanMistake("option_values needs one number for each of options")
    return proceed(context, arguments)


@around("hipModuleGetFunction")
def _note_kernel(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if function := proceed(context, arguments):
        KERNELS[function] = Kernel(arguments.name, IMAGES.get(arguments.module, b""))
    return function


@around("hipFuncGetAttribute", "hipModuleGetGlobal", *(n for n in CALLS if "ModuleOccupancy" in n))
def _on_its_own_gpu(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Require the module's GPU to be current. ROCm looks for the code there, and else crashes."""
    handle = arguments.get("function") or arguments.module
    if handle.device not in (None, context.device):
        raise PlanMistake(
            f"the {handle.kind} is on GPU {handle.device}, and the current one is "
            f"{context.device}; use hip.set_device first"
        )
    return proceed(context, arguments)


@around("hipModuleLaunchCooperativeKernelMultiDevice")
def _note_each_stream(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    proceed(context, arguments)
    for each in arguments.launches or ():
        for argument in each.args or ():
            context.note_queued(kernel_arguments.handles_in(argument), each.stream)
