"""Each fault, beside the healthy runtime doing the same thing."""

import signal
import subprocess
import sys
from dataclasses import replace
from itertools import product

import pytest

from planrunner.core.errors import CommandError
from planrunner.core.units import GiB, KiB, MiB
from planrunner.gpu.sim.faults import FAULTS, why_inert
from planrunner.gpu.sim.faulty_calls import faulty_calls
from planrunner.host import features
from planrunner.host.protocol import Mode, Policy
from planrunner.host.topologies import named_topology
from tests.support.needs import ROOT
from tests.support.simgpu import MAPPED, NUMA_USER, ROCM_7, Rig, gives, in_threads

GPU_NODES = (3, 3, 1, 1, 0, 0, 2, 2)


def python(script):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)


def test_every_listed_fault_has_a_defect_and_they_all_combine():
    assert len(set(map(faulty_calls, FAULTS))) == len(FAULTS)
    assert Rig(*FAULTS).gpu.get_device_count() == 7


def test_an_unknown_fault_is_refused():
    with pytest.raises(CommandError, match="did you mean 'gpu-missing'"):
        Rig("gpu-mising")


def test_listing_the_faults_imports_nothing_else():
    loaded = python("import sys, planrunner.gpu.sim.faults; print(*sys.modules)").stdout.split()
    ours = {name.removeprefix("planrunner") for name in loaded if name.startswith("planrunner")}
    assert ours - {".core", ".core.version"} == {"", ".gpu", ".gpu.sim", ".gpu.sim.faults"}


@pytest.mark.parametrize(
    ("fault", "is_hit"),
    [
        ("numa-user-ignored", lambda flags, node, gpu: node != GPU_NODES[gpu]),
        ("last-page-misplaced", lambda flags, node, gpu: True),
        ("wrong-when-mapped", lambda flags, node, gpu: flags & MAPPED),
        ("wrong-on-highest-node", lambda flags, node, gpu: node == 3),
        ("wrong-on-last-gpu", lambda flags, node, gpu: gpu == 7),
        ("nearest-node-zero", lambda flags, node, gpu: not flags & NUMA_USER and node != 0),
    ],
)
def test_a_placement_fault_hits_exactly_its_cases(fault, is_hit):
    rig = Rig(fault)
    all_flags = (0, MAPPED, NUMA_USER, MAPPED | NUMA_USER)
    for flags, bound, gpu in product(all_flags, range(4), range(8)):
        node = bound if flags & NUMA_USER else GPU_NODES[gpu]
        found = rig.pinned_nodes(flags, Policy(Mode.BIND, (bound,)), gpu)
        assert (found != [node] * 4) == bool(is_hit(flags, node, gpu))


def test_only_the_last_page_is_misplaced():
    assert Rig("last-page-misplaced").pinned_nodes() == [3, 3, 3, 0]


def nodes_of_threads(rig):
    def allocate(index, barrier):
        rig.host.set_policy(Policy(Mode.BIND, (index,)))
        barrier.wait()
        return rig.pinned_nodes(NUMA_USER)[0]

    return set(in_threads(4, allocate))


def test_a_policy_crosses_to_sibling_threads_but_not_to_later_ones():
    rig = Rig("policy-crosses-threads")
    assert [len(nodes_of_threads(rig)) for _ in range(20)] == [1] * 20
    for node in range(4):
        policy = Policy(Mode.BIND, (node,))
        assert in_threads(1, lambda *_, p=policy: rig.pinned_nodes(NUMA_USER, p)) == [[node] * 4]
    assert nodes_of_threads(Rig()) == {0, 1, 2, 3}


def node_after_registering(rig):
    address = rig.host.allocate(4096, Policy(Mode.BIND, (1,)))
    rig.gpu.host_register(address, 4096, 0)
    return rig.nodes(address, 4096)


def pool_history(rig):
    """Reserved MiB after a trim with the free pending, a synchronise and a trim; the high mark."""
    gpu, pool = rig.gpu, rig.pool()
    block = gpu.malloc_from_pool_async(64 * MiB - KiB, pool, 0)
    gpu.mem_pool_set_attribute(pool, "release_threshold", GiB)
    gpu.free_async(block, 0)
    history = []
    for step in ("trim", "synchronise", "trim"):
        gpu.mem_pool_trim_to(pool, 0) if step == "trim" else gpu.stream_synchronize(0)
        history.append(round(rig.reserved(pool) / MiB))
    assert gpu.mem_pool_get_attribute(pool, "release_threshold") == GiB
    return [*history, round(gpu.mem_pool_get_attribute(pool, "used_mem_high") / MiB)]


def results_by_passing(rig):
    data = rig.floats([0, 0])
    rig.launch("fill", data, 1.0, 1)
    rig.launch("fill", data + 4, 1.0, 1, pass_as="extra")
    rig.gpu.device_synchronize()
    return rig.peek(data, 2)


