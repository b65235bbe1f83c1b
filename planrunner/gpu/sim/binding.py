"""Binds declared calls to the simulator. A call that it lacks is unsupported, never faked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.gpu.marshalling import with_defaults
from planrunner.gpu.protocol import Bound
from planrunner.gpu.sim.status import REMEDY
from planrunner.hip.kinds import Derived, Values
from planrunner.hip.table import Call, snake_case


def _create_pool(sim: Any, a: Values) -> Any:
    given = Values(a.properties or {})
    if not given or given.handle_types or {given.alloc_type, given.location.type} - _POOL_WORDS:
        raise Unsupported(f"the simulator has only plain pools of device memory; {REMEDY}")
    return sim.mem_pool_create(given.location.id, given.max_size)


def _launch(sim: Any, a: Values) -> Any:
    grid, block = (a.grid_x, a.grid_y, a.grid_z), (a.block_x, a.block_y, a.block_z)
    arguments, pass_as = (a.params or [], "params") if a.extra is None else (a.extra, "extra")
    sim.module_launch_kernel(a.function, grid, block, arguments, a.stream, a.shared_bytes, pass_as)


def _pointer_attributes(sim: Any, a: Values) -> Any:
    found = sim.pointer_get_attributes(a.buffer)
    return Values(found._asdict(), is_managed=False)


_POOL_WORDS = {"pinned", "device"}
_ADAPTERS: dict[str, Callable[[Any, Values], Any]] = {
    "hipStreamCreate": lambda sim, a: sim.stream_create(0),
    "hipStreamCreateWithFlags": lambda sim, a: sim.stream_create(a.flags),
    "hipEventCreate": lambda sim, a: sim.event_create(0),
    "hipEventCreateWithFlags": lambda sim, a: sim.event_create(a.flags),
    "hipMemPoolCreate": _create_pool,
    "hipModuleLaunchKernel": _launch,
    "hipPointerGetAttributes": _pointer_attributes,
}


def bind(sim: Any, call: Call) -> Bound:
    """Bind a call to the simulator's method of that name, which takes arguments in C's order."""
    method = getattr(sim, snake_case(call.name), None)
    # A copy's direction always follows from its addresses here.
    assumed = {
        name: kind.default
        for name, kind in call.inputs.items()
        if (kind.is_fixed or name == "kind") and not isinstance(kind.default, Derived)
    }
    taken = [name for name in call.inputs if name not in assumed]
    if not (method or call.name in _ADAPTERS):
        raise Unsupported(f"the simulator has no {call.name}; {REMEDY}")
    adapter = _ADAPTERS.get(call.name) or (lambda _, a: method(*(a[name] for name in taken)))  # type: ignore[misc]

    def simulated(given: Mapping[str, Any]) -> Any:
        values = with_defaults(call.inputs, given)
        odd = [name for name, value in assumed.items() if values[name] != value]
        if odd := odd + [name for name in call.outputs if name in values]:
            raise Unsupported(f"the simulator has no {call.name} with this {odd[0]}; {REMEDY}")
        try:
            return adapter(sim, values)
        except CallFailed as failure:
            failure.call = call.name
            raise

    return simulated
