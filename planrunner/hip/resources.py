"""The handles and the sorts of memory that several families of calls share."""

from planrunner.hip.kinds import Memory, Resource

Pointer = Memory("buffer")
DeviceMemory = Memory("device", freed_by="hipFree")
PinnedMemory = Memory("pinned", freed_by="hipHostFree")
ManagedMemory = Memory("managed", freed_by="hipFree")

PER_THREAD = 2
Stream = Resource("stream", freed_by="hipStreamDestroy", named={"per_thread": PER_THREAD})
NullStream = Stream("By default, the null stream.", default=None)
Event = Resource("event", freed_by="hipEventDestroy")
GpuContext = Resource("context")
Pool = Resource("pool", freed_by="hipMemPoolDestroy")
Module = Resource("module", freed_by="hipModuleUnload")
Function = Resource("function")
GpuArray = Resource("array", freed_by="hipFreeArray")
Mipmap = Resource("mipmap", freed_by="hipFreeMipmappedArray")
Graph = Resource("graph", freed_by="hipGraphDestroy")
Node = Resource("node")
