"""Texture and surface objects."""

from typing import Any

from planrunner.hip.kinds import Creates, Cuda, Frees, Out, Ref, Resource, Values
from planrunner.hip.table import Call
from planrunner.hip.texture_structs import (
    DriverResourceDescription,
    DriverTextureDescription,
    DriverView,
    ResourceDescription,
    TextureDescription,
    View,
)


def _its_array(a: Values) -> Any:
    """The array behind an object, which AMD's runtime reads even to destroy the object."""
    is_an_array = a.resource and a.resource.res_type in ("array", "mipmapped_array")
    return a.resource.res if is_an_array else None


Texture = Resource("texture", freed_by="hipDestroyTextureObject")
Surface = Resource("surface", freed_by="hipDestroySurfaceObject")
_VIEW = "Another format or a part of an array. By default, none."

Call(
    "hipCreateTextureObject",
    "Make a texture over an array or device memory.",
    texture=Creates(Texture, parent=_its_array),
    resource=Ref(ResourceDescription),
    sampling=Ref(TextureDescription)(default={}),
    view=Ref(View)(_VIEW, default=None),
)
Call("hipDestroyTextureObject", "Destroy a texture.", texture=Frees(Texture))
Call(
    "hipGetTextureObjectResourceDesc",
    "What a texture reads.",
    resource=Out(ResourceDescription),
    texture=Texture,
)
Call(
    "hipGetTextureObjectTextureDesc",
    "How a texture is sampled.",
    sampling=Out(TextureDescription),
    texture=Texture,
)
Call(
    "hipGetTextureObjectResourceViewDesc",
    "A texture's view of its array.",
    view=Out(View),
    texture=Texture,
)
Call(
    "hipTexObjectCreate",
    "Make a texture, in the driver's style.",
    texture=Creates(Texture, parent=_its_array),
    resource=Ref(DriverResourceDescription),
    sampling=Ref(DriverTextureDescription)(default={}),
    view=Ref(DriverView)(_VIEW, default=None),
    cuda=Cuda("cuTexObjectCreate"),
)
Call(
    "hipTexObjectDestroy",
    "Destroy a texture, in the driver's style.",
    texture=Frees(Texture),
    cuda=Cuda("cuTexObjectDestroy"),
)
Call(
    "hipTexObjectGetResourceDesc",
    "What a texture reads, in the driver's style.",
    resource=Out(DriverResourceDescription),
    texture=Texture,
    cuda=Cuda("cuTexObjectGetResourceDesc"),
)
Call(
    "hipTexObjectGetTextureDesc",
    "How a texture is sampled, in the driver's style.",
    sampling=Out(DriverTextureDescription),
    texture=Texture,
    cuda=Cuda("cuTexObjectGetTextureDesc"),
)
Call(
    "hipTexObjectGetResourceViewDesc",
    "A texture's view of its array, in the driver's style.",
    view=Out(DriverView),
    texture=Texture,
    cuda=Cuda("cuTexObjectGetResourceViewDesc"),
)
Call(
    "hipCreateSurfaceObject",
    "Make a surface, through which a kernel reads and writes an array.",
    surface=Creates(Surface, parent=_its_array),
    resource=Ref(ResourceDescription),
)
Call("hipDestroySurfaceObject", "Destroy a surface.", surface=Frees(Surface))
