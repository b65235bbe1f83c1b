"""The node of a PCI device, from the Plug and Play manager, whose functions give 0 for success."""

import re
import struct
from collections.abc import Iterator
from ctypes import byref, c_int32, c_uint32, create_string_buffer
from uuid import UUID

from planrunner.core.errors import Unsupported
from planrunner.host.windows.dlls import Dlls

_PCI_ADDRESS = re.compile(r"([0-9a-f]{4,8}):([0-9a-f]{2}):([0-9a-f]{2})\.([0-7])", re.IGNORECASE)
_PRESENT_ON_BUS = 0x101  # CM_GETIDLIST_FILTER_PRESENT | CM_GETIDLIST_FILTER_ENUMERATOR


def _property_key(category: str, number: int) -> bytes:
    return UUID(category).bytes_le + struct.pack("<I", number)


_BUS_NUMBER = _property_key("a45c254e-df1c-4efd-8020-67d146a850e0", 23)
_ADDRESS = _property_key("a45c254e-df1c-4efd-8020-67d146a850e0", 30)
_NUMA_NODE = _property_key("540b947e-8b40-45bc-a8a2-6a0b894cbda2", 3)


def pci_node(dlls: Dlls, pci: str) -> int | None:
    match = _PCI_ADDRESS.fullmatch(pci)
    if not match:
        return None
    segment, bus, slot, function = (int(part, 16) for part in match.groups())
    try:
        nodes = {
            _property(dlls, device, _NUMA_NODE)
            for device in _pci_devices(dlls)
            if _property(dlls, device, _BUS_NUMBER) == segment << 8 | bus
            and _property(dlls, device, _ADDRESS) == slot << 16 | function
        }
    except Unsupported:
        return None
    return nodes.pop() if len(nodes) == 1 else None


def _pci_devices(dlls: Dlls) -> Iterator[int]:
    characters, device = c_uint32(), c_uint32()
    if dlls.call("CM_Get_Device_ID_List_SizeW", byref(characters), "PCI", _PRESENT_ON_BUS):
        return
    names = create_string_buffer(2 * characters.value)
    if dlls.call("CM_Get_Device_ID_ListW", "PCI", names, characters.value, _PRESENT_ON_BUS):
        return
    for name in filter(None, names.raw.decode("utf-16-le", "replace").split("\0")):
        if not dlls.call("CM_Locate_DevNodeW", byref(device), name, 0):
            yield device.value


def _property(dlls: Dlls, device: int, key: bytes) -> int | None:
    """A device's numeric property. None if absent, as the node is if the firmware gives none."""
    kind, value, size = c_uint32(), c_int32(-1), c_uint32(4)
    failed = dlls.call(
        "CM_Get_DevNode_PropertyW", device, key, byref(kind), byref(value), byref(size), 0
    )
    return None if failed or value.value < 0 else value.value
