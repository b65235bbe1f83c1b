"""Tracks the resources that graphs use as a plan builds, copies, changes and launches them."""

import re
from typing import Any

from planrunner.core.errors import CallFailed, PlanMistake
from planrunner.engine.callbacks import Callback
from planrunner.engine.context import Context
from planrunner.engine.graphs import Allocates, Contents, Use
from planrunner.engine.handles import Buffer, Handle
from planrunner.hip.calls import CALLS
from planrunner.hip.table import Call
from planrunner.steps.hip import graph_memory
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments

_NODE_TYPES = {
    "Kernel": "kernel",
    "Memcpy": "memcpy",
    "Memset": "memset",
    "Host": "host",
    "ChildGraph": "graph",
    "EventWait": "wait_event",
    "EventRecord": "event_record",
    "MemAlloc": "mem_alloc",
    "MemFree": "mem_free",
}


def _named(pattern: str) -> list[str]:
    return [name for name in CALLS if re.fullmatch(f"hip(Drv)?Graph{pattern}", name)]


def _uses(context: Context, arguments: Arguments) -> list[Use]:
    """The resources used by the node that a call describes. A child graph is copied."""
    uses: list[Use] = []
    handles = list(arguments.handles)
    if "graph" in arguments:
        handles.remove(arguments.graph)
    for handle in handles:
        if handle.kind == "graph":
            uses.append(_copy(context, handle))
        elif handle.live and handle.value and handle.kind not in ("exec", "node", "context"):
            uses += handle.buffers if isinstance(handle, Callback) else [handle]
    return uses


def _copy(context: Context, graph: Handle) -> Contents:
    """Copy a graph's contents, refusing unloaded kernels: the runtime reads each to copy it."""
    contents = context.case.graphs[graph]
    for use in contents.uses():
        if isinstance(use, Handle) and use.kind == "function" and not use.live:
            raise PlanMistake("the graph has a kernel of a module that was already unloaded")
    return contents.copy()


def _check_live(contents: Contents, will_run: bool) -> None:
    """Refuse a graph that uses freed resources.

    Memory that another graph allocates is required only if this graph is about to run.
    """
    uses = list(contents.uses())
    own = {use.allocation for use in uses if isinstance(use, Allocates)}
    for use in uses:
        if isinstance(use, Buffer) and use.allocation.is_a_graphs:
            if will_run and use.allocation not in own and not use.allocation.has_memory:
                raise PlanMistake(
                    f"the graph uses {use}, which no launch has allocated since it was last freed"
                )
        elif isinstance(use, Handle) and not use.live:
            fate = "its module was unloaded" if use.kind == "function" else "it was freed"
            raise PlanMistake(f"the graph uses {use}, and {fate}; keep it, or change that node")
        elif will_run and isinstance(use, Buffer) and use.allocation.reservation:
            use.allocation.reservation.admit("a buffer of the graph", use)


@around(*_named(r"Add\w*Node\w*"))
def _add(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    uses = _uses(context, arguments)
    result = proceed(context, arguments)
    if node := getattr(result, "node", result):
        context.case.graphs[arguments.graph].add(node, uses)
    return result


@around(*_named(r"\w*NodeSet(Params\w*|Event)"))
def _change(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    uses, node = _uses(context, arguments), arguments.node
    proceed(context, arguments)
    context.case.graphs[arguments.get("exec") or node.parent].replace(node, uses)


def _guard_the_type(call: Call, wanted: str) -> None:
    """Check the node's type before the call. ROCm assumes the right type, and may crash."""

    @around(call.name)
    def guard(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
        for node in arguments.handles:
            if node.kind == "node" and not context.expects_status:
                found = context.gpu.call("hipGraphNodeGetType", node=node.value)
                if found != wanted:
                    raise PlanMistake(f"this step is for a node of type {wanted}, not {found}")
        return proceed(context, arguments)


for _word, _type in _NODE_TYPES.items():
    for _name in _named(rf"(Exec)?{_word}Node\w+"):
        _guard_the_type(CALLS[_name], _type)


@around("hipGraphDestroyNode")
def _remove(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    proceed(context, arguments)
    context.case.graphs[arguments.node.parent].replace(arguments.node, [])


@around("hipGraphClone")
def _clone(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    contents = _copy(context, arguments.graph)
    clone = proceed(context, arguments)
    context.case.graphs[clone] = contents
    return clone


@around("hipGraphNodeFindInClone")
def _identify(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if copy := proceed(context, arguments):
        copy.is_the_runtimes = False
        by_node = context.case.graphs[arguments.clone].by_node
        if arguments.node in by_node:
            by_node.setdefault(copy, by_node.pop(arguments.node))
    return copy


@around("hipGraphChildGraphNodeGetGraph")
def _open_the_child(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Share the child graph's contents with its parent, since changing one changes the other."""
    child, node, graphs = proceed(context, arguments), arguments.node, context.case.graphs
    parent = graphs[node.parent]
    if node not in parent.by_node:
        parent.replace(node, [Contents()])
    graphs[child] = next((u for u in parent.by_node[node] if isinstance(u, Contents)), Contents())
    return child


@around(*_named(r"Instantiate\w*"))
def _instantiate(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    contents = context.case.graphs[arguments.graph].copy()
    _check_live(contents, will_run=False)
    instance = proceed(context, arguments)
    context.case.graphs[instance] = contents
    return instance


@around("hipGraphExecUpdate")
def _update(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    graphs = context.case.graphs
    contents = graphs[arguments.graph].copy()
    _check_live(contents, will_run=False)
    try:
        result = proceed(context, arguments)
    except CallFailed as failure:
        if failure.status == "hipErrorGraphExecUpdateFailure":
            failure.detail = str(failure.result.result)
        raise
    graphs[arguments.exec] = contents
    return result


@around("hipGraphUpload")
def _upload(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    _check_live(context.case.graphs[arguments.exec], will_run=False)
    proceed(context, arguments)


@around("hipGraphLaunch")
def _launch(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    contents = context.case.graphs[arguments.exec]
    _check_live(contents, will_run=True)
    uses = list(contents.uses(even_in_doubt=True))
    arguments.handles += [use for use in uses if isinstance(use, Handle)]
    proceed(context, arguments)
    graph_memory.note_launch(context, uses)


@around("hipGraphExecDestroy")
def _forget(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    proceed(context, arguments)
    context.case.graphs.pop(arguments.exec, None)
