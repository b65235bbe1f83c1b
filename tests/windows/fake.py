"""A Windows of two nodes and four groups, as far as its libraries show.

Structures are spelled out here field by field, from the SDK's headers, and share nothing with the
code under test. Memory is real, and only its placement is pretended.
"""

# ruff: noqa: N802
import ctypes
import mmap
import struct
import threading

from planrunner.host.anonymous import AnonymousMemory
from planrunner.host.windows.dlls import not_implemented

PAGE = mmap.PAGESIZE
GiB = 1 << 30
WHOLE_GROUP = (1 << 64) - 1
INVALID_PARAMETER, NOT_IMPLEMENTED, INSUFFICIENT_BUFFER = 87, 120, 122
NO_SUCH_VALUE = 0x25

# The answer to RelationNumaNodeEx for 2 nodes of 128 CPUs.
SPANNING_NODES = bytes.fromhex("""
    01000000 40000000  00000000 000000000000000000000000000000000000 0200
    ffffffffffffffff 0000 000000000000  ffffffffffffffff 0100 000000000000
    01000000 40000000  01000000 000000000000000000000000000000000000 0200
    ffffffffffffffff 0200 000000000000  ffffffffffffffff 0300 000000000000
""")
PROPERTY_NAMES = {
    bytes.fromhex("4e255ca4 1cdf fd4e 802067d146a850e0 17000000"): "bus",
    bytes.fromhex("4e255ca4 1cdf fd4e 802067d146a850e0 1e000000"): "address",
    bytes.fromhex("7e940b54 408b bc45 a8a26a0b894cbda2 03000000"): "node",
}


def node_record(node, *masks_and_groups, group_count=None):
    """The older layout has a `group_count` of 0."""
    count = len(masks_and_groups) if group_count is None else group_count
    body = struct.pack("<I18sH", node, b"", count)
    body += b"".join(struct.pack("<Q4H", mask, group, 0, 0, 0) for mask, group in masks_and_groups)
    return struct.pack("<II", 1, 8 + len(body)) + body


def resident(node):
    """Valid, one sharer, PAGE_READWRITE and locked: the node's neighbours are not all zero."""
    return 1 | 1 << 1 | 4 << 4 | node << 16 | 1 << 22


def write(address, layout, *values):
    data = struct.pack(layout, *values)
    ctypes.memmove(address, data, len(data))


def read(address, layout):
    return struct.unpack(layout, ctypes.string_at(address, struct.calcsize(layout)))


class _Thread(threading.local):
    affinity = (WHOLE_GROUP, 0)
    error = 0


class FakeWindows:
    def __init__(self, **changes):
        primary_groups = node_record(0, (WHOLE_GROUP, 0)) + node_record(1, (WHOLE_GROUP, 2))
        self.relations = {6: SPANNING_NODES, 1: primary_groups}
        self.free = {0: 100 * GiB, 1: 90 * GiB}
        self.process_mask = WHOLE_GROUP
        self.devices = []
        self.absent = ()
        """Functions that the library does not export."""
        self.failing = {}
        """The error that a function gives."""
        self.attributes = {}
        """By page, in place of the true ones."""
        self.obeys_node = True
        self.thread = _Thread()
        self.affinities_set = []
        self.allocations = {}
        vars(self).update(changes)

    def call(self, function, *arguments):
        if function in self.absent:
            raise not_implemented(function)
        if function in self.failing:
            return self._fail(self.failing[function])
        # Each as the machine word that the real call would pass.
        words = [a if isinstance(a, str) else ctypes.cast(a, ctypes.c_void_p) for a in arguments]
        return getattr(_Functions, function)(
            self, *(word if isinstance(word, str) else word.value or 0 for word in words)
        )

    def last_error(self):
        return self.thread.error

    def _fail(self, error):
        self.thread.error = error
        return 0

    def _allocate(self, size, node):
        memory = AnonymousMemory(size, PAGE)
        self.allocations[memory.address] = (memory, size, node)
        return memory.address

    def _attributes_of(self, page):
        if page in self.attributes:
            return self.attributes[page]
        for start, (_, size, node) in list(self.allocations.items()):
            if start <= page < start + size and is_mapped_in(page):
                return resident(node)
        return 0


