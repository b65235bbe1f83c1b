"""HIP: memory pools and stream-ordered allocation."""

from dataclasses import dataclass
from typing import Annotated

from planrunner.core.errors import PlanMistake
from planrunner.core.hip_terms import POOL_ATTRIBUTES, POOL_REUSE_ATTRIBUTES
from planrunner.core.spelling import Vocabulary
from planrunner.steps.arguments import DeviceId, Size, parse_size, word_kind
from planrunner.steps.context import Context
from planrunner.steps.handles import Allocation, AnyBuffer, Buffer, Handle, Pool, Stream
from planrunner.steps.kinds import Kind
from planrunner.steps.library.hip_devices import or_current
from planrunner.steps.registry import step

_ATTRIBUTES = Vocabulary("pool attribute", POOL_ATTRIBUTES, ["hipMemPoolAttr", "hipMemPool"])
PoolAttribute = Annotated[str, word_kind("A short name, or HIP's.", _ATTRIBUTES)]
Setting = Annotated[
    int,
    Kind(
        "",
        {"type": ["integer", "string", "boolean"]},
        lambda value: int(value) if isinstance(value, bool) else parse_size(value),
    ),
]


class _DefaultPool(Handle):
    """It belongs to the runtime, so what a case does to it would reach the next case."""


@dataclass(frozen=True, slots=True)
class PoolStats:
    used: int
    used_high: int
    reserved: int
    reserved_high: int


def _about_to_change(context: Context, pool: Handle) -> int:
    if isinstance(pool, _DefaultPool):
        context.case.tainted = True
    return pool.value


@step("hip.mem_pool_create", gpu=True)
def mem_pool_create(context: Context, device: DeviceId | None = None, max_size: Size = 0) -> Handle:
    """Make a pool of device memory.

    device: By default, the current one.
    max_size: 0 is no limit.
    """
    device = or_current(context, device)
    pool = Handle("pool", context.gpu.mem_pool_create(device, max_size), device)
    return context.resources.own(pool, context.gpu.mem_pool_destroy)


@step("hip.mem_pool_destroy", gpu=True)
def mem_pool_destroy(context: Context, pool: Pool) -> None:
    """Destroy a pool."""
    context.gpu.mem_pool_destroy(_about_to_change(context, pool))
    context.resources.disown(pool)


@step("hip.device_get_default_mem_pool", gpu=True)
def device_get_default_mem_pool(context: Context, device: DeviceId | None = None) -> Handle:
    """The pool behind `hip.malloc_async`.

    device: By default, the current one.
    """
    device = or_current(context, device)
    pool = _DefaultPool("pool", context.gpu.device_get_default_mem_pool(device), device)
    return context.resources.own(pool, None)


@step("hip.mem_pool_set_attribute", gpu=True)
def mem_pool_set_attribute(
    context: Context, pool: Pool, attribute: PoolAttribute, value: Setting
) -> None:
    """Set an attribute of a pool.

    value: Bytes, or true or false for a reuse attribute.
    """
    if attribute in POOL_REUSE_ATTRIBUTES and value >= 1 << 31:
        raise PlanMistake(f"{attribute} holds an int32, and {value:,} does not fit")
    context.gpu.mem_pool_set_attribute(_about_to_change(context, pool), attribute, value)


@step("hip.mem_pool_get_attribute", gpu=True)
def mem_pool_get_attribute(context: Context, pool: Pool, attribute: PoolAttribute) -> int:
    """An attribute of a pool."""
    return context.gpu.mem_pool_get_attribute(pool.value, attribute)


@step("hip.mem_pool_trim_to", gpu=True)
def mem_pool_trim_to(context: Context, pool: Pool, min_bytes_to_hold: Size) -> None:
    """Give a pool's unused memory back to the device."""
    context.gpu.mem_pool_trim_to(_about_to_change(context, pool), min_bytes_to_hold)


@step("hip.malloc_async", gpu=True)
def malloc_async(context: Context, size: Size, stream: Stream) -> Buffer:
    """Allocate from the default pool, in stream order."""
    context.case.tainted = True
    address = context.gpu.malloc_async(size, stream.value)
    return _pool_buffer(context, address, size, stream.device)


@step("hip.malloc_from_pool_async", gpu=True)
def malloc_from_pool_async(context: Context, size: Size, pool: Pool, stream: Stream) -> Buffer:
    """Allocate from a pool, in stream order."""
    address = context.gpu.malloc_from_pool_async(
        size, _about_to_change(context, pool), stream.value
    )
    return _pool_buffer(context, address, size, pool.device)


def _pool_buffer(context: Context, address: int, size: int, device: int | None) -> Buffer:
    allocation = Allocation("device", address, size, or_current(context, device))
    return Buffer(context.resources.own(allocation, context.gpu.free))


@step("hip.free_async", gpu=True)
def free_async(context: Context, buffer: AnyBuffer, stream: Stream) -> None:
    """Return memory to its pool, in stream order."""
    context.gpu.free_async(buffer.address, stream.value)
    context.resources.disown(buffer.allocation)


@step("pool.stats", gpu=True)
def stats(context: Context, pool: Pool) -> PoolStats:
    """A pool's four counters, in bytes."""
    counters = ("used_mem_current", "used_mem_high", "reserved_mem_current", "reserved_mem_high")
    return PoolStats(*(context.gpu.mem_pool_get_attribute(pool.value, name) for name in counters))
