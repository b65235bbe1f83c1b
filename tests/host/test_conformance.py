"""What every host must do. Runs on this machine, on each simulated one, and in the guest."""

import os
import threading
from collections import Counter
from pathlib import Path

import pytest

from planrunner.core.errors import Unsupported
from planrunner.core.units import MiB
from planrunner.host.native import open_host
from planrunner.host.protocol import UNKNOWN_NODE, Mode, Policy
from planrunner.host.sim import SimHost
from planrunner.host.topologies import named_topology, topology_names
from tests.host.helpers import allocated, in_thread, status_of

ABSENT_NODE = 1000


@pytest.fixture(params=["native", *topology_names()])
def host(request):
    return open_host() if request.param == "native" else SimHost(named_topology(request.param))


def conformance(check):
    """Policies and CPUs stay in a thread of the test's own. A blocked feature skips it."""

    def test(host):
        try:
            in_thread(host, check, host)
        except Unsupported as reason:
            pytest.skip(str(reason))

    return test


def some(nodes):
    return sorted({*nodes[:3], *nodes[-3:]})


@conformance
def test_a_thread_starts_with_the_default_policy_and_every_cpu(host):
    assert host.get_policy() == Policy()
    assert host.allowed_cpus() == host.machine.cpus


@conformance
def test_a_policy_of_one_node_reads_back_and_places_every_page(host):
    for mode in (Mode.BIND, Mode.PREFERRED, Mode.INTERLEAVE, Mode.PREFERRED_MANY):
        for node in some(host.machine.memory_nodes):
            host.set_policy(Policy(mode, (node,)))
            assert host.get_policy() == Policy(mode, (node,))
            with allocated(host, 5) as pages:
                assert pages.fill().nodes() == [node] * 5


@conformance
def test_default_and_local_follow_the_cpu_or_its_nearest_memory(host):
    for mode in (Mode.DEFAULT, Mode.LOCAL):
        host.set_policy(Policy(mode))
        assert host.get_policy() == Policy(mode)
        for node in host.machine.cpu_nodes:
            host.run_on(host.machine.usable_cpus(node))
            assert host.current().node == node
            assert host.current().cpu in host.machine.usable_cpus(node)
            with allocated(host, 4) as pages:
                assert set(pages.fill().nodes()) <= set(host.machine.nearest_memory(node))


@conformance
def test_interleave_spreads_evenly(host):
    nodes = host.machine.memory_nodes
    host.set_policy(Policy(Mode.INTERLEAVE, nodes))
    with allocated(host, 3 * len(nodes)) as pages:
        assert Counter(pages.fill().nodes()) == dict.fromkeys(nodes, 3)


@conformance
def test_unusable_nodes_are_dropped_and_preferred_keeps_the_lowest(host):
    usable = host.machine.memory_nodes
    every = (*(node.id for node in host.machine.nodes), ABSENT_NODE)
    host.set_policy(Policy(Mode.BIND, every))
    assert host.get_policy().nodes == usable
    host.set_policy(Policy(Mode.PREFERRED, every))
    assert host.get_policy().nodes == usable[:1]


@conformance
def test_a_policy_with_no_usable_node_is_einval_and_changes_nothing(host):
    for mode in (Mode.BIND, Mode.PREFERRED, Mode.INTERLEAVE):
        for node in (ABSENT_NODE, 1023, 1024, 1 << 70, -1):
            assert status_of(host.set_policy, Policy(mode, (node,))) == "EINVAL"
            assert status_of(host.allocate, 1, Policy(mode, (node,))) == "EINVAL"
    assert host.get_policy() == Policy()


@conformance
def test_unusable_cpus_are_dropped(host):
    cpu = host.machine.cpus[-1]
    host.run_on([cpu, 9000, -1])
    assert host.allowed_cpus() == (cpu,)
    assert host.current().cpu == cpu
    assert status_of(host.run_on, [9000]) == status_of(host.run_on, []) == "EINVAL"


@conformance
def test_a_child_thread_inherits_and_changes_only_its_own(host):
    policy, cpus = Policy(Mode.BIND, host.machine.memory_nodes[-1:]), host.machine.cpus[-1:]
    host.set_policy(policy)
    host.run_on(cpus)

    def child():
        inherited = host.get_policy(), host.allowed_cpus()
        host.set_policy(Policy())
        host.run_on(host.machine.cpus)
        return inherited

    assert in_thread(host, child) == (policy, cpus)
    assert (host.get_policy(), host.allowed_cpus()) == (policy, cpus)


