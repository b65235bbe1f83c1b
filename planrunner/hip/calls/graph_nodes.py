"""Graph nodes: adding them, and reading and changing their parameters."""

from planrunner.hip.calls.copies import CopySize, Source, Target
from planrunner.hip.calls.graph_memory import AllocationParams
from planrunner.hip.kinds import (
    Array,
    Boolean,
    Choice,
    Cuda,
    Enum,
    Float,
    Int,
    Out,
    Ref,
    Size,
    Struct,
    Unsigned64,
    padding,
)
from planrunner.hip.node_params import (
    NEW_NODE,
    Exec,
    HostParams,
    KernelParams,
    MemsetParams,
    NodeType,
    NoEdgeData,
)
from planrunner.hip.resources import Event, Graph, Node, Pointer
from planrunner.hip.structs import Copy3D, CopyKind
from planrunner.hip.table import Call

AccessProperty = Enum(
    "access property", "hipAccessProperty", {"normal": 0, "streaming": 1, "persisting": 2}
)
AccessPolicyWindow = Struct(
    "hipAccessPolicyWindow",
    buffer=Pointer(spans="size"),
    hit_property=AccessProperty,
    hit_ratio=Float,
    miss_property=AccessProperty,
    size=Size,
    cuda=Cuda("", "buffer size hit_ratio hit_property miss_property"),
)
KernelAttribute = Enum(
    "kernel node attribute",
    "hipLaunchAttribute hipKernelNodeAttribute",
    {"access_policy_window": 1, "cooperative": 2, "priority": 8},
)
KernelAttributeValue = Choice(
    "attribute",
    {"access_policy_window": AccessPolicyWindow, "cooperative": Boolean, "priority": Int},
    Array(Unsigned64, 8),
)
AnyParams = Struct(
    "hipGraphNodeParams",
    type=NodeType,
    reserved=padding(12),
    params=Choice(
        "type",
        {
            "kernel": KernelParams,
            "memcpy": Struct("hipMemcpyNodeParams", flags=Int, reserved=padding(12), copy=Copy3D),
            "memset": MemsetParams,
            "host": HostParams,
            "graph": Graph,
            "wait_event": Event,
            "event_record": Event,
            "mem_alloc": AllocationParams,
            "mem_free": Pointer,
        },
        Array(Unsigned64, 29),
    ),
    reserved_end=padding(8),
)

Call("hipGraphAddEmptyNode", "Add a node that does nothing.", **NEW_NODE)

# CUDA's runtime takes a host stub for a kernel. Its driver takes a module's function.
Call(
    "hipGraphAddKernelNode",
    "Add a node that runs a kernel of a module.",
    **NEW_NODE,
    params=Ref(KernelParams),
    cuda=Cuda("cuGraphAddKernelNode"),
)
Call(
    "hipGraphKernelNodeGetParams",
    "A kernel node's function, grid, block and shared bytes.",
    node=Node,
    params=Out(KernelParams),
    cuda=Cuda("cuGraphKernelNodeGetParams"),
)
Call(
    "hipGraphKernelNodeSetParams",
    "Change a kernel node.",
    node=Node,
    params=Ref(KernelParams),
    cuda=Cuda("cuGraphKernelNodeSetParams"),
)
Call(
    "hipGraphExecKernelNodeSetParams",
    "Change a kernel node in an instantiated graph only.",
    exec=Exec,
    node=Node,
    params=Ref(KernelParams),
    cuda=Cuda("cuGraphExecKernelNodeSetParams"),
)
Call(
    "hipGraphKernelNodeSetAttribute",
    "Set an attribute of a kernel node.",
    node=Node,
    attribute=KernelAttribute,
    value=Ref(KernelAttributeValue),
)
Call(
    "hipGraphKernelNodeGetAttribute",
    "An attribute of a kernel node.",
    node=Node,
    attribute=KernelAttribute,
    value=Out(KernelAttributeValue),
)
Call(
    "hipGraphKernelNodeCopyAttributes",
    "Give one kernel node the attributes of another.",
    src=Node,
    dst=Node,
    cuda=Cuda("cuGraphKernelNodeCopyAttributes", "dst src"),
)

