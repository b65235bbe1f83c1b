"""The calls that take a graph node of any type. An older CUDA refuses a module's kernel in them."""

from typing import Any

from planrunner.core.errors import Unsupported
from planrunner.engine.context import Context
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments

FUNCTIONS = ("hipGraphAddNode", "hipGraphNodeSetParams", "hipGraphExecNodeSetParams")
FIRST_CUDA = 13_010
TOO_OLD = "before CUDA 13.1, a call for any type of node takes no kernel of a module"


def has_a_kernel(params: Any) -> bool:
    kernel = params and params.type == "kernel" and params.params
    return bool(kernel and kernel.function.value)


def require_cuda(context: Context, version: int, reason: str) -> None:
    """Skip unless CUDA's runtime, which is part of cuda-bindings, has this version."""
    if context.gpu.call("hipRuntimeGetVersion") < version:
        raise Unsupported(f"{reason}; update cuda-bindings")


@around(*FUNCTIONS)
def _skip_on_an_older_cuda(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if context.machine.vendor == "nvidia" and has_a_kernel(arguments.params):
        require_cuda(context, FIRST_CUDA, TOO_OLD)
    return proceed(context, arguments)