@conformance
def test_a_range_policy_outranks_the_writers_and_spares_its_neighbours(host):
    first, last = host.machine.memory_nodes[0], host.machine.memory_nodes[-1]
    bound = Policy(Mode.BIND, (last,))
    host.set_policy(Policy(Mode.BIND, (first,)))
    with allocated(host, 2) as a, allocated(host, 2, bound) as b, allocated(host, 2) as c:
        assert [each.fill().nodes() for each in (a, b, c)] == [[first] * 2, [last] * 2, [first] * 2]
        assert [host.range_policy(each.address) for each in (a, b, c)] == [
            Policy(),
            bound,
            Policy(),
        ]


@conformance
def test_pages_that_were_only_read_or_asked_about_are_unknown(host):
    with allocated(host, 5) as pages:
        assert pages.nodes() == [UNKNOWN_NODE] * 5
        assert pages.read() == bytes(pages.size)
        assert [node != UNKNOWN_NODE for node in pages.write(1, 4).nodes()] == [0, 1, 0, 0, 1]


@conformance
def test_a_huge_page_that_was_only_read_is_unknown(host):
    with allocated(host, 4 * MiB // host.machine.page_size, huge_pages=True) as pages:
        assert pages.address % (2 * MiB) == 0
        pages.read()
        assert set(pages.nodes()) == {UNKNOWN_NODE}


@conformance
def test_a_range_counts_every_page_that_it_touches(host):
    with allocated(host, 3) as pages:
        ranges = (0, 0), (5, 0), (0, 1), (0, pages.page), (pages.page - 1, 2), (1, 2 * pages.page)
        found = [host.page_nodes(pages.address + offset, size) for offset, size in ranges]
        assert [len(nodes) for nodes in found] == [0, 0, 1, 1, 2, 3]
        assert {nodes.typecode for nodes in found} == {"i"}


@conformance
def test_a_large_range_is_reported_page_for_page(host):
    written = [0, 255, 4095, 4096, 8191, 9999]
    with allocated(host, 10_000) as pages:
        nodes = pages.write(*written).nodes()
        assert [index for index, node in enumerate(nodes) if node != UNKNOWN_NODE] == written


@conformance
def test_populate_makes_pages_resident_and_keeps_their_contents(host):
    with allocated(host, 4) as pages:
        before = pages.write(1).read()
        host.populate(pages.address + 1, 2 * pages.page)
        assert [node != UNKNOWN_NODE for node in pages.nodes()] == [1, 1, 1, 0]
        assert pages.read() == before


@conformance
def test_an_unaligned_slice_moves_alone_and_the_data_survives(host):
    for source in some(host.machine.memory_nodes):
        for target in some(host.machine.memory_nodes):
            with allocated(host, 4, Policy(Mode.BIND, (source,))) as pages:
                data = pages.fill(bytes(range(256))).read()
                host.move(pages.address + pages.page + 7, pages.page, target)
                assert pages.nodes() == [source, target, target, source]
                assert pages.read() == data


@conformance
def test_pages_written_after_a_move_follow_the_earlier_policy(host):
    first, last = host.machine.memory_nodes[0], host.machine.memory_nodes[-1]
    bound = Policy(Mode.BIND, (first,))
    host.set_policy(bound)
    for policy in (bound, Policy()):
        with allocated(host, 3, policy) as pages:
            pages.write(0, 2).move(last)
            assert pages.nodes() == [last, UNKNOWN_NODE, last]
            assert pages.fill().nodes() == [last, first, last]
            assert host.range_policy(pages.address) == policy


@conformance
def test_a_move_to_a_node_without_memory_is_enodev(host):
    empty = [node.id for node in host.machine.nodes if node.total_bytes == 0]
    with allocated(host, 1) as pages:
        assert {status_of(pages.fill().move, node) for node in [ABSENT_NODE, *empty]} == {"ENODEV"}


@conformance
def test_impossible_sizes_are_refused(host):
    sizes = 0, -1, 1 << 60, (1 << 64) + 4096
    assert [status_of(host.allocate, size) for size in sizes] == ["EINVAL"] * 2 + ["ENOMEM"] * 2


@conformance
def test_a_second_release_is_refused(host):
    address = host.allocate(1)
    host.release(address, 1)
    assert status_of(host.release, address, 1) == "EINVAL"


@conformance
def test_an_unknown_pci_device_has_no_node(host):
    assert {host.pci_node(pci) for pci in ("ffff:ff:1f.7", "", "../..", "0\0")} == {None}


@conformance
def test_usage_follows_this_process(host):
    before = host.usage()
    assert before.threads >= threading.active_count()
    with Path(os.devnull).open(), allocated(host, 16 * MiB // host.machine.page_size) as pages:
        pages.fill()
        during = host.usage()
    assert during.open_files == before.open_files + 1
    assert during.rss_bytes > host.usage().rss_bytes + 8 * MiB
