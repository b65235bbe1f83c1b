"""Graphs: their shape, and launching and updating them."""

import ctypes

from planrunner.hip.kinds import (
    Address,
    Count,
    Creates,
    Cuda,
    Enum,
    FileName,
    Fills,
    Flags,
    Frees,
    InOut,
    List,
    Out,
    Ref,
    Struct,
    Truth,
    Unsigned,
    Unsigned64,
    length_of,
)
from planrunner.hip.node_params import Exec, NodeType, NoEdgeData
from planrunner.hip.resources import Graph, Node, NullStream
from planrunner.hip.table import Call

Nodes = List(Node, "count")
Enabled = Truth(ctypes.c_uint)
InstantiateFlags = Flags(
    "flag",
    "hipGraphInstantiateFlag",
    {"auto_free_on_launch": 1, "upload": 2, "device_launch": 4, "use_node_priority": 8},
    c_type=ctypes.c_ulonglong,
)
InstantiateParams = Struct(
    "hipGraphInstantiateParams",
    error_node=Address.fixed(0),
    flags=InstantiateFlags,
    result=Unsigned.fixed(0),
    upload_stream=NullStream,
    cuda=Cuda("", "flags upload_stream error_node result"),
)
UpdateResult = Enum(
    "update result",
    "hipGraphExecUpdate",
    {
        "success": 0,
        "error": 1,
        "error_topology_changed": 2,
        "error_node_type_changed": 3,
        "error_function_changed": 4,
        "error_parameters_changed": 5,
        "error_not_supported": 6,
        "error_unsupported_function_change": 7,
    },
)
UpdateInfo = Struct(
    "hipGraphExecUpdateResultInfo", result=UpdateResult, error_node=Node, error_from_node=Node
)
DotFlags = Flags(
    "flag",
    "hipGraphDebugDotFlags",
    {
        "verbose": 1,
        "kernel_node_params": 1 << 2,
        "memcpy_node_params": 1 << 3,
        "memset_node_params": 1 << 4,
        "host_node_params": 1 << 5,
        "event_node_params": 1 << 6,
        "ext_semas_signal_node_params": 1 << 7,
        "ext_semas_wait_node_params": 1 << 8,
        "kernel_node_attributes": 1 << 9,
        "handles": 1 << 10,
    },
)
_CUDA_EDGES = Cuda("", "graph sources targets edge_data count", since=13, edge_data=NoEdgeData)
_CUDA_NEIGHBOURS = Cuda("", "node nodes edge_data count", since=13, edge_data=NoEdgeData)

Call("hipGraphCreate", "Make an empty graph.", graph=Creates(Graph), flags=Unsigned(default=0))
Call("hipGraphDestroy", "Destroy a graph. Its nodes go with it.", graph=Frees(Graph))
Call("hipGraphClone", "Make a copy of a graph.", clone=Creates(Graph), graph=Graph)
Call(
    "hipGraphNodeFindInClone",
    "The copy of a node in a clone of its graph.",
    copy=Out(Node, parent="clone"),
    node=Node,
    clone=Graph,
)
Call("hipGraphDestroyNode", "Remove a node and its edges from its graph.", node=Frees(Node))
Call("hipGraphNodeGetType", "A node's type.", node=Node, type=Out(NodeType))
Call(
    "hipGraphAddDependencies",
    "Add an edge from each source to the target at the same place in its list.",
    graph=Graph,
    sources=Nodes("The nodes that run first."),
    targets=Nodes("The nodes that wait for them."),
    count=Count.fixed(length_of("sources")),
    cuda=_CUDA_EDGES,
)
Call(
    "hipGraphRemoveDependencies",
    "Remove the edge from each source to the target at the same place in its list.",
    graph=Graph,
    sources=Nodes("The nodes that run first."),
    targets=Nodes("The nodes that wait for them."),
    count=Count.fixed(length_of("sources")),
    cuda=_CUDA_EDGES,
)
Call(
    "hipGraphGetNodes",
    "A graph's nodes, as a list.",
    graph=Graph,
    nodes=Fills(Nodes),
    count=InOut(Count),
)
Call(
    "hipGraphGetRootNodes",
    "The nodes of a graph that wait for no other, as a list.",
    graph=Graph,
    nodes=Fills(Nodes),
    count=InOut(Count),
)
Call(
    "hipGraphGetEdges",
    "A graph's edges, as a list of `[source, target]`.",
    graph=Graph,
    sources=Fills(Nodes),
    targets=Fills(Nodes),
    count=InOut(Count),
    cuda=_CUDA_EDGES,
)
Call(
    "hipGraphNodeGetDependencies",
    "The nodes that a node waits for, as a list.",
    node=Node,
    nodes=Fills(Nodes),
    count=InOut(Count),
    cuda=_CUDA_NEIGHBOURS,
)
Call(
    "hipGraphNodeGetDependentNodes",
    "The nodes that wait for a node, as a list.",
    node=Node,
    nodes=Fills(Nodes),
    count=InOut(Count),
    cuda=_CUDA_NEIGHBOURS,
)
Call(
    "hipGraphDebugDotPrint",
    "Write a graph to a file, in Graphviz's DOT language.",
    graph=Graph,
    file=FileName(),
    flags=DotFlags,
)

Call(
    "hipGraphInstantiate",
    "Make an executable copy of a graph, which later changes to the graph do not reach.",
    exec=Creates(Exec),
    graph=Graph,
    error_node=Address.fixed(0),
    log=Address.fixed(0),
    log_size=Count.fixed(0),
    cuda=Cuda("", "exec graph flags", flags=Unsigned64.fixed(0)),
)
Call(
    "hipGraphInstantiateWithFlags",
    "Make an executable copy of a graph.",
    exec=Creates(Exec),
    graph=Graph,
    flags=InstantiateFlags,
)
Call(
    "hipGraphInstantiateWithParams",
    "Make an executable copy of a graph, and perhaps upload it on a stream.",
    exec=Creates(Exec),
    graph=Graph,
    params=Ref(InstantiateParams)(default={}),
)
Call(
    "hipGraphExecGetFlags",
    "The flags that a graph was instantiated with, as a number for `has_flag`.",
    exec=Exec,
    flags=Out(InstantiateFlags),
)
Call(
    "hipGraphUpload", "Prepare a graph on the GPU, and do not run it.", exec=Exec, stream=NullStream
)
Call("hipGraphLaunch", "Queue an instantiated graph on a stream.", exec=Exec, stream=NullStream)
Call("hipGraphExecDestroy", "Destroy an instantiated graph.", exec=Frees(Exec))
Call(
    "hipGraphExecUpdate",
    "Give an instantiated graph the parameters of a graph of the same shape. "
    "The result says why not, if `expect_status` accepts a refusal.",
    exec=Exec,
    graph=Graph,
    error_node=Out(Node, parent="graph"),
    result=Out(UpdateResult),
    explains_failure=True,
    cuda=Cuda("", "exec graph info", info=Out(UpdateInfo)),
)
Call(
    "hipGraphNodeSetEnabled",
    "Turn a kernel, copy or memset node of an instantiated graph on or off.",
    exec=Exec,
    node=Node,
    enabled=Enabled,
)
Call(
    "hipGraphNodeGetEnabled",
    "Whether a node of an instantiated graph is on.",
    exec=Exec,
    node=Node,
    enabled=Out(Enabled),
)
