"""What kernel launches need beyond the table."""

from typing import Any

from planrunner.engine.context import Context
from planrunner.hip.kinds import Enum, KernelArguments, Size32
from planrunner.hip.resources import Function, NullStream
from planrunner.hip.structs import Dim3
from planrunner.steps.hip.calling import make_call
from planrunner.steps.hip.named import replaces

Args = KernelArguments()(
    "A buffer passes its device pointer, an integer is an int32, a real is a float32, and "
    "`{uint64: 5}` names a type."
)
PassAs = Enum("way to pass", "", {"params": 0, "extra": 1})(
    "Whether the arguments travel in `kernelParams` or in `extra`.", default="params"
)


@replaces(
    "hipModuleLaunchKernel",
    function=Function,
    grid=Dim3,
    block=Dim3,
    args=Args,
    stream=NullStream,
    shared_bytes=Size32(default=0),
    pass_as=PassAs,
)
def _launch(context: Context, args: list[Any], pass_as: str = "params", **given: Any) -> None:
    for shape in ("grid", "block"):
        given |= {f"{shape}_{axis}": extent for axis, extent in given.pop(shape).items()}
    given["extra" if pass_as == "extra" else "params"] = args
    make_call(context, "hipModuleLaunchKernel", **given)
