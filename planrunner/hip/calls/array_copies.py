"""Copies to and from arrays."""

from typing import Any

from planrunner.hip.calls.copies import Source, Target
from planrunner.hip.kinds import Count, Cuda, Size, size_of
from planrunner.hip.layouts import Height, RowPitch, SourceRows, TargetRows, Width
from planrunner.hip.resources import GpuArray, Stream
from planrunner.hip.structs import CopyKind
from planrunner.hip.table import Call

TargetArray = GpuArray("Where to.")
SourceArray = GpuArray("Where from.")
Column = Size("Bytes into the array's row.", default=0)
Row = Count("The array's row.", default=0)

_RECTANGLE: dict[str, Any] = {"width": Width, "height": Height, "kind": CopyKind}
_ROWS_IN: dict[str, Any] = {
    "dst": TargetArray,
    "x": Column,
    "y": Row,
    "src": SourceRows,
    "src_pitch": RowPitch,
    **_RECTANGLE,
}
_ROWS_OUT: dict[str, Any] = {
    "dst": TargetRows,
    "dst_pitch": RowPitch,
    "src": SourceArray,
    "x": Column,
    "y": Row,
    **_RECTANGLE,
}
_BYTES_IN: dict[str, Any] = {
    "dst": TargetArray,
    "offset": Column,
    "src": Source,
    "size": Size(default=size_of("src")),
}
_BYTES_OUT: dict[str, Any] = {
    "dst": Target,
    "src": SourceArray,
    "offset": Column,
    "size": Size(default=size_of("dst")),
}

Call("hipMemcpy2DToArray", "Copy a rectangle into an array.", **_ROWS_IN)
Call(
    "hipMemcpy2DToArrayAsync",
    "Queue a copy of a rectangle into an array.",
    **_ROWS_IN,
    stream=Stream,
)
Call("hipMemcpy2DFromArray", "Copy a rectangle out of an array.", **_ROWS_OUT)
Call(
    "hipMemcpy2DFromArrayAsync",
    "Queue a copy of a rectangle out of an array.",
    **_ROWS_OUT,
    stream=Stream,
)
Call(
    "hipMemcpy2DArrayToArray",
    "Copy a rectangle from one array to another.",
    dst=TargetArray,
    dst_x=Column,
    dst_y=Row,
    src=SourceArray,
    src_x=Column,
    src_y=Row,
    **_RECTANGLE,
)
Call(
    "hipMemcpyToArray",
    "Copy bytes into an array.",
    dst=TargetArray,
    x=Column,
    y=Row,
    src=Source,
    size=Size(default=size_of("src")),
    kind=CopyKind,
)
Call(
    "hipMemcpyFromArray",
    "Copy bytes out of an array.",
    dst=Target,
    src=SourceArray,
    x=Column,
    y=Row,
    size=Size(default=size_of("dst")),
    kind=CopyKind,
)
Call("hipMemcpyHtoA", "Copy from the host into a 1D array.", **_BYTES_IN, cuda=Cuda("cuMemcpyHtoA"))
Call(
    "hipMemcpyHtoAAsync",
    "Queue a copy from the host into a 1D array.",
    **_BYTES_IN,
    stream=Stream,
    cuda=Cuda("cuMemcpyHtoAAsync"),
)
Call("hipMemcpyDtoA", "Copy device memory into a 1D array.", **_BYTES_IN, cuda=Cuda("cuMemcpyDtoA"))
Call("hipMemcpyAtoH", "Copy from a 1D array to the host.", **_BYTES_OUT, cuda=Cuda("cuMemcpyAtoH"))
Call(
    "hipMemcpyAtoHAsync",
    "Queue a copy from a 1D array to the host.",
    **_BYTES_OUT,
    stream=Stream,
    cuda=Cuda("cuMemcpyAtoHAsync"),
)
Call(
    "hipMemcpyAtoD",
    "Copy from a 1D array to device memory.",
    **_BYTES_OUT,
    cuda=Cuda("cuMemcpyAtoD"),
)
Call(
    "hipMemcpyAtoA",
    "Copy from one 1D array to another.",
    dst=TargetArray,
    dst_offset=Column,
    src=SourceArray,
    src_offset=Column,
    size=Size,
    cuda=Cuda("cuMemcpyAtoA"),
)
