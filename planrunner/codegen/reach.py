"""Which steps have C++. Every run asks, so this imports none of the translator."""

import re

from planrunner.engine.step import Step

_NATIVE = frozenset(
    {
        *("let", "when", "repeat", "call", "timed", "sleep", "barrier", "assert"),
        *("buffer.fill", "buffer.expect", "buffer.invert", "buffer.read"),
        *("kernel.compile", "kernel.run"),
    }
)
_ONLY_EXPORTED = frozenset(
    {
        *("parallel", "skip", "metric", "process.usage", "pool.stats", "hip.call"),
        *("buffer.alloc", "callback.create", "callback.expect"),
        *("stream.hold", "stream.release"),
        *("numa.set_policy", "numa.get_policy", "numa.run_on", "numa.current", "numa.alloc"),
        *("numa.free", "numa.move", "numa.pages", "numa.expect"),
    }
)
_NATIVE_FAMILIES = (
    *("memory", "pools", "streams", "events", "modules", "copies", "memsets", "pitched", "errors"),
    *("devices", "peers", "pointers", "occupancy", "managed", "graphs", "graph_nodes", "capture"),
)
_NEEDS_THE_RUNNER = re.compile(
    "register|reset|wait_value|malloc_managed|host_node"
    "|graph_get_(root_)?nodes|graph_get_edges|graph_node_get_depend"
)
"""Calls whose guards or results need the runner each time, and so cannot be native."""


def _is_a_declared_call(step: Step) -> bool:
    return step.family.startswith("planrunner.hip.calls.")


def can_be_exported(step: Step) -> bool:
    return _is_a_declared_call(step) or (step.is_built_in and step.name in _NATIVE | _ONLY_EXPORTED)


def can_be_native(step: Step) -> bool:
    if not _is_a_declared_call(step):
        return step.is_built_in and step.name in _NATIVE
    family = step.family.rpartition(".")[2]
    return family in _NATIVE_FAMILIES and not _NEEDS_THE_RUNNER.search(step.name)
