"""What arrays, textures and surfaces need beyond the table."""

from typing import Any

from planrunner.core.errors import Unsupported
from planrunner.engine.context import Context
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
    """Not a call's `needs`, since every NVIDIA GPU has them and CUDA has no such attribute."""
    if context.machine.vendor == "amd" and not context.devices.has("image_support", context.device):
        raise Unsupported(
            f"arrays and textures need image_support, which GPU {context.device} lacks"
        )
    return proceed(context, arguments)
