"""Arrays and mipmapped arrays."""

from planrunner.hip.array_formats import ArrayFormat, Bits, ChannelFormat, ChannelKind, Channels
from planrunner.hip.kinds import Count, Creates, Cuda, Flags, Frees, Out, Ref, Struct, Unsigned
from planrunner.hip.resources import GpuArray, Mipmap
from planrunner.hip.table import Call

ArrayFlags = Flags(
    "flag", "hipArray", {"layered": 1, "surface_load_store": 2, "cubemap": 4, "texture_gather": 8}
)
ArrayExtent = Struct("hipExtent", width=Count, height=Count, depth=Count)(
    "[width, height, depth], in elements. A dimension that the array lacks is 0."
)
Descriptor = Struct(
    "HIP_ARRAY_DESCRIPTOR",
    width=Count,
    height=Count,
    format=ArrayFormat,
    num_channels=Channels,
    cuda=Cuda("CUDA_ARRAY_DESCRIPTOR"),
)
Descriptor3D = Struct(
    "HIP_ARRAY3D_DESCRIPTOR",
    width=Count,
    height=Count,
    depth=Count,
    format=ArrayFormat,
    num_channels=Channels,
    flags=ArrayFlags,
    cuda=Cuda("CUDA_ARRAY3D_DESCRIPTOR"),
)
Levels = Unsigned("How many levels, each half the size of the one before.")
Level = Unsigned("From 0, the largest.")

Call(
    "hipCreateChannelDesc",
    "Describe an array's elements.",
    x=Bits,
    y=Bits,
    z=Bits,
    w=Bits,
    f=ChannelKind,
    returns=ChannelFormat,
)
Call(
    "hipMallocArray",
    "Allocate an array of one or two dimensions.",
    array=Creates(GpuArray),
    format=Ref(ChannelFormat),
    width=Count("Elements in a row."),
    height=Count("How many rows, or 0 for one dimension.", default=0),
    flags=ArrayFlags,
)
Call(
    "hipMalloc3DArray",
    "Allocate an array of up to three dimensions, or of layers.",
    array=Creates(GpuArray),
    format=Ref(ChannelFormat),
    extent=ArrayExtent,
    flags=ArrayFlags,
)
Call("hipFreeArray", "Free an array.", array=Frees(GpuArray))
Call(
    "hipArrayCreate",
    "Allocate an array of one or two dimensions, in the driver's style.",
    array=Creates(GpuArray),
    descriptor=Ref(Descriptor),
    cuda=Cuda("cuArrayCreate"),
)
Call(
    "hipArray3DCreate",
    "Allocate an array of up to three dimensions, in the driver's style.",
    array=Creates(GpuArray),
    descriptor=Ref(Descriptor3D),
    cuda=Cuda("cuArray3DCreate"),
)
Call(
    "hipArrayDestroy",
    "Free an array, in the driver's style.",
    array=Frees(GpuArray),
    cuda=Cuda("cuArrayDestroy"),
)
Call(
    "hipArrayGetInfo",
    "An array's `.format`, `.extent` and `.flags`.",
    format=Out(ChannelFormat),
    extent=Out(ArrayExtent),
    flags=Out(ArrayFlags),
    array=GpuArray,
)
Call(
    "hipGetChannelDesc",
    "The format of an array's elements.",
    format=Out(ChannelFormat),
    array=GpuArray,
)
Call(
    "hipArrayGetDescriptor",
    "The descriptor of an array of one or two dimensions.",
    descriptor=Out(Descriptor),
    array=GpuArray,
    cuda=Cuda("cuArrayGetDescriptor"),
)
Call(
    "hipArray3DGetDescriptor",
    "The descriptor of any array.",
    descriptor=Out(Descriptor3D),
    array=GpuArray,
    cuda=Cuda("cuArray3DGetDescriptor"),
)
Call(
    "hipMallocMipmappedArray",
    "Allocate a mipmapped array.",
    mipmap=Creates(Mipmap),
    format=Ref(ChannelFormat),
    extent=ArrayExtent,
    levels=Levels,
    flags=ArrayFlags,
)
Call(
    "hipGetMipmappedArrayLevel",
    "One level of a mipmapped array, as an array.",
    array=Out(GpuArray, parent="mipmap"),
    mipmap=Mipmap,
    level=Level,
)
Call("hipFreeMipmappedArray", "Free a mipmapped array and its levels.", mipmap=Frees(Mipmap))
Call(
    "hipMipmappedArrayCreate",
    "Allocate a mipmapped array, in the driver's style.",
    mipmap=Creates(Mipmap),
    descriptor=Ref(Descriptor3D),
    levels=Levels,
    cuda=Cuda("cuMipmappedArrayCreate"),
)
Call(
    "hipMipmappedArrayGetLevel",
    "One level of a mipmapped array, in the driver's style.",
    array=Out(GpuArray, parent="mipmap"),
    mipmap=Mipmap,
    level=Level,
    cuda=Cuda("cuMipmappedArrayGetLevel"),
)
Call(
    "hipMipmappedArrayDestroy",
    "Free a mipmapped array, in the driver's style.",
    mipmap=Frees(Mipmap),
    cuda=Cuda("cuMipmappedArrayDestroy"),
)
