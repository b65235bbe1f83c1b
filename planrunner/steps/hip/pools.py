"""Extra handling for calls on memory pools."""

from dataclasses import dataclass
from typing import Annotated, Any

from planrunner.core.errors import CheckFailed
from planrunner.engine.context import Context
from planrunner.engine.handles import Handle, handle_kind
from planrunner.hip.calls.pools import PoolProperties
from planrunner.hip.kinds import CurrentDevice
from planrunner.steps.hip.calling import Proceed, around, make_call
from planrunner.steps.hip.inputs import Arguments
from planrunner.steps.hip.named import replaces
from planrunner.steps.registry import step


@dataclass(frozen=True, slots=True)
class PoolStats:
    used: int
    used_high: int
    reserved: int
    reserved_high: int


@replaces(
    "hipMemPoolCreate",
    device=CurrentDevice,
    max_size=PoolProperties.fields["max_size"](default=0),
    handle_types=PoolProperties.fields["handle_types"]("How it can be shared."),
)
def _create(context: Context, device: int | None = None, **given: Any) -> Any:
    output = {"pool": given.pop("pool")} if "pool" in given else {}
    properties = {"location": {"id": device}, **given}
    return make_call(context, "hipMemPoolCreate", properties=properties, **output)


@around(
    "hipMemPoolSetAccess", "hipMemPoolSetAttribute", "hipMemPoolTrimTo", "hipMallocFromPoolAsync"
)
def _change_a_pool(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Retire the worker after a change to a default pool, which would affect the next case."""
    if arguments.pool.is_the_runtimes:
        context.case.tainted = True
    return proceed(context, arguments)


@around("hipDeviceGetDefaultMemPool", "hipDeviceGetMemPool")
def _expect_a_pool(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if (pool := proceed(context, arguments)) is None and "pool" not in arguments:
        raise CheckFailed("the call reported success and returned null")
    return pool


@step("pool.stats", gpu=True)
def stats(context: Context, pool: Annotated[Handle, handle_kind("pool")]) -> PoolStats:
    """Read a pool's current and peak use and reservation, in bytes."""

    def read(counter: str) -> int:
        return int(context.gpu.call("hipMemPoolGetAttribute", pool=pool.value, attribute=counter))

    counters = ("used_mem_current", "used_mem_high", "reserved_mem_current", "reserved_mem_high")
    return context.aside(lambda: PoolStats(*map(read, counters)))
