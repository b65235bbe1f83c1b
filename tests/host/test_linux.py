"""What is particular to the Linux host: start-up, discovery and older kernels."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from planrunner.core.errors import CallFailed
from planrunner.core.memory import view
from planrunner.host import features
from planrunner.host.linux import LinuxHost, discovery, placement, syscalls
from planrunner.host.protocol import UNKNOWN_NODE, Mode, Policy
from tests.host.helpers import allocated, in_thread

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def python(script):
    return subprocess.run(
        [sys.executable, "-c", script], check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()


def test_start_up_leaves_no_thread_descriptor_or_mapping():
    script = """
from planrunner.host.linux import LinuxHost
host = LinuxHost()
def held():
    usage = host.usage()
    return usage.threads, usage.open_files, open("/proc/self/statm").read().split()[0]
for _ in range(3):
    before = held()
    LinuxHost()
print(before == held(), *before[:2])
"""
    assert python(script) == "True 1 3"


def test_finding_pages_never_imports_numpy():
    script = """
import sys
from planrunner.host.linux import LinuxHost
host = LinuxHost()
host.page_nodes(host.allocate(1 << 26), 1 << 26)
print("numpy" in sys.modules)
"""
    assert python(script) == "False"


def test_an_inherited_policy_is_cleared_and_inherited_cpus_are_a_limit():
    outer = LinuxHost()
    if {features.THREAD_POLICY, features.AFFINITY} & set(outer.machine.blocked):
        pytest.skip("policies are blocked here")

    def start_confined():
        outer.set_policy(Policy(Mode.BIND, outer.machine.memory_nodes))
        outer.run_on(outer.machine.cpus[-1:])
        inner = LinuxHost()
        inner.run_on(outer.machine.cpus)
        return inner.get_policy(), inner.machine.cpus, inner.allowed_cpus()

    last_cpu = outer.machine.cpus[-1:]
    assert in_thread(outer, start_confined) == (Policy(), last_cpu, last_cpu)


def test_a_kernel_without_numa_is_one_node(monkeypatch, tmp_path):
    monkeypatch.setattr(discovery, "NODES", tmp_path / "absent")
    machine = discovery.describe_machine()
    (node,) = machine.nodes
    assert (node.id, machine.memory_nodes, machine.cpu_nodes) == (0, (0,), (0,))
    assert node.total_bytes == os.sysconf("SC_PHYS_PAGES") * machine.page_size


def test_a_node_whose_files_are_hidden_has_unknown_sizes(monkeypatch, tmp_path):
    (tmp_path / "online").write_text("0\n")
    monkeypatch.setattr(discovery, "NODES", tmp_path)
    machine = discovery.describe_machine()
    assert (machine.nodes[0].total_bytes, machine.memory_nodes) == (None, (0,))


def test_huge_pages_that_are_switched_off_are_blocked(monkeypatch, tmp_path):
    (tmp_path / "enabled").write_text("always madvise [never]\n")
    (tmp_path / "hpage_pmd_size").write_text("2097152\n")
    monkeypatch.setattr(discovery, "HUGE_PAGES", tmp_path)
    assert "write madvise to" in LinuxHost().machine.blocked[features.HUGE_PAGES]


def test_the_lock_limit_is_the_soft_one():
    script = """
import resource
from planrunner.host.linux import LinuxHost
resource.setrlimit(resource.RLIMIT_MEMLOCK, (8192, 16384))
print(LinuxHost().machine.memlock_bytes)
"""
    assert python(script) == "8192"


def test_populate_works_on_a_kernel_without_madv_populate(monkeypatch):
    def older_madvise(*arguments):
        raise CallFailed("madvise", "EINVAL")

    host = LinuxHost()
    with allocated(host, 4) as pages:
        before = pages.write(1).read()
        monkeypatch.setattr(syscalls, "madvise", older_madvise)
        host.populate(pages.address + 9, 2 * pages.page)
        assert [node != UNKNOWN_NODE for node in pages.nodes()] == [1, 1, 1, 0]
        assert pages.read() == before


def test_a_resident_page_that_move_pages_overlooks_is_looked_for_again(monkeypatch):
    host, real_query, queries = LinuxHost(), placement._query, []

    def query_that_overlooks_at_first(pages):
        nodes = real_query(pages)
        if not queries:
            nodes[0] = -2
        queries.append(pages)
        return nodes

    monkeypatch.setattr(placement, "_query", query_that_overlooks_at_first)
    with allocated(host, 2) as pages:
        assert [node != UNKNOWN_NODE for node in pages.write(0).nodes()] == [1, 0]


@pytest.mark.parametrize("page_size", [4096, 65536])
@pytest.mark.parametrize("start", [1 << 24, (1 << 32) - (5 << 16), (0x7FFF << 32) - (3 << 23)])
def test_batches_hold_exactly_the_addresses_asked_for(start, page_size):
    pages = range(start, start + (40 << 20), page_size)
    batches = (view(at, 8 * count).cast("Q").tolist() for count, at in placement._batches(pages))
    assert [address for batch in batches for address in batch] == list(pages)


def test_a_released_huge_allocation_leaves_none_of_its_padding():
    host = LinuxHost()
    if features.HUGE_PAGES in host.machine.blocked:
        pytest.skip(host.machine.blocked[features.HUGE_PAGES])

    def mapped_pages():
        return int(Path("/proc/self/statm").read_text().split()[0])

    before = mapped_pages()
    for _ in range(200):
        host.release(host.allocate(2_345_678, huge_pages=True), 2_345_678)
    assert mapped_pages() - before < 2000


def test_memory_below_the_watermarks_is_not_free():
    zone = (
        "Node {}, zone {}\n  pages free 9\n        low 1\n        high {}\n  cpu: 0\n   high: 99\n"
    )
    zoneinfo = "".join(
        zone.format(*z) for z in [(0, "DMA", 2), (0, "Normal", 3), (64, "Normal", 7)]
    )
    assert discovery.reserved_bytes(zoneinfo) == {
        0: 5 * syscalls.PAGE_SIZE,
        64: 7 * syscalls.PAGE_SIZE,
    }
