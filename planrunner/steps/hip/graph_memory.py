"""Tracks graph allocations, which have an address at once but memory only from launch to free."""

from collections.abc import Sequence
from typing import Any

from planrunner.engine.captures import last_captured
from planrunner.engine.context import Context
from planrunner.engine.graphs import Allocates, Frees, Use
from planrunner.engine.handles import Allocation, Handle
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


def note_launch(context: Context, uses: Sequence[Use]) -> None:
    for kind in (Allocates, Frees):
        for use in uses:
            if isinstance(use, kind):
                _own(context, use.allocation, has_memory=kind is Allocates)


def _own(context: Context, allocation: Allocation, has_memory: bool) -> None:
    """Register a graph allocation. Clean-up frees it before its graph, if it has memory."""
    gpu = context.gpu
    context.resources.disown(allocation)
    allocation.released, allocation.awaits_launch = False, not has_memory
    allocation.is_a_graphs = True
    release = (lambda at: gpu.call("hipFree", buffer=at)) if has_memory else None
    context.resources.own(allocation, release)


def _allocates(context: Context, graph: Handle, node: Handle, allocation: Allocation) -> None:
    context.case.tainted = True  # The GPU keeps the memory, and counts it, for later graphs.
    _own(context, allocation, has_memory=False)
    context.case.graphs[graph].add(node, [Allocates(allocation)])


@around("hipGraphAddMemAllocNode")
def _add_an_allocation(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    added = proceed(context, arguments)
    if added.node and added.params:
        _allocates(context, arguments.graph, added.node, added.params.buffer.allocation)
    return added


@around("hipGraphAddMemFreeNode", "hipDrvGraphAddMemFreeNode")
def _add_a_free(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    node = proceed(context, arguments)
    context.case.graphs[arguments.graph].add(node, [Frees(arguments.buffer.allocation)])
    return node


@around("hipGraphAddNode")
def _add_either(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    node, given = proceed(context, arguments), arguments.params
    if node and given.type == "mem_free":
        context.case.graphs[arguments.graph].add(node, [Frees(given.params.allocation)])
    elif node and given.type == "mem_alloc":
        found = context.gpu.call("hipGraphMemAllocNodeGetParams", node=node.value)
        allocation = Allocation("device", found.buffer, found.size, given.params.pool.location.id)
        _allocates(context, arguments.graph, node, allocation)
    return node


def _captured(context: Context, arguments: Arguments) -> tuple[Handle, Handle] | None:
    if not context.case.captures:
        return None
    return last_captured(context.gpu, context.resources, arguments.stream)


@around("hipMallocAsync", "hipMallocFromPoolAsync")
def _capture_an_allocation(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    buffer = proceed(context, arguments)
    if buffer and buffer.value and (captured := _captured(context, arguments)):
        _allocates(context, *captured, buffer.allocation)
    return buffer


@around("hipFreeAsync")
def _capture_a_free(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    allocation = arguments.buffer.allocation
    had_memory = allocation.has_memory
    proceed(context, arguments)
    if allocation.value and (captured := _captured(context, arguments)):
        graph, node = captured
        _own(context, allocation, had_memory)
        context.case.graphs[graph].add(node, [Frees(allocation)])
