"""Occupancy: how many blocks of a kernel a GPU can run at once."""

from typing import Any

from planrunner.hip.kinds import Address, Cuda, Flags, Int, Out, Size
from planrunner.hip.resources import Function
from planrunner.hip.table import Call

OccupancyFlags = Flags(
    "occupancy flag",
    "hipOccupancy",
    {"disable_caching_override": 1},
    cuda_prefixes="CU_OCCUPANCY_",
)
_DynamicShared = Size("Dynamic shared memory for each block.", default=0)
_ACTIVE_BLOCKS: dict[str, Any] = {
    "blocks": Out(Int),
    "function": Function,
    "block_size": Int("Threads in a block."),
    "shared_bytes": _DynamicShared,
}
_BEST_BLOCK: dict[str, Any] = {
    "grid_size": Out(Int),
    "block_size": Out(Int),
    "function": Function,
    "shared_bytes": _DynamicShared,
    "block_size_limit": Int("The most threads that a block may have, or 0 for any.", default=0),
}
_CUDAS_ORDER = "grid_size block_size function shared_for_size shared_bytes block_size_limit"
_NO_CALLBACK = Address.fixed(0)

Call(
    "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor",
    "How many blocks of this size one multiprocessor can run at once.",
    **_ACTIVE_BLOCKS,
    cuda=Cuda("cuOccupancyMaxActiveBlocksPerMultiprocessor"),
)
Call(
    "hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    "How many blocks of this size one multiprocessor can run at once, with flags.",
    **_ACTIVE_BLOCKS,
    flags=OccupancyFlags,
    cuda=Cuda("cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"),
)
Call(
    "hipModuleOccupancyMaxPotentialBlockSize",
    "The block size that keeps the GPU fullest, and the smallest grid that fills it.",
    **_BEST_BLOCK,
    cuda=Cuda("cuOccupancyMaxPotentialBlockSize", _CUDAS_ORDER, shared_for_size=_NO_CALLBACK),
)
Call(
    "hipModuleOccupancyMaxPotentialBlockSizeWithFlags",
    "The block size that keeps the GPU fullest, and the smallest grid that fills it, with flags.",
    **_BEST_BLOCK,
    flags=OccupancyFlags,
    cuda=Cuda(
        "cuOccupancyMaxPotentialBlockSizeWithFlags",
        f"{_CUDAS_ORDER} flags",
        shared_for_size=_NO_CALLBACK,
    ),
)
