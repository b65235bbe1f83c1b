"""Graph nodes in the driver's style."""

from planrunner.hip.kinds import Cuda, Out, Ref, Struct
from planrunner.hip.layouts import DriverCopy3D
from planrunner.hip.node_params import NEW_NODE, Exec, MemsetParams
from planrunner.hip.resources import GpuContext, Node
from planrunner.hip.table import Call

_OlderMemsetParams = Struct(
    "HIP_MEMSET_NODE_PARAMS",
    cuda=MemsetParams.cuda,
    **{name: MemsetParams.fields[name] for name in MemsetParams.cuda.order},
)

Call(
    "hipDrvGraphAddMemcpyNode",
    "Add a node that copies a box.",
    **NEW_NODE,
    params=Ref(DriverCopy3D),
    context=GpuContext,
    cuda=Cuda("cuGraphAddMemcpyNode"),
)
Call(
    "hipDrvGraphMemcpyNodeGetParams",
    "A copy node's parameters.",
    node=Node,
    params=Out(DriverCopy3D),
    cuda=Cuda("cuGraphMemcpyNodeGetParams"),
)
Call(
    "hipDrvGraphMemcpyNodeSetParams",
    "Change a copy node.",
    node=Node,
    params=Ref(DriverCopy3D),
    cuda=Cuda("cuGraphMemcpyNodeSetParams"),
)
Call(
    "hipDrvGraphExecMemcpyNodeSetParams",
    "Change a copy node in an instantiated graph only.",
    exec=Exec,
    node=Node,
    params=Ref(DriverCopy3D),
    context=GpuContext,
    cuda=Cuda("cuGraphExecMemcpyNodeSetParams"),
)
Call(
    "hipDrvGraphAddMemsetNode",
    "Add a node that sets memory.",
    **NEW_NODE,
    params=Ref(MemsetParams),
    context=GpuContext,
    in_rocm_6={"params": Ref(_OlderMemsetParams)},
    cuda=Cuda("cuGraphAddMemsetNode"),
)
Call(
    "hipDrvGraphExecMemsetNodeSetParams",
    "Change a memset node in an instantiated graph only.",
    exec=Exec,
    node=Node,
    params=Ref(MemsetParams),
    context=GpuContext,
    in_rocm_6={"params": Ref(_OlderMemsetParams)},
    cuda=Cuda("cuGraphExecMemsetNodeSetParams"),
)
