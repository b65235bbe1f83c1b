"""Extra handling for calls on arrays, textures and surfaces."""

from typing import Any

from planrunner.core.errors import Unsupported
from planrunner.engine.context import Context
from planrunner.hip.array_formats import CHANNEL_BYTES
from planrunner.hip.calls.textures import Surface, Texture
from planrunner.hip.kinds import Creates
from planrunner.hip.resources import GpuArray, Mipmap
from planrunner.hip.table import Call
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


def _makes_an_image(call: Call) -> bool:
    made = (kind.of for kind in call.outputs.values() if isinstance(kind, Creates))
    return any(each in (GpuArray, Mipmap, Texture, Surface) for each in made)


@around(_makes_an_image)
def _need_image_support(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Skip on an AMD GPU without image support.

    This cannot be declared as `needs`, because every NVIDIA GPU supports images and CUDA has no
    such attribute.
    """
    if context.machine.vendor == "amd" and not context.devices.has("image_support", context.device):
        raise Unsupported(
            f"arrays and textures need image_support, which GPU {context.device} lacks"
        )
    return proceed(context, arguments)


@around(
    "hipMallocArray",
    "hipMalloc3DArray",
    "hipMallocMipmappedArray",
    "hipArrayCreate",
    "hipArray3DCreate",
    "hipMipmappedArrayCreate",
    "hipGetMipmappedArrayLevel",
    "hipMipmappedArrayGetLevel",
)
def _note_the_element_size(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Record a new array's element size, which the bounds check of a 3D copy needs."""
    array = proceed(context, arguments)
    if array is None:
        return None
    if channels := arguments.get("format"):
        array.element_size = (channels.x + channels.y + channels.z + channels.w) // 8
    elif descriptor := arguments.get("descriptor"):
        array.element_size = CHANNEL_BYTES.get(descriptor.format, 4) * descriptor.num_channels
    elif array.parent:
        array.element_size = array.parent.element_size
    return array
