"""HIP: modules and kernel launches."""

from typing import Annotated, Any

from planrunner.core.errors import PlanMistake
from planrunner.core.spelling import Vocabulary
from planrunner.core.values import describe
from planrunner.gpu.protocol import Dimensions, PassAs
from planrunner.steps.arguments import Size, Text, whole_number, word_kind
from planrunner.steps.context import Context
from planrunner.steps.handles import NULL, Buffer, Function, Handle, Module, Stream, any_buffer
from planrunner.steps.images import Image
from planrunner.steps.kinds import Kind
from planrunner.steps.library import access, scalars
from planrunner.steps.registry import step

_uint32 = whole_number(0, (1 << 32) - 1)


def _dimensions(value: object) -> Dimensions:
    extents = value if isinstance(value, list) else [value]
    if not 1 <= len(extents) <= 3:
        raise PlanMistake(f"expected one to three extents, not {describe(value)}")
    x, y, z = [*map(_uint32, extents), 1, 1][:3]
    return x, y, z


def _image(value: object) -> Image | None:
    if value is None or isinstance(value, Image):
        return value
    raise PlanMistake(f"expected the result of kernel.compile, not {describe(value)}")


def _kernel_arguments(values: object) -> list[bytes | Buffer]:
    if not isinstance(values, list):
        raise PlanMistake(f"expected a list, not {describe(values)}")
    return [_kernel_argument(value) for value in values]


def _kernel_argument(value: Any) -> bytes | Buffer:
    if isinstance(value, int | float):
        return scalars.pack("int32" if isinstance(value, int) else "float32", value)
    if isinstance(value, dict) and len(value) == 1 and "handle" not in value:
        ((type_name, number),) = value.items()
        return scalars.pack(scalars.TYPES.parse(type_name), number)
    return any_buffer(value)


Extents = Annotated[
    Dimensions, Kind("x, or [x, y, z].", {"type": ["integer", "array"]}, _dimensions)
]
AnyImage = Annotated[Image | None, Kind("The result of kernel.compile.", {"type": "null"}, _image)]
Arguments = Annotated[list[bytes | Buffer], Kind("", {"type": "array"}, _kernel_arguments)]
Passing = Annotated[PassAs, word_kind("", Vocabulary("way to pass", ("params", "extra")))]


def _own_module(context: Context, module: int) -> Handle:
    handle = Handle("module", module, context.device)
    return context.resources.own(handle, context.gpu.module_unload)


@step("hip.module_load_data", gpu=True)
def module_load_data(context: Context, image: AnyImage) -> Handle:
    """Load a code object from memory, on the current GPU."""
    return _own_module(context, context.gpu.module_load_data(image.data if image else None))


@step("hip.module_load", gpu=True)
def module_load(context: Context, file: Text) -> Handle:
    """Load a code object from a file, on the current GPU.

    file: Relative to the plan.
    """
    return _own_module(context, context.gpu.module_load(str(context.path(file))))


@step("hip.module_get_function", gpu=True)
def module_get_function(context: Context, module: Module, name: Text) -> Handle:
    """Find a kernel in a module.

    name: The kernel's exported name.
    """
    function = context.gpu.module_get_function(module.value, name)
    return context.resources.own(Handle("function", function, module.device, module), None)


@step("hip.module_launch_kernel", gpu=True)
def module_launch_kernel(
    context: Context,
    function: Function,
    grid: Extents,
    block: Extents,
    args: Arguments,
    stream: Stream = NULL,
    shared_bytes: Size = 0,
    pass_as: Passing = "params",
) -> None:
    """Start a kernel, and do not wait for it.

    args: A buffer passes its device pointer, an integer is an int32, a real is a float32, and
        `{uint64: 5}` names a type.
    pass_as: Whether the arguments travel in `kernelParams` or in `extra`.
    """
    packed = [_pack(context, position, argument) for position, argument in enumerate(args)]
    context.gpu.module_launch_kernel(
        function.value, grid, block, packed, stream.value, _uint32(shared_bytes), pass_as
    )
    context.lend((each for each in args if isinstance(each, Buffer)), stream)


def _pack(context: Context, position: int, argument: bytes | Buffer) -> bytes:
    if isinstance(argument, bytes):
        return argument
    context.admit(f"args[{position}]", argument)
    return scalars.pack("uint64", access.device_pointer(context, argument))


@step("hip.module_unload", gpu=True)
def module_unload(context: Context, module: Module) -> None:
    """Unload a module. Its functions go with it."""
    context.gpu.module_unload(module.value)
    context.resources.disown(module)
    context.resources.disown_children(module)