def is_mapped_in(page):
    """Whether Linux has it in memory, which like Windows it does once it is read or written."""
    flag = ctypes.c_ubyte()
    ctypes.CDLL(None).mincore(ctypes.c_void_p(page), ctypes.c_size_t(PAGE), ctypes.byref(flag))
    return bool(flag.value & 1)


THIS_PROCESS, THIS_THREAD = WHOLE_GROUP, WHOLE_GROUP - 1


class _Functions:
    def GetLogicalProcessorInformationEx(self, relation, buffer, length):
        if relation not in self.relations:
            return self._fail(INVALID_PARAMETER)
        data, (room,) = self.relations[relation], read(length, "<I")
        write(length, "<I", len(data))
        if room < len(data):
            return self._fail(INSUFFICIENT_BUFFER)
        write(buffer, f"{len(data)}s", data)
        return 1

    def GetNumaHighestNodeNumber(self, node):
        write(node, "<I", max(self.free))
        return 1

    def GetNumaAvailableMemoryNodeEx(self, node, free):
        write(free, "<Q", self.free.get(node, 0))
        return 1

    def GlobalMemoryStatusEx(self, status):
        assert read(status, "<I") == (64,)
        write(status, "<II7Q", 64, 50, 32 * GiB, 16 * GiB, 1, 2, 3, 4, 0)
        return 1

    def GetProcessAffinityMask(self, process, ours, system):
        assert process == THIS_PROCESS
        write(ours, "<Q", self.process_mask)
        write(system, "<Q", WHOLE_GROUP if self.process_mask else 0)
        return 1

    def GetThreadGroupAffinity(self, thread, affinity):
        assert thread == THIS_THREAD
        write(affinity, "<Q4H", *self.thread.affinity, 0, 0, 0)
        return 1

    def SetThreadGroupAffinity(self, thread, affinity, previous):
        mask, group, *reserved = read(affinity, "<Q4H")
        if thread != THIS_THREAD or previous or any(reserved) or not mask:
            return self._fail(INVALID_PARAMETER)
        self.thread.affinity = (mask, group)
        self.affinities_set.append((mask, group))
        return 1

    def GetCurrentProcessorNumberEx(self, number):
        mask, group = self.thread.affinity
        write(number, "<HBB", group, mask.bit_length() - 1, 0)
        return 0  # It returns nothing.

    def VirtualAlloc(self, address, size, kind, protection):
        assert (address, kind, protection) == (0, 0x1000 | 0x2000, 4)
        return self._allocate(size, self.thread.affinity[1] // 2)

    def VirtualAllocExNuma(self, process, address, size, kind, protection, node):
        assert (process, address, kind, protection) == (THIS_PROCESS, 0, 0x1000 | 0x2000, 4)
        return self._allocate(size, node if self.obeys_node else 0)

    def VirtualFree(self, address, size, kind):
        assert (size, kind) == (0, 0x8000)
        self.allocations.pop(address)[0].close()
        return 1

    def K32QueryWorkingSetEx(self, process, entries, size):
        assert process == THIS_PROCESS
        for entry in range(entries, entries + size, 16):
            write(entry + 8, "<Q", self._attributes_of(*read(entry, "<Q")))
        return 1

    def CM_Get_Device_ID_List_SizeW(self, length, bus, flags):
        assert (bus, flags) == ("PCI", 0x1 | 0x100)
        write(length, "<I", len(_device_list(self.devices)) // 2)
        return 0

    def CM_Get_Device_ID_ListW(self, bus, buffer, length, flags):
        data = _device_list(self.devices)
        assert (bus, flags, 2 * length) == ("PCI", 0x1 | 0x100, len(data))
        write(buffer, f"{len(data)}s", data)
        return 0

    def CM_Locate_DevNodeW(self, device, name, flags):
        write(device, "<I", int(name.rpartition("\\")[2]))
        return 0

    def CM_Get_DevNode_PropertyW(self, device, key, kind, value, size, flags):
        name = PROPERTY_NAMES[ctypes.string_at(key, 20)]
        if name not in self.devices[device]:
            return NO_SUCH_VALUE
        assert read(size, "<I") == (4,)
        write(value, "<i", self.devices[device][name])
        return 0


def _device_list(devices):
    names = "".join(f"PCI\\VEN_1002&DEV_740C\\{number}\0" for number in range(len(devices)))
    return f"{names}\0".encode("utf-16-le")
