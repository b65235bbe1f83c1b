"""Processors, their groups and their nodes. CPU n is bit n % 64 of group n // 64."""

import struct
from collections.abc import Iterator, Sequence
from ctypes import byref, c_uint32, c_uint64, create_string_buffer

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.host.windows.dlls import Dlls, checked, last_failure

GROUP_SIZE = 64
THIS_PROCESS, _THIS_THREAD = -1, -2

_LIST_RELATIONS = "GetLogicalProcessorInformationEx"
_RELATION_NUMA_NODE, _RELATION_NUMA_NODE_EX = 1, 6
_ERROR_INSUFFICIENT_BUFFER = 122
_RECORD_HEADER = struct.Struct("<II")  # SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX: relation, size
_NODE = struct.Struct("<I18xH")  # NUMA_NODE_RELATIONSHIP: number, count of the masks that follow
_GROUP_AFFINITY = struct.Struct("<QH6x")  # mask, group
_PROCESSOR_NUMBER = struct.Struct("<HBx")  # group, bit


def cpus_by_node(dlls: Dlls) -> dict[int, tuple[int, ...]]:
    """Each node's CPUs. The newer query is tried first: the older gives only the first group."""
    try:
        return _ask_for_nodes(dlls, _RELATION_NUMA_NODE_EX)
    except (CallFailed, Unsupported):
        return _ask_for_nodes(dlls, _RELATION_NUMA_NODE)


def _relations(dlls: Dlls, relation: int) -> bytes:
    records, size = create_string_buffer(0), c_uint32()
    # Twice as a rule, and again if a processor is added meanwhile.
    while not dlls.call(_LIST_RELATIONS, relation, records, byref(size)):
        if dlls.last_error() != _ERROR_INSUFFICIENT_BUFFER or size.value <= len(records):
            raise last_failure(dlls, _LIST_RELATIONS)
        records = create_string_buffer(size.value)
    return records.raw[: size.value]


def _ask_for_nodes(dlls: Dlls, relation: int) -> dict[int, tuple[int, ...]]:
    try:
        if nodes := _parse_nodes(_relations(dlls, relation)):
            return nodes
    except struct.error:
        raise Unsupported(f"{_LIST_RELATIONS} gave a record that is cut short") from None
    raise Unsupported(f"{_LIST_RELATIONS} lists no node")


def _parse_nodes(data: bytes) -> dict[int, tuple[int, ...]]:
    nodes: dict[int, tuple[int, ...]] = {}
    for record in _node_records(data):
        node, group_count = _NODE.unpack_from(record)
        for place in range(max(group_count, 1)):  # The older layout has a count of 0, and one mask.
            mask = _GROUP_AFFINITY.unpack_from(record, _NODE.size + place * _GROUP_AFFINITY.size)
            nodes[node] = tuple(sorted({*nodes.get(node, ()), *_cpus_in(*mask)}))
    return nodes


def _node_records(data: bytes) -> Iterator[bytes]:
    while data:
        relation, size = _RECORD_HEADER.unpack_from(data)
        if not _RECORD_HEADER.size <= size <= len(data):
            raise Unsupported(f"{_LIST_RELATIONS} gave a record of a wrong size")
        if relation in (_RELATION_NUMA_NODE, _RELATION_NUMA_NODE_EX):
            yield data[_RECORD_HEADER.size : size]
        data = data[size:]


def _cpus_in(mask: int, group: int) -> tuple[int, ...]:
    return tuple(group * GROUP_SIZE + bit for bit in range(GROUP_SIZE) if mask >> bit & 1)


def process_limit(dlls: Dlls) -> tuple[int, ...] | None:
    """The CPUs that `start /affinity` or a scheduler confined this process to, if one did."""
    ours, whole_group = c_uint64(), c_uint64()
    checked(dlls, "GetProcessAffinityMask", THIS_PROCESS, byref(ours), byref(whole_group))
    if ours.value in (0, whole_group.value):  # Zero: our threads are in several groups.
        return None
    return _cpus_in(ours.value, thread_affinity(dlls)[0] // GROUP_SIZE)


def thread_affinity(dlls: Dlls) -> tuple[int, ...]:
    """The thread's CPUs in its primary group. If never confined, it may run in others too."""
    affinity = create_string_buffer(_GROUP_AFFINITY.size)
    checked(dlls, "GetThreadGroupAffinity", _THIS_THREAD, affinity)
    return _cpus_in(*_GROUP_AFFINITY.unpack(affinity.raw))


def set_thread_affinity(dlls: Dlls, cpus_of_one_group: Sequence[int]) -> None:
    mask = sum(1 << cpu % GROUP_SIZE for cpu in cpus_of_one_group)
    affinity = create_string_buffer(_GROUP_AFFINITY.size)
    _GROUP_AFFINITY.pack_into(affinity, 0, mask, cpus_of_one_group[0] // GROUP_SIZE)
    checked(dlls, "SetThreadGroupAffinity", _THIS_THREAD, affinity, None)


def current_cpu(dlls: Dlls) -> int:
    number = create_string_buffer(_PROCESSOR_NUMBER.size)
    dlls.call("GetCurrentProcessorNumberEx", number)
    group, bit = _PROCESSOR_NUMBER.unpack(number.raw)
    return int(group * GROUP_SIZE + bit)
