"""Rectangles and boxes in linear memory, and how far into a buffer they reach."""

from collections.abc import Iterable

from planrunner.hip.kinds import (
    Address,
    Count,
    Cuda,
    Derived,
    Enum,
    Formula,
    Kind,
    Size,
    Struct,
    Values,
)
from planrunner.hip.resources import GpuArray, Pointer

Pitch = Size("Bytes from the start of one row to the next.")
Width = Size("Bytes in a row.")
Height = Count("How many rows.")
RowPitch = Pitch(default=Derived("`width`", lambda a: a.width))


def end_of_box(corner: Iterable[int], extent: Iterable[int], pitch: int, rows: int) -> int:
    """The offset past a box's last byte. `rows` is the number of rows in a slice of memory.

    A runtime takes a pitch or rows of 0 to mean that there is no padding.
    """
    (x, y, z), (width, height, depth) = corner, extent
    pitch, rows = pitch or x + width, rows or y + height
    last_row = (z + depth - 1) * rows + y + height - 1
    return last_row * pitch + x + width if width and height and depth else 0


def rows_of(pitch: str) -> Formula:
    """The bytes that `height` rows of `width` span, at the pitch of this name."""
    return lambda a: end_of_box((0, 0, 0), (a.width, a.height, 1), a[pitch], 0)


TargetRows = Pointer("Where to.", spans=rows_of("dst_pitch"))
SourceRows = Pointer("Where from.", spans=rows_of("src_pitch"))
_MemoryType = Enum(
    "memory type",
    "hipMemoryType",
    {"host": 1, "device": 2, "array": (10, 3), "unified": (11, 4)},
    cuda_prefixes="CU_MEMORYTYPE_",
)


def _side(side: str, dimensions: int) -> dict[str, Kind]:
    """The fields of a driver-style copy for its source or its destination."""

    def implied_type(a: Values) -> str:
        given = (each for each in ("array", "host") if a[f"{side}_{each}"].value)
        return next(given, "device")

    def end(a: Values) -> int:
        x, y, z = (a.get(f"{side}_{axis}", 0) for axis in ("x_in_bytes", "y", "z"))
        extent = a.width_in_bytes, a.height, a.get("depth", 1)
        return end_of_box((x, y, z), extent, a[f"{side}_pitch"], a.get(f"{side}_height", 0))

    fields: dict[str, Kind] = {
        "x_in_bytes": Size("Where to start in a row."),
        "y": Count("The first row."),
        "z": Count("The first slice."),
        "lod": Count("A mipmap's level, which must be 0."),
        "memory_type": _MemoryType(
            default=Derived("the type of the memory that is given", implied_type)
        ),
        "host": Pointer("Host memory. Give one of this and the next two.", spans=end),
        "device": Pointer("Device memory.", spans=end),
        "array": GpuArray("An array."),
        "pitch": Pitch(default=Derived("`width_in_bytes`", lambda a: a.width_in_bytes)),
        "height": Count("Rows in a slice.", default=Derived("`height`", lambda a: a.height)),
    }
    left_out = ("z", "lod", "height") if dimensions == 2 else ()
    return {f"{side}_{name}": kind for name, kind in fields.items() if name not in left_out}


DriverCopy2D = Struct(
    "hip_Memcpy2D",
    **_side("src", 2),
    **_side("dst", 2),
    width_in_bytes=Width,
    height=Height(default=1),
    cuda=Cuda("CUDA_MEMCPY2D"),
)
DriverCopy3D = Struct(
    "HIP_MEMCPY3D",
    **_side("src", 3),
    **_side("dst", 3),
    width_in_bytes=Width,
    height=Height(default=1),
    depth=Count("How many slices.", default=1),
    cuda=Cuda(
        "CUDA_MEMCPY3D",
        """src_x_in_bytes src_y src_z src_lod src_memory_type src_host src_device src_array
        reserved0 src_pitch src_height
        dst_x_in_bytes dst_y dst_z dst_lod dst_memory_type dst_host dst_device dst_array
        reserved1 dst_pitch dst_height
        width_in_bytes height depth""",
        reserved0=Address.fixed(0),
        reserved1=Address.fixed(0),
    ),
)
