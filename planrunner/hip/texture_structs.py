"""How a texture or a surface is described, in the runtime's style and in the driver's."""

from collections.abc import Iterable
from typing import Any

from planrunner.hip.array_formats import ArrayFormat, ChannelFormat, Channels
from planrunner.hip.kinds import (
    Array,
    Boolean,
    Choice,
    Count,
    Cuda,
    Enum,
    Flags,
    Float,
    Int,
    Size,
    Struct,
    Unsigned,
    Values,
    padding,
    size_of,
)
from planrunner.hip.layouts import Pitch
from planrunner.hip.resources import GpuArray, Mipmap, Pointer


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}


def _all_rows(a: Values) -> int:
    return int(a.pitch_in_bytes * a.height)


_RESOURCE_TYPES = _numbered(["array", "mipmapped_array", "linear", "pitch_2d"])
_ADDRESS_MODES = _numbered(["wrap", "clamp", "mirror", "border"])
_FILTER_MODES = _numbered(["point", "linear"])
_CHANNEL_COUNTS = (1, 2, 4)
_BLOCK_FORMATS = [
    *(("unsigned", number) for number in "1234"),
    ("signed", "4"),
    *((sign, number) for number in ("5", "6h") for sign in ("unsigned", "signed")),
    ("unsigned", "7"),
]
_ELEMENTS = {
    "unsigned_char": "uint_{}x8",
    "signed_char": "sint_{}x8",
    "unsigned_short": "uint_{}x16",
    "signed_short": "sint_{}x16",
    "unsigned_int": "uint_{}x32",
    "signed_int": "sint_{}x32",
    "half": "float_{}x16",
    "float": "float_{}x32",
}
"""Each element type, by the runtime's name and the driver's."""

_LinearMemory = Pointer(spans="size_in_bytes")
_LinearSize = Size(default=size_of("dev_ptr"))
_FilterMode = Enum("filter mode", "hipFilterMode", _FILTER_MODES)
_DriverFilterMode = Enum(
    "filter mode", "HIP_TR_FILTER_MODE_", _FILTER_MODES, cuda_prefixes="CU_TR_FILTER_MODE_"
)

ResourceDescription = Struct(
    "hipResourceDesc",
    res_type=Enum("resource type", "hipResourceType", _RESOURCE_TYPES),
    res=Choice(
        "res_type",
        {
            "array": GpuArray,
            "mipmapped_array": Mipmap,
            "linear": Struct(
                "linear", dev_ptr=_LinearMemory, desc=ChannelFormat, size_in_bytes=_LinearSize
            ),
        },
        otherwise=Struct(
            "pitch2D",
            dev_ptr=Pointer(spans=_all_rows),
            desc=ChannelFormat,
            width=Count,
            height=Count,
            pitch_in_bytes=Pitch,
        ),
    )(
        "An array or a mipmap. For linear, a mapping of dev_ptr, desc and size_in_bytes. "
        "For pitch_2d, of dev_ptr, desc, width, height and pitch_in_bytes."
    ),
    # CUDA 13 made the union 128 bytes long, and added the flags.
    cuda=Cuda(reserved=padding(72), flags=Unsigned.fixed(0)),
)
DriverResourceDescription = Struct(
    "HIP_RESOURCE_DESC",
    res_type=Enum(
        "resource type", "HIP_RESOURCE_TYPE_", _RESOURCE_TYPES, cuda_prefixes="CU_RESOURCE_TYPE_"
    ),
    res=Choice(
        "res_type",
        {
            "array": GpuArray,
            "mipmapped_array": Mipmap,
            "linear": Struct(
                "linear",
                dev_ptr=_LinearMemory,
                format=ArrayFormat,
                num_channels=Channels,
                size_in_bytes=_LinearSize,
            ),
        },
        otherwise=Struct(
            "pitch2D",
            dev_ptr=Pointer(spans=_all_rows),
            format=ArrayFormat,
            num_channels=Channels,
            width=Count,
            height=Count,
            pitch_in_bytes=Pitch,
        ),
    )(
        "An array or a mipmap. For linear, a mapping of dev_ptr, format, num_channels and "
        "size_in_bytes. For pitch_2d, of dev_ptr, format, num_channels, width, height and "
        "pitch_in_bytes."
    ),
    reserved=padding(88),  # The rest of the union's 128 bytes.
    flags=Unsigned.fixed(0),
    cuda=Cuda("CUDA_RESOURCE_DESC"),
)

TextureDescription = Struct(
    "hipTextureDesc",
    address_mode=Array(Enum("address mode", "hipAddressMode", _ADDRESS_MODES), 3),
    filter_mode=_FilterMode,
    read_mode=Enum("read mode", "hipReadMode", {"element_type": 0, "normalized_float": 1}),
    srgb=Boolean,
    border_color=Array(Float, 4),
    normalized_coords=Boolean,
    max_anisotropy=Unsigned,
    mipmap_filter_mode=_FilterMode,
    mipmap_level_bias=Float,
    min_mipmap_level_clamp=Float,
    max_mipmap_level_clamp=Float,
    cuda=Cuda(disable_trilinear_optimization=Int.fixed(0), seamless_cubemap=Int.fixed(0)),
)
DriverTextureDescription = Struct(
    "HIP_TEXTURE_DESC",
    address_mode=Array(
        Enum(
            "address mode",
            "HIP_TR_ADDRESS_MODE_",
            _ADDRESS_MODES,
            cuda_prefixes="CU_TR_ADDRESS_MODE_",
        ),
        3,
    ),
    filter_mode=_DriverFilterMode,
    flags=Flags(
        "flag",
        "HIP_TRSF_",
        {"read_as_integer": 1, "normalized_coordinates": 2, "srgb": 16},
        cuda_prefixes="CU_TRSF_",
    ),
    max_anisotropy=Unsigned,
    mipmap_filter_mode=_DriverFilterMode,
    mipmap_level_bias=Float,
    min_mipmap_level_clamp=Float,
    max_mipmap_level_clamp=Float,
    border_color=Array(Float, 4),
    reserved=padding(48),
    cuda=Cuda("CUDA_TEXTURE_DESC"),
)

_VIEW_FORMATS = [
    "none",
    *(f"{element}{count}" for element in _ELEMENTS for count in _CHANNEL_COUNTS),
    *(f"{sign}_block_compressed{number}" for sign, number in _BLOCK_FORMATS),
]
_DRIVER_VIEW_FORMATS = [
    "none",
    *(element.format(count) for element in _ELEMENTS.values() for count in _CHANNEL_COUNTS),
    *(f"{sign}_bc{number}" for sign, number in _BLOCK_FORMATS),
]
_VIEW_RANGE: dict[str, Any] = {
    **dict.fromkeys(("width", "height", "depth"), Count),
    **dict.fromkeys(
        ("first_mipmap_level", "last_mipmap_level", "first_layer", "last_layer"), Unsigned
    ),
}
View = Struct(
    "hipResourceViewDesc",
    format=Enum("view format", "hipResViewFormat", _numbered(_VIEW_FORMATS)),
    **_VIEW_RANGE,
    cuda=Cuda(reserved=padding(64)),
)
DriverView = Struct(
    "HIP_RESOURCE_VIEW_DESC",
    format=Enum(
        "view format",
        "HIP_RES_VIEW_FORMAT_",
        _numbered(_DRIVER_VIEW_FORMATS),
        cuda_prefixes="CU_RES_VIEW_FORMAT_",
    ),
    **_VIEW_RANGE,
    reserved=padding(64),
    cuda=Cuda("CUDA_RESOURCE_VIEW_DESC"),
)
