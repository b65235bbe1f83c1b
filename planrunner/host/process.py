"""What this process holds, on each system."""

import ctypes
import os
import struct
import sys
from pathlib import Path

from planrunner.host.protocol import Usage

if sys.platform == "win32":

    def process_usage() -> Usage:
        """Usage on Windows. Handles stand in for files, and only Python's threads are counted."""
        kernel32 = ctypes.WinDLL("kernel32")
        this_process = ctypes.c_void_p(-1)
        handles = ctypes.c_uint32()
        kernel32.GetProcessHandleCount(this_process, ctypes.byref(handles))
        layout = struct.Struct("2I8N")  # PROCESS_MEMORY_COUNTERS
        counters = ctypes.create_string_buffer(layout.size)
        kernel32.K32GetProcessMemoryInfo(this_process, counters, layout.size)
        _, _, _, working_set, *_ = layout.unpack(counters.raw)
        return Usage(working_set, handles.value, len(sys._current_frames()))

elif sys.platform == "darwin":
    _PROC_PIDTASKINFO = 4

    def process_usage() -> Usage:
        layout = struct.Struct("6Q12i")  # struct proc_taskinfo
        info = ctypes.create_string_buffer(layout.size)
        ctypes.CDLL(None).proc_pidinfo(
            os.getpid(), _PROC_PIDTASKINFO, ctypes.c_uint64(0), info, layout.size
        )
        _, resident, *_, threads, _, _ = layout.unpack(info.raw)
        return Usage(resident, _count_descriptors("/dev/fd"), threads)

else:

    def process_usage() -> Usage:
        resident_pages = int(Path("/proc/self/statm").read_bytes().split()[1])
        return Usage(
            resident_pages * os.sysconf("SC_PAGE_SIZE"),
            _count_descriptors("/proc/self/fd"),
            _count_entries("/proc/self/task"),
        )


def _count_descriptors(folder: str) -> int:
    return _count_entries(folder) - 1  # less the one that lists the folder


def _count_entries(folder: str) -> int:
    return sum(1 for _ in Path(folder).iterdir())
