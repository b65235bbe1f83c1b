"""Checks a launch's arguments against the kernel's parameters.

A runtime reads as many bytes as the kernel takes, from as many arguments, whatever it was given.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count as forever
from weakref import WeakKeyDictionary

from planrunner.core.errors import CallFailed, PlanMistake, Unsupported
from planrunner.core.text import count
from planrunner.engine.context import Context
from planrunner.engine.handles import Handle
from planrunner.engine.kernel_arguments import Argument, shapes_of
from planrunner.gpu.amd.metadata import parameters_in
from planrunner.gpu.kernel_arguments import Parameter, lay_out
from planrunner.hip.kinds import Count, Cuda, Out
from planrunner.hip.resources import Function
from planrunner.hip.table import Call

_PARAMETER_INFO = Call(
    "cuFuncGetParamInfo",
    "Where a kernel expects one argument. Only NVIDIA's driver has this.",
    function=Function,
    index=Count,
    offset=Out(Count),
    size=Out(Count),
    cuda=Cuda("cuFuncGetParamInfo"),
    is_listed=False,
)
_EXAMPLES = {1: "{uint8: 5}", 2: "{int16: 5}", 4: "5 or 5.0", 8: "{uint64: 5} or {float64: 5}"}


@dataclass(slots=True)
class Kernel:
    name: str
    image: bytes
    parameters: list[Parameter] | None = None
    was_asked: bool = False


IMAGES: WeakKeyDictionary[Handle, bytes] = WeakKeyDictionary()
"""Each module's code object."""
KERNELS: WeakKeyDictionary[Handle, Kernel] = WeakKeyDictionary()
"""Each function's kernel."""


def check_arguments(
    context: Context,
    function: Handle,
    arguments: Sequence[Argument],
    as_extra: bool = False,
    allow_more: bool = True,
) -> None:
    """Refuse arguments that do not match the kernel's parameters.

    With `extra` only the total size matters, so a struct may be given field by field.
    """
    kernel = KERNELS.get(function)
    if not kernel or not function.live:
        return
    if not kernel.was_asked:
        kernel.parameters, kernel.was_asked = _parameters(context, function, kernel), True
    if (wanted := kernel.parameters) is None:
        return
    given = shapes_of(arguments)
    if as_extra and wanted and len(lay_out(given)[0]) == wanted[-1].offset + wanted[-1].size:
        return
    if len(given) < len(wanted) or (len(given) > len(wanted) and not allow_more):
        raise PlanMistake(f"{kernel.name} takes {count(len(wanted), 'argument')}, not {len(given)}")
    places = zip(given, lay_out(given)[1], wanted, strict=False)
    for place, (argument, offset, parameter) in enumerate(places):
        if len(argument) != parameter.size:
            example = _EXAMPLES.get(parameter.size, "{struct: [...]}")
            raise PlanMistake(
                f"args[{place}] has {count(len(argument), 'byte')}, and {kernel.name} takes "
                f"{parameter.size:,} there; write it with the kernel's type, as in {example}"
            )
        if as_extra and offset != parameter.offset:
            raise PlanMistake(
                f"args[{place}] would be at byte {offset:,}, and {kernel.name} reads it at "
                f"{parameter.offset:,}; give the struct its `align`"
            )


def _parameters(context: Context, function: Handle, kernel: Kernel) -> list[Parameter] | None:
    """A kernel's parameters, or None if neither the code object nor the driver says."""
    if context.machine.vendor != "nvidia":
        return parameters_in(kernel.image).get(kernel.name)
    found: list[Parameter] = []
    try:
        for index in forever():
            values = {"function": function.value, "index": index}
            found.append(Parameter(*context.gpu.invoke(_PARAMETER_INFO, values)))
    except CallFailed as past_the_last:
        if past_the_last.status == "hipErrorInvalidValue":
            return found
    except Unsupported:  # The call was added in CUDA 12.4.
        pass
    return None
