"""Threads and pages on a Windows of 2 nodes, 256 CPUs and 4 groups."""

import sys

import pytest

from planrunner.core.errors import CheckFailed, Unsupported
from planrunner.host.anonymous import AnonymousMemory
from planrunner.host.protocol import UNKNOWN_NODE, Location, Mode, Policy
from planrunner.host.sim import SimHost
from planrunner.host.windows import WindowsHost
from planrunner.steps.placement import Placement
from tests.host.helpers import allocated, in_thread, status_of
from tests.windows.fake import PAGE, WHOLE_GROUP, FakeWindows, is_mapped_in, resident

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fake stands on Linux")

ON_NODE_1 = Policy(Mode.PREFERRED, (1,))


@pytest.fixture
def windows():
    return FakeWindows()


@pytest.fixture
def host(windows):
    return WindowsHost(windows)


@pytest.mark.parametrize(
    ("cpus", "affinity", "location"),
    [
        ((0,), (1, 0), Location(0, 0)),
        ((64, 127), (1 | 1 << 63, 1), Location(127, 0)),
        ((130,), (0b100, 2), Location(130, 1)),
        (tuple(range(192, 256)), (WHOLE_GROUP, 3), Location(255, 1)),
    ],
)
def test_a_thread_runs_in_the_group_of_its_cpus(host, windows, cpus, affinity, location):
    host.run_on([*cpus, 9000])
    assert windows.thread.affinity == affinity
    assert (host.allowed_cpus(), host.current()) == (cpus, location)


def test_allowed_cpus_are_read_back_from_the_system(host, windows):
    host.run_on([64, 65])
    windows.thread.affinity = (1, 1)
    assert host.allowed_cpus() == (64,)


def test_cpus_of_two_groups_skip_here_and_on_the_simulator(host):
    for each in (host, SimHost(host.machine)):
        with pytest.raises(Unsupported, match=r"63-64 span processor groups.*cpu_groups"):
            each.run_on([63, 64])
        assert status_of(each.run_on, [256]) == "EINVAL"


def test_a_new_thread_is_given_its_parents_cpus_only_if_those_were_chosen(host, windows):
    windows.affinities_set.clear()
    assert in_thread(host, host.allowed_cpus) == host.machine.cpus
    assert not windows.affinities_set
    host.run_on([200, 201])
    assert in_thread(host, in_thread, host, host.allowed_cpus) == (200, 201)
    assert windows.affinities_set == [(0b11 << 8, 3)] * 3


@pytest.mark.parametrize("mode", [Mode.BIND, Mode.PREFERRED])
@pytest.mark.parametrize("node", [0, 1])
def test_an_allocation_lands_on_its_node_once_written(host, windows, mode, node):
    with allocated(host, 3, Policy(mode, (node,))) as pages:
        assert host.range_policy(pages.address) == Policy(mode, (node,))
        assert pages.nodes() == [UNKNOWN_NODE] * 3
        assert pages.write(0, 2).nodes() == [node, UNKNOWN_NODE, node]
    assert not windows.allocations


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (Policy(Mode.BIND, (0, 1)), "on one node, not on nodes 0-1"),
        (Policy(Mode.INTERLEAVE, (0,)), "only bind and preferred"),
        (Policy(Mode.LOCAL), "only bind and preferred"),
    ],
)
def test_a_placement_that_windows_lacks_skips(host, policy, reason):
    with pytest.raises(Unsupported, match=reason):
        host.allocate(PAGE, policy)


def test_refusals_have_the_statuses_that_plans_expect_on_linux(host, windows):
    sizes = 0, 1 << 60, (1 << 64) + PAGE
    assert [status_of(host.allocate, size) for size in sizes] == ["EINVAL", "ENOMEM", "ENOMEM"]
    assert status_of(host.allocate, PAGE, Policy(Mode.BIND, (2,))) == "EINVAL"
    windows.failing["VirtualAllocExNuma"] = 1455  # ERROR_COMMITMENT_LIMIT
    assert status_of(host.allocate, PAGE, ON_NODE_1) == "ENOMEM"


def test_misplaced_and_absent_pinned_pages_fail_and_are_named_apart(host, windows):
    pinned = AnonymousMemory(5 * PAGE, PAGE)
    absent_with_stale_node_bits = resident(1) & ~1
    entries = [resident(1), resident(0), absent_with_stale_node_bits, resident(63), resident(1)]
    windows.attributes = {pinned.address + n * PAGE: entry for n, entry in enumerate(entries)}
    nodes = host.page_nodes(pinned.address, 5 * PAGE)
    assert nodes.tolist() == [1, 0, UNKNOWN_NODE, 63, 1]
    with pytest.raises(CheckFailed, match=r"2 of 5 pages on nodes 0,63 and 1 of 5 pages on no n"):
        Placement(nodes).expect_on((1,), 1.0)
    assert not is_mapped_in(pinned.address + 2 * PAGE), "looking must not bring it in"


def test_a_written_pageable_page_that_windows_trimmed_is_brought_back(host, windows):
    with allocated(host, 3, ON_NODE_1) as pages:
        host.note_write(pages.address + PAGE, 1)  # and it is not in memory
        assert pages.nodes() == [UNKNOWN_NODE, 1, UNKNOWN_NODE]
        windows.attributes[pages.address + PAGE] = 0
        assert pages.nodes() == [UNKNOWN_NODE] * 3


def test_a_range_longer_than_one_query_is_reported_page_for_page(host):
    written = [0, 16_383, 16_384, 19_999]
    with allocated(host, 20_000, ON_NODE_1) as pages:
        nodes = pages.write(*written).nodes()
        assert len(nodes) == 20_000
        assert [index for index, node in enumerate(nodes) if node == 1] == written
        assert len(host.page_nodes(pages.address + PAGE - 1, 2)) == 2
        assert len(host.page_nodes(pages.address, 0)) == 0