def wrong_elements_by_thread(rig):
    def work(index, barrier):
        module, data = rig.load(), rig.floats([0] * 8)
        barrier.wait()
        rig.launch("fill", data, 3.0, 8, module=module)
        rig.gpu.device_synchronize()
        return sum(value != 3 for value in rig.peek(data, 8))

    return [sorted(in_threads(count, work)) for count in (3, 1)]


def device_in_use(rig):
    rig.gpu.set_device(3)
    return rig.gpu.get_device(), rig.gpu.pointer_get_attributes(rig.gpu.malloc(1)).device


def descriptors_gained(rig):
    before = rig.host.usage().open_files
    for _ in range(5):
        rig.gpu.module_unload(rig.load())
    return rig.host.usage().open_files - before


def gpu_count(rig):
    return rig.gpu.get_device_count(), len(rig.gpu.describe().gpus)


def last_two_links(rig):
    gpu, size, rates = rig.gpu, 16 * MiB, []
    for device in (6, 7):
        gpu.set_device(device)
        rates.append(round(rig.gb_per_s(gpu.malloc(size), gpu.host_malloc(size, 0), size)))
    return rates


@pytest.mark.parametrize(
    ("fault", "observe", "healthy", "faulty"),
    [
        ("register-moves-pages", node_after_registering, [1], [3]),
        ("trim-does-nothing", pool_history, [64, 64, 0, 64], [64, 64, 64, 64]),
        ("trim-frees-pending", pool_history, [64, 64, 0, 64], [0, 0, 0, 64]),
        ("threshold-ignored", pool_history, [64, 64, 0, 64], [64, 0, 0, 64]),
        ("high-water-wrong", pool_history, [64, 64, 0, 64], [64, 64, 0, 0]),
        ("launch-does-nothing", results_by_passing, [1, 1], [0, 0]),
        ("extra-args-ignored", results_by_passing, [1, 1], [1, 0]),
        ("concurrent-loads-corrupt", wrong_elements_by_thread, [[0, 0, 0], [0]], [[0, 1, 1], [0]]),
        ("all-threads-on-gpu-0", device_in_use, (3, 3), (0, 0)),
        ("descriptors-leak", descriptors_gained, 0, 5),
        ("gpu-missing", gpu_count, (8, 8), (7, 7)),
        ("link-half-speed", last_two_links, [25, 25], [25, 12]),
    ],
)
@pytest.mark.parametrize("release", [{}, ROCM_7], ids=["ROCm 6", "ROCm 7"])
def test_a_fault_changes_what_a_plan_would_see(release, fault, observe, healthy, faulty):
    assert observe(Rig(**release)) == healthy
    assert observe(Rig(fault, **release)) == faulty


def test_a_null_pool_is_accepted():
    Rig("null-pool-accepted").gpu.mem_pool_trim_to(0, 0)
    with gives("hipErrorInvalidValue"):
        Rig().gpu.mem_pool_trim_to(0, 0)


def test_the_runners_own_kernels_still_work_when_launches_do_nothing():
    rig = Rig("launch-does-nothing")
    data = rig.floats([1, 0])
    rig.launch("copy_bytes", data, data + 4, 4)
    rig.gpu.device_synchronize()
    assert rig.peek(data, 2) == [1, 1]
    rig.hold(0)
    with gives("hipErrorNotReady"):
        rig.gpu.stream_query(0)


FATAL_CALL = """
import sys, threading
from tests.support.simgpu import *
if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
rig = Rig({fault!r})
rig.pinned_nodes(MAPPED | NUMA_USER, device=6)
rig.pinned_nodes(NUMA_USER, device=7)
print("spared", flush=True)
caller = threading.Thread(target=rig.pinned_nodes, args=(MAPPED | NUMA_USER, None, 7), daemon=True)
caller.start()
caller.join(0.5)
print("hung" if caller.is_alive() else "returned")
"""


def test_one_call_really_segfaults():
    child = python(FATAL_CALL.format(fault="call-segfaults"))
    assert child.stdout.split() == ["spared"]
    assert child.returncode == (0xC000_0005 if sys.platform == "win32" else -signal.SIGSEGV)


def test_one_call_really_hangs():
    assert python(FATAL_CALL.format(fault="call-hangs")).stdout.split() == ["spared", "hung"]


def inert_faults(**changes):
    machine = replace(named_topology("mi250x-nps4"), **changes)
    return [fault for fault in FAULTS if why_inert(fault, machine)]


def test_a_fault_is_called_inert_only_where_it_cannot_show():
    gpus = named_topology("mi250x-nps4").gpus
    assert inert_faults() == []
    assert inert_faults(memory_nodes=(0,)) == list(FAULTS)[:8]
    of_one_gpu = ["nearest-node-zero", "peer-link-corrupt", "all-threads-on-gpu-0"]
    assert inert_faults(gpus=gpus[4:5]) == of_one_gpu
    assert inert_faults(blocked={features.PAGE_MOVE: "blocked"}) == [
        "last-page-misplaced",
        "register-moves-pages",
    ]
    assert "--topology" in why_inert("nearest-node-zero", named_topology("gh200"))
    assert "node 3" in why_inert("wrong-on-highest-node", named_topology("cxl-2socket"))
