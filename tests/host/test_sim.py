"""What is particular to the simulated host. `test_guest` holds it against a real kernel."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.memory import view
from planrunner.core.units import GiB, MiB
from planrunner.host import features
from planrunner.host.protocol import UNKNOWN_NODE, Mode, Policy
from planrunner.host.sim import SimHost
from planrunner.host.topologies import named_topology
from tests.host.features_in_use import refusals
from tests.host.helpers import allocated, status_of

FOUR = named_topology("cxl-2socket")


def host_with_free_pages(*counts):
    nodes = [
        replace(node, free_bytes=count * FOUR.page_size)
        for node, count in zip(FOUR.nodes, counts, strict=True)
    ]
    return SimHost(replace(FOUR, nodes=tuple(nodes)))


def test_a_hundred_populated_gibibytes_cost_no_real_memory():
    host = SimHost(FOUR)
    before = host.usage().rss_bytes
    address = host.allocate(100 * GiB, Policy(Mode.INTERLEAVE, (0, 1, 2, 3)))
    host.populate(address, 100 * GiB)
    view(address + 100 * GiB - 1, 1)[0] = 7
    assert sorted(host.page_nodes(address + 99 * GiB, 4 * FOUR.page_size)) == [0, 1, 2, 3]
    assert host.usage().rss_bytes < before + 16 * MiB
    host.release(address, 100 * GiB)


def test_preferred_spills_to_the_nearest_node_and_a_release_makes_room():
    host = host_with_free_pages(2, 9, 3, 9)
    for _ in range(2):
        with allocated(host, 6, Policy(Mode.PREFERRED, (0,))) as pages:
            assert pages.fill().nodes() == [0, 0, 2, 2, 2, 1]


def test_interleave_passes_a_full_nodes_turn_to_its_neighbour():
    host = host_with_free_pages(3, 50, 50, 50)
    with allocated(host, 20, Policy(Mode.INTERLEAVE, (0, 1))) as pages:
        assert Counter(pages.fill().nodes()) == {0: 3, 2: 7, 1: 10}


def test_bind_never_spills_outside_its_nodes():
    host = host_with_free_pages(9, 1, 9, 2)
    with allocated(host, 4, Policy(Mode.BIND, (1, 3))) as pages:
        with pytest.raises(CallFailed, match="ENOMEM: no memory is left on nodes 1,3"):
            pages.fill()
        assert pages.nodes() == [1, 3, 3, UNKNOWN_NODE]


def test_a_move_needs_room_on_its_target():
    host = host_with_free_pages(9, 2, 9, 9)
    with allocated(host, 3) as pages:
        assert status_of(pages.fill().move, 1) == "ENOMEM"


def test_memory_from_elsewhere_is_on_no_node():
    host = SimHost(FOUR)
    host.note_write(4096, 1)
    assert host.page_nodes(4096, 1).tolist() == [UNKNOWN_NODE]


def test_allocations_align_to_the_simulated_page_size():
    with allocated(SimHost(named_topology("gh200")), 3) as pages:
        assert (pages.page, pages.address % 65536) == (65536, 0)


def test_a_gpus_node_is_found_by_its_address():
    assert SimHost(named_topology("mi250x-nps4")).pci_node("0000:C9:00.0") == 1


@pytest.mark.parametrize("feature", features.ALL)
def test_a_blocked_feature_refuses_with_its_reason(feature):
    assert refusals(SimHost(replace(FOUR, blocked={feature: "no"}))) == {feature: "no"}


def test_a_blocked_mode_refuses_for_threads_and_ranges():
    host = SimHost(replace(FOUR, blocked={features.mode_feature(Mode.PREFERRED_MANY): "too old"}))
    for use in (host.set_policy, lambda policy: host.allocate(1, policy)):
        with pytest.raises(Unsupported, match="too old"):
            use(Policy(Mode.PREFERRED_MANY, (0,)))


@pytest.mark.parametrize("seed", range(10))
def test_scattered_writes_and_moves_match_a_page_by_page_model(seed):
    rng, host = random.Random(seed), host_with_free_pages(64, 64, 64, 64)
    with allocated(host, 64) as pages:
        model, first_page = [UNKNOWN_NODE] * 64, pages.address // pages.page
        for _ in range(60):
            start = rng.randrange(64)
            span = range(start, min(start + rng.randint(1, 9), 64))
            nodes = tuple(sorted(rng.sample(range(4), rng.randint(1, 3))))
            address, size = pages.address + start * pages.page, len(span) * pages.page
            if rng.random() < 0.5:
                host.set_policy(Policy(Mode.INTERLEAVE, nodes))
                host.note_write(address, size)
                new = {i: nodes[(first_page + i) % len(nodes)] for i in span if model[i] < 0}
            else:
                host.move(address, size, nodes[0])
                new = {i: nodes[0] for i in span if model[i] >= 0}
            model = [new.get(index, node) for index, node in enumerate(model)]
            assert pages.nodes() == model
    with allocated(host, 256, Policy(Mode.BIND, (0, 1, 2, 3))) as everything:
        assert Counter(everything.fill().nodes()) == dict.fromkeys(range(4), 64)