Call(
    "hipGraphAddMemcpyNode1D",
    "Add a node that copies a run of bytes.",
    **NEW_NODE,
    dst=Target,
    src=Source,
    size=CopySize,
    kind=CopyKind,
)
Call(
    "hipGraphMemcpyNodeSetParams1D",
    "Make a copy node copy a run of bytes.",
    node=Node,
    dst=Target,
    src=Source,
    size=CopySize,
    kind=CopyKind,
)
Call(
    "hipGraphExecMemcpyNodeSetParams1D",
    "Make a copy node copy a run of bytes, in an instantiated graph only.",
    exec=Exec,
    node=Node,
    dst=Target,
    src=Source,
    size=CopySize,
    kind=CopyKind,
)
Call("hipGraphAddMemcpyNode", "Add a node that copies a box.", **NEW_NODE, params=Ref(Copy3D))
Call("hipGraphMemcpyNodeGetParams", "A copy node's parameters.", node=Node, params=Out(Copy3D))
Call("hipGraphMemcpyNodeSetParams", "Change a copy node.", node=Node, params=Ref(Copy3D))
Call(
    "hipGraphExecMemcpyNodeSetParams",
    "Change a copy node in an instantiated graph only.",
    exec=Exec,
    node=Node,
    params=Ref(Copy3D),
)

Call("hipGraphAddMemsetNode", "Add a node that sets memory.", **NEW_NODE, params=Ref(MemsetParams))
Call(
    "hipGraphMemsetNodeGetParams",
    "A memset node's parameters.",
    node=Node,
    params=Out(MemsetParams),
)
Call("hipGraphMemsetNodeSetParams", "Change a memset node.", node=Node, params=Ref(MemsetParams))
Call(
    "hipGraphExecMemsetNodeSetParams",
    "Change a memset node in an instantiated graph only.",
    exec=Exec,
    node=Node,
    params=Ref(MemsetParams),
)

Call("hipGraphAddHostNode", "Add a node that runs a callback.", **NEW_NODE, params=Ref(HostParams))
Call("hipGraphHostNodeGetParams", "A host node's callback.", node=Node, params=Out(HostParams))
Call("hipGraphHostNodeSetParams", "Change a host node.", node=Node, params=Ref(HostParams))
Call(
    "hipGraphExecHostNodeSetParams",
    "Change a host node in an instantiated graph only.",
    exec=Exec,
    node=Node,
    params=Ref(HostParams),
)

Call(
    "hipGraphAddChildGraphNode",
    "Add a node that runs a copy of another graph.",
    **NEW_NODE,
    child=Graph("The graph to copy."),
)
Call(
    "hipGraphChildGraphNodeGetGraph",
    "The graph inside a node. It belongs to the node.",
    node=Node,
    child=Out(Graph, parent="node"),
)
Call(
    "hipGraphExecChildGraphNodeSetParams",
    "Give a child graph the parameters of another graph, in an instantiated graph only.",
    exec=Exec,
    node=Node,
    child=Graph("A graph of the child's shape."),
)

Call("hipGraphAddEventRecordNode", "Add a node that records an event.", **NEW_NODE, event=Event)
Call(
    "hipGraphEventRecordNodeGetEvent", "The event that a node records.", node=Node, event=Out(Event)
)
Call("hipGraphEventRecordNodeSetEvent", "Make a node record another event.", node=Node, event=Event)
Call(
    "hipGraphExecEventRecordNodeSetEvent",
    "Make a node record another event, in an instantiated graph only.",
    exec=Exec,
    node=Node,
    event=Event,
)
Call("hipGraphAddEventWaitNode", "Add a node that waits for an event.", **NEW_NODE, event=Event)
Call(
    "hipGraphEventWaitNodeGetEvent", "The event that a node waits for.", node=Node, event=Out(Event)
)
Call("hipGraphEventWaitNodeSetEvent", "Make a node wait for another event.", node=Node, event=Event)
Call(
    "hipGraphExecEventWaitNodeSetEvent",
    "Make a node wait for another event, in an instantiated graph only.",
    exec=Exec,
    node=Node,
    event=Event,
)

Call(
    "hipGraphAddNode",
    "Add a node of any type.",
    **NEW_NODE,
    params=Ref(AnyParams),
    cuda=Cuda("", "node graph after edge_data count params", since=13, edge_data=NoEdgeData),
)
Call("hipGraphNodeSetParams", "Change a node of any type.", node=Node, params=Ref(AnyParams))
Call(
    "hipGraphExecNodeSetParams",
    "Change a node of any type, in an instantiated graph only.",
    exec=Exec,
    node=Node,
    params=Ref(AnyParams),
)
