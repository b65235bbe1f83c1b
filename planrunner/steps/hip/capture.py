"""Extra handling for stream capture."""

from dataclasses import replace
from typing import Any

from planrunner.core.errors import CallFailed, CheckFailed, PlanMistake
from planrunner.engine.captures import Capture, adopt_node, is_over_after, last_captured
from planrunner.engine.context import Context
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


@around("hipStreamBeginCapture", "hipStreamBeginCaptureToGraph")
def _begin(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    context.gpu.expect_captures()
    proceed(context, arguments)
    found = last_captured(context.gpu, context.resources, arguments.stream)
    if not found:
        raise CheckFailed("the call reported success, and the stream is not capturing")
    graph = found[0]
    graph.is_the_runtimes = "graph" not in arguments
    is_shared = arguments.mode == "relaxed" and arguments.stream.device is not None
    context.case.captures.append(Capture(arguments.stream, context.name, is_shared, graph))


@around("hipStreamEndCapture")
def _end(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    case, gpu = context.case, context.gpu
    capture = next((c for c in case.captures if c.is_on(arguments.stream, context.name)), None)
    try:
        graph = proceed(context, arguments)
    except CallFailed as failure:
        if capture and is_over_after(failure):
            case.captures.remove(capture)
            context.resources.disown(capture.graph)
            case.tainted = True  # ROCm leaves the capture's streams in an inconsistent state.
        raise
    if capture:
        case.captures.remove(capture)
    if graph is None:
        if "graph" not in arguments:
            raise CheckFailed("the call reported success and returned null")
        return None
    graph.is_the_runtimes = False
    return context.resources.own(graph, lambda value: gpu.call("hipGraphDestroy", graph=value))


@around("hipStreamGetCaptureInfo_v2")
def _adopt_the_nodes(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    info = proceed(context, arguments)
    nodes = [adopt_node(context.resources, n.value, info.graph) for n in info.after or ()]
    return replace(info, after=nodes)


@around("hipGraphDestroy")
def _spare_what_is_in_use(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    graph = arguments.graph
    if any(capture.graph is graph for capture in context.case.captures):
        raise PlanMistake("a capture is still recording in this graph; end it first")
    if graph.parent and not context.expects_status:
        raise PlanMistake("this graph belongs to a node; destroy that node or its graph")
    proceed(context, arguments)
    context.case.graphs.pop(graph, None)
