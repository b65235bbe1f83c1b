"""Tracks a case's stream captures. One left open would make the next case's calls fail."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from planrunner.core.errors import CallFailed
from planrunner.engine.handles import Handle
from planrunner.engine.resources import Resources
from planrunner.gpu.protocol import Gpu

_ENDED_BADLY = ("hipErrorStreamCaptureInvalidated", "hipErrorStreamCaptureUnjoined")


class Capture(NamedTuple):
    stream: Handle
    thread: str
    is_shared: bool
    """Another thread may end it: it is relaxed, and not on the per-thread stream."""
    graph: Handle

    def is_on(self, stream: Handle, thread: str) -> bool:
        is_per_thread = stream.device is None
        return stream.value == self.stream.value and (thread == self.thread or not is_per_thread)


def is_over_after(failure: CallFailed) -> bool:
    """Whether the capture has ended even though hipStreamEndCapture returned this error."""
    return failure.status in _ENDED_BADLY


def adopt_node(resources: Resources, value: int, graph: Handle | None) -> Handle:
    """Find or register the unique handle for a node, which the runtime may have created."""
    handle = resources.handle_for("node", value) or Handle("node", value)
    if not handle.parent:
        handle.parent, handle.is_the_runtimes = graph, False
        resources.own(handle, None)
    return handle


def last_captured(gpu: Gpu, resources: Resources, stream: Handle) -> tuple[Handle, Handle] | None:
    """The graph that is capturing a stream, and its latest node. None if there is no capture."""
    if not stream.value:
        return None
    status, _, graph, nodes, _ = gpu.call("hipStreamGetCaptureInfo_v2", stream=stream.value)
    if status != "active":
        return None
    graph = resources.handle_for("graph", graph) or resources.own(Handle("graph", graph), None)
    return graph, adopt_node(resources, nodes[-1], graph) if nodes else graph


def abandon(gpu: Gpu, resources: Resources, captures: Iterable[Capture]) -> bool:
    """End the captures that the plan left open. Returns whether the runtime was left clean."""
    is_clean = True
    for capture in captures:
        is_ours = capture.graph.is_the_runtimes
        try:
            if capture.stream.live:
                graph = gpu.call("hipStreamEndCapture", stream=capture.stream.value)
                if is_ours:
                    gpu.call("hipGraphDestroy", graph=graph)
                continue
        except CallFailed as failure:
            if not is_over_after(failure):
                raise
        resources.disown(capture.graph)
        is_clean = False
    return is_clean
