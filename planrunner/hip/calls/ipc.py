"""Memory, events and pools that processes share. `spawn` starts the second process."""

from planrunner.hip.calls.virtual_memory import ExportedAs
from planrunner.hip.kinds import Address, Creates, Flags, Frees, Memory, Opaque, Out, Ref, Unsigned
from planrunner.hip.resources import DeviceMemory, Event, Pointer, Pool
from planrunner.hip.table import Call

IpcHandle = Opaque(64)
OpenedMemory = Memory("device", freed_by="hipIpcCloseMemHandle")
OpenFlags = Flags("flag", "hipIpcMem", {"lazy_enable_peer_access": 1})

Call(
    "hipIpcGetMemHandle",
    "A handle by which another process can open device memory.",
    handle=Out(IpcHandle),
    buffer=Pointer,
)
Call(
    "hipIpcOpenMemHandle",
    "Open another process's memory. The buffer has the size that the runtime reports for it.",
    buffer=Creates(OpenedMemory),
    handle=IpcHandle("The result of `hip.ipc_get_mem_handle`."),
    flags=OpenFlags(default="lazy_enable_peer_access"),
)
Call("hipIpcCloseMemHandle", "Undo `hip.ipc_open_mem_handle`.", buffer=Frees(Pointer))
Call(
    "hipIpcGetEventHandle",
    "A handle by which another process can open an event that has the `interprocess` flag.",
    handle=Out(IpcHandle),
    event=Event,
)
Call(
    "hipIpcOpenEventHandle",
    "Open another process's event.",
    event=Creates(Event),
    handle=IpcHandle("The result of `hip.ipc_get_event_handle`."),
)
Call(
    "hipMemPoolExportToShareableHandle",
    "A file descriptor for a pool, to pass to `spawn`. It is closed after the case.",
    shareable_handle=Out(Address),
    pool=Pool,
    handle_type=ExportedAs,
    flags=Unsigned("It must be 0.", default=0),
)
Call(
    "hipMemPoolImportFromShareableHandle",
    "Open an exported pool, in order to import its allocations.",
    pool=Creates(Pool),
    shareable_handle=Address("The result of `hip.mem_pool_export_to_shareable_handle`."),
    handle_type=ExportedAs,
    flags=Unsigned("It must be 0.", default=0),
)
Call(
    "hipMemPoolExportPointer",
    "The data by which another process can import an allocation from an exported pool.",
    export_data=Out(IpcHandle),
    buffer=Pointer,
)
Call(
    "hipMemPoolImportPointer",
    "Open an allocation of an imported pool. The buffer has the size that the runtime reports.",
    buffer=Creates(DeviceMemory),
    pool=Pool,
    export_data=Ref(IpcHandle)("The result of `hip.mem_pool_export_pointer`."),
)
