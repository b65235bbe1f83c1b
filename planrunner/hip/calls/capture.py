"""Stream capture."""

from planrunner.hip.kinds import Address, Count, Cuda, Enum, InOut, List, Out, Unsigned64
from planrunner.hip.node_params import After, AfterCount, NoEdgeData
from planrunner.hip.resources import Graph, Node, Stream
from planrunner.hip.table import Call

Mode = Enum("capture mode", "hipStreamCaptureMode", {"global": 0, "thread_local": 1, "relaxed": 2})(
    "Whose unsafe calls, such as hip.malloc, are refused meanwhile.", default="global"
)
Status = Enum(
    "capture status", "hipStreamCaptureStatus", {"none": 0, "active": 1, "invalidated": 2}
)
Change = Enum(
    "change",
    "hipStream",
    {"add_capture_dependencies": 0, "set_capture_dependencies": 1},
)(default="add_capture_dependencies")
_Unasked = Address.fixed(0)

Call(
    "hipStreamBeginCapture",
    "Start to record a stream's work in a graph, in place of running it.",
    stream=Stream,
    mode=Mode,
)
Call(
    "hipStreamBeginCaptureToGraph",
    "Start to record a stream's work in a graph that already exists.",
    stream=Stream,
    graph=Graph,
    after=After,
    edge_data=NoEdgeData,
    count=AfterCount,
    mode=Mode,
)
Call("hipStreamEndCapture", "End a capture, and give its graph.", stream=Stream, graph=Out(Graph))
Call("hipStreamIsCapturing", "A stream's capture status.", stream=Stream, status=Out(Status))
Call(
    "hipStreamGetCaptureInfo",
    "A stream's capture status, and the capture's id.",
    stream=Stream,
    status=Out(Status),
    id=Out(Unsigned64),
    cuda=Cuda(since=13, graph=_Unasked, after=_Unasked, edge_data=_Unasked, count=_Unasked),
)
Call(
    "hipStreamGetCaptureInfo_v2",
    "A stream's capture status, id and graph, and the nodes that its next work will wait for.",
    stream=Stream,
    status=Out(Status),
    id=Out(Unsigned64),
    graph=Out(Graph),
    after=Out(List(Node, "count")),
    count=Out(Count),
    cuda=Cuda(
        "cudaStreamGetCaptureInfo",
        "stream status id graph after edge_data count",
        since=13,
        edge_data=_Unasked,
    ),
)
Call(
    "hipStreamUpdateCaptureDependencies",
    "Add to, or replace, the nodes that a capturing stream's next work will wait for.",
    stream=Stream,
    after=After,
    count=AfterCount,
    flags=Change,
    cuda=Cuda("", "stream after edge_data count flags", since=13, edge_data=NoEdgeData),
)
Call(
    "hipThreadExchangeStreamCaptureMode",
    "Set which captures refuse this thread's unsafe calls, and give the mode that it had.",
    mode=InOut(Mode),
)
