"""The parameters of each type of graph node, and the arguments that every new node has."""

from typing import Any

from planrunner.hip.kinds import (
    Address,
    Count,
    Creates,
    Cuda,
    Derived,
    Enum,
    KernelArguments,
    Kind,
    List,
    Resource,
    Size,
    Size32,
    Struct,
    Unsigned,
    Values,
    length_of,
)
from planrunner.hip.resources import Function, Graph, Node, Pointer
from planrunner.hip.structs import Dim3

Exec = Resource("exec", freed_by="hipGraphExecDestroy")("The instantiated graph.")
Callback = Resource("callback")("The result of callback.create.")

NodeType = Enum(
    "node type",
    "hipGraphNodeType",
    {
        "kernel": 0,
        "memcpy": 1,
        "memset": 2,
        "host": 3,
        "graph": 4,
        "empty": 5,
        "wait_event": 6,
        "event_record": 7,
        "ext_semaphore_signal": 8,
        "ext_semaphore_wait": 9,
        "mem_alloc": 10,
        "mem_free": 11,
        "memcpy_from_symbol": (12, None),
        "memcpy_to_symbol": (13, None),
        "batch_mem_op": (14, None),
    },
)

After = List(Node, "count")("The nodes that must finish first.", default=None)
AfterCount = Count.fixed(length_of("after"))
NoEdgeData = Address.fixed(0)
"""Every edge is an ordinary dependency."""
NEW_NODE: dict[str, Any] = {
    "node": Creates(Node, parent="graph"),
    "graph": Graph,
    "after": After,
    "count": AfterCount,
}


def entry_point(name: str) -> Kind:
    """The C function to pass with `callback` as its user data. Null if `callback` is null."""
    return Address.fixed(lambda a: getattr(a.callback, name, 0))


def _end_of_rows(a: Values) -> int:
    return int(a.height and a.width and (a.height - 1) * a.pitch + a.width * a.element_size)


KernelParams = Struct(
    "hipKernelNodeParams",
    block=Dim3,
    extra=KernelArguments(as_extra=True)("In place of `args`.", default=None),
    function=Function,
    grid=Dim3,
    args=KernelArguments()("As for hip.module_launch_kernel.", default=None),
    shared_bytes=Size32,
    cuda=Cuda(
        "CUDA_KERNEL_NODE_PARAMS",
        "function grid block shared_bytes args extra kernel context",
        kernel=Address.fixed(0),
        context=Address.fixed(0),
    ),
)
MemsetParams = Struct(
    "hipMemsetParams",
    dst=Pointer(spans=_end_of_rows),
    element_size=Unsigned("1, 2 or 4 bytes.", default=1),
    height=Count("Rows.", default=1),
    pitch=Size("Bytes from one row to the next."),
    value=Unsigned,
    width=Count(
        "Elements in a row.",
        default=Derived("all of `dst`", lambda a: a.dst.size // (a.element_size or 1)),
    ),
    cuda=Cuda("", "dst pitch value element_size width height"),
)
HostParams = Struct("hipHostNodeParams", function=entry_point("host_function"), callback=Callback)
