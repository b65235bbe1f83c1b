"""Describing machines that Wine cannot show, from the bytes that Windows would give."""

import pytest

from planrunner.host import features
from planrunner.host.windows import WindowsHost
from tests.host.features_in_use import refusals
from tests.windows.fake import (
    NOT_IMPLEMENTED,
    SPANNING_NODES,
    WHOLE_GROUP,
    FakeWindows,
    GiB,
    node_record,
)

LACKING = {features.THREAD_POLICY, features.READ_POLICY, features.PAGE_MOVE, features.HUGE_PAGES}


def machine_of(**changes):
    return WindowsHost(FakeWindows(**changes)).machine


def cpus_by_node(machine):
    return {node.id: node.cpus for node in machine.nodes}


def ids(start, stop):
    return tuple(range(start, stop))


def test_nodes_that_span_groups_have_all_their_cpus_and_free_memory():
    machine = machine_of()
    assert cpus_by_node(machine) == {0: ids(0, 128), 1: ids(128, 256)}
    assert (machine.cpus, machine.cpu_group_size) == (ids(0, 256), 64)
    assert [node.free_bytes for node in machine.nodes] == [100 * GiB, 90 * GiB]
    assert [node.total_bytes for node in machine.nodes] == [None, None]
    assert machine.memory_nodes == (0, 1)


@pytest.mark.parametrize("newer_answer", [{}, {6: b""}], ids=["refused", "empty"])
def test_the_older_layout_gives_a_node_for_each_group(newer_answer):
    records = b"".join(node_record(n, (WHOLE_GROUP, n), group_count=0) for n in range(4))
    assert len(records) == 4 * 48
    machine = machine_of(relations={1: records} | newer_answer, free=dict.fromkeys(range(4), GiB))
    assert cpus_by_node(machine) == {n: ids(64 * n, 64 * n + 64) for n in range(4)}


def test_a_group_may_hold_several_nodes_and_need_not_be_full():
    records = node_record(1, (0xF0, 0), (0b101, 1)) + node_record(0, (0x0F, 0))
    assert cpus_by_node(machine_of(relations={6: records})) == {
        0: (0, 1, 2, 3),
        1: (4, 5, 6, 7, 64, 66),
    }


def test_nodes_without_memory_or_without_cpus_are_told_from_gaps_in_the_numbering():
    machine = machine_of(free={0: GiB, 1: 0, 3: 8 * GiB})
    assert [node.id for node in machine.nodes] == [0, 1, 3]
    assert (machine.cpu_nodes, machine.memory_nodes) == ((0, 1), (0, 3))


def test_an_only_node_has_all_the_memory():
    machine = machine_of(relations={6: node_record(0, (0xFF, 0))}, free={0: GiB})
    assert machine.nodes[0].total_bytes == 32 * GiB


def test_a_process_that_was_confined_keeps_to_its_cpus():
    windows = FakeWindows(process_mask=0b1100)
    windows.thread.affinity = (0b1100, 2)
    machine = WindowsHost(windows).machine
    assert (machine.cpus, machine.cpu_nodes) == ((130, 131), (1,))


def test_a_process_with_threads_in_several_groups_is_not_confined():
    assert machine_of(process_mask=0).cpus == ids(0, 256)


def test_discovery_leaves_the_calling_threads_affinity_alone():
    windows = FakeWindows()
    WindowsHost(windows)
    assert "affinity" not in vars(windows.thread)


def test_free_memory_is_unknown_where_its_call_is_not_implemented():
    machine = machine_of(failing={"GetNumaAvailableMemoryNodeEx": NOT_IMPLEMENTED})
    assert [node.free_bytes for node in machine.nodes] == [None, None]
    assert machine.memory_nodes == (0, 1)


@pytest.mark.parametrize("how", ["absent", "failing"])
@pytest.mark.parametrize(
    ("function", "blocked"),
    [
        ("GetNumaHighestNodeNumber", set()),
        ("GetProcessAffinityMask", set()),
        ("VirtualAllocExNuma", {features.RANGE_POLICY}),
        ("K32QueryWorkingSetEx", {features.PAGE_QUERY}),
        ("SetThreadGroupAffinity", {features.AFFINITY}),
        ("GetLogicalProcessorInformationEx", set(features.ALL) - LACKING),
    ],
)
def test_a_call_that_is_not_implemented_blocks_only_what_needs_it(how, function, blocked):
    host = WindowsHost(FakeWindows(**{how: {function: NOT_IMPLEMENTED}}))
    reasons = host.machine.blocked
    assert set(reasons).intersection(features.ALL) == LACKING | blocked
    assert all(f"does not implement {function}" in reasons[feature] for feature in blocked)


def test_each_feature_refuses_with_the_reason_that_the_machine_gives():
    host = WindowsHost(FakeWindows(relations={6: node_record(0, (0xFF, 0))}, free={0: GiB}))
    assert refusals(host) == {feature: host.machine.blocked[feature] for feature in LACKING}


@pytest.mark.parametrize("size", [0, 8, 20, 40, 200])
def test_a_record_of_a_wrong_size_leaves_the_nodes_unknown(size):
    torn = SPANNING_NODES[:4] + bytes([size]) + SPANNING_NODES[5:]
    machine = machine_of(relations={6: torn, 1: torn})
    assert "the nodes are unknown" in machine.blocked[features.PAGE_QUERY]


def test_pages_are_not_judged_where_six_bits_cannot_name_every_node():
    machine = machine_of(free={0: GiB, 1: GiB, 64: GiB})
    assert "only up to node 63" in machine.blocked[features.PAGE_QUERY]


def test_a_pci_device_is_found_by_its_whole_address():
    devices = [
        {"bus": 0xC1, "address": 0x0000_0001, "node": 0},
        {"bus": 0xC1, "address": 0x0002_0001, "node": 1},
        {"bus": 0x1C1, "address": 0x0002_0001, "node": 0},
        {"bus": 0x41, "address": 0},
        {"bus": 0x42, "address": 0, "node": -1},
    ]
    host = WindowsHost(FakeWindows(devices=devices))
    assert [host.pci_node(pci) for pci in ("0000:C1:02.1", "0001:c1:02.1")] == [1, 0]
    unknown = ("0000:41:00.0", "0000:42:00.0", "0000:43:00.0", "")
    assert {host.pci_node(pci) for pci in unknown} == {None}
    without = WindowsHost(FakeWindows(devices=devices, absent=["CM_Get_DevNode_PropertyW"]))
    assert without.pci_node("0000:c1:02.1") is None
