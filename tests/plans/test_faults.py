"""Each of the simulator's faults makes a shipped plan fail, with a message that points at it."""

import re

import pytest

from planrunner.gpu.sim.faults import FAULTS
from tests.support import cli

NUMA = ["numa.yaml", "--set", "size=64KiB"]
ON_EVERY_GPU = [*NUMA, "--set", "threads=[1]", "-k", "pinned-follows"]
PINNED = [*ON_EVERY_GPU, "--where", "gpu in [0, 7]"]
POOLS = ["mempool.yaml", "-k", "null-pool", "-k", "pending-free[gpu=0]"]
MODULES = ["module-load.yaml", "--set", "threads_per_gpu=[2]", "-k", "concurrent"]
MAPPED = [*PINNED, "--where", "policy == 'bind' and node == 0 and has_flag(flags, 'mapped')"]
ACCEPTANCE = ["acceptance.yaml", "--params", cli.PLANS / "params" / "mi250x.yaml"]
MEMORY = ["memory-test.yaml", "--where", "gpu >= 6"]
PATTERNS = [*MEMORY, "--tag", "patterns"]
MISPLACED = r"16 of 16 pages on node \d, wanted node \d; first at page 0"
NOT_COPIED = r"where the launch did nothing: 64 of 64 elements wrong.*: -1\.0, wanted"

SYMPTOMS = {
    "numa-user-ignored": (PINNED, MISPLACED),
    "last-page-misplaced": (PINNED, r"1 of 16 pages on node \d, wanted node \d; first at page 15"),
    "wrong-when-mapped": (PINNED, MISPLACED),
    "wrong-on-highest-node": (ON_EVERY_GPU, r"on node [012], wanted node 3"),
    "wrong-on-last-gpu": (PINNED, MISPLACED),
    "nearest-node-zero": (ON_EVERY_GPU, r"on node 0, wanted node [123]"),
    "policy-crosses-threads": (
        [*NUMA, "-k", "per-thread[gpu=0]"],
        f"this thread's own policy: {MISPLACED}",
    ),
    "register-moves-pages": (
        [*NUMA, "-k", "registered", "--where", "gpu == 0"],
        "registering moved",
    ),
    "trim-does-nothing": (POOLS, "the trim gave too little back"),
    "trim-frees-pending": (POOLS, "the trim released a block whose free was pending"),
    "threshold-ignored": (POOLS, "synchronising released memory below the release threshold"),
    "high-water-wrong": (POOLS, "the high-water mark is wrong"),
    "null-pool-accepted": (POOLS, "the null pool: the call succeeded, wanted hipErrorInvalidValue"),
    "stuck-bit": (
        PATTERNS,
        r"GPU 7: stuck bits.* 1 of .* offset 100,002: 0x20, wanted 0x00; .*bit 21 read 1 for 0",
    ),
    "aliased-address": (
        PATTERNS,
        "GPU 7: aliased addresses.*offset 65,536 is the one that belongs at offset 196,608",
    ),
    "peer-link-corrupt": (
        ["peer.yaml", "-k", "without-access", "--where", "gpu in [0, 7]"],
        "from GPU 7 to GPU 0.*first at offset 0: .*next at 4,096, .*bit 4 flipped both ways",
    ),
    "wrong-arithmetic": (MEMORY, r"GPU 7 gave wrong float\d\d results: 1 of 2,048 elements"),
    "no-kernel-runs": (PATTERNS, r"GPU \d did not run the kernel for this step"),
    "concurrent-loads-corrupt": (MODULES, "1 of 64 elements wrong; first at index 63"),
    "launch-does-nothing": (MODULES, NOT_COPIED),
    "extra-args-ignored": (MODULES, NOT_COPIED),
    "all-threads-on-gpu-0": (MODULES, "ran on another GPU than its own.*current is 0"),
    "descriptors-leak": (["module-load.yaml", "-k", "leak[gpu=0"], "leaks file descriptors"),
    "call-segfaults": (MAPPED, r"SIGSEGV.*thread 0 in hip\.host_malloc \(line \d+\)"),
    "call-hangs": ([*MAPPED, "--timeout", "3s"], r"timed out.*thread 0 in hip\.host_malloc"),
    "gpu-hangs": (
        [*ACCEPTANCE, "-k", "kernel-in-pool[gpu=7", "--timeout", "3s", "--deadline", "5m"],
        r"GPU 7 .* hung: timed out.*thread 0 in ",
    ),
    "gpu-missing": (
        [*ACCEPTANCE, "--tag", "inventory"],
        r"gpus\) is 7|missing is \['0000:de:00\.0'\]",
    ),
    "link-half-speed": (
        [*ACCEPTANCE, "--tag", "bandwidth", "--where", "gpu >= 6"],
        r"bandwidth is 12\.\d+ GB/s, wanted at least 20 GB/s",
    ),
}
COMMON_FACTORS = {
    "numa-user-ignored": ["policy=", "flags="],
    "wrong-when-mapped": ["flags=mapped+numa_user"],
    "wrong-on-highest-node": ["node=3"],
    "wrong-on-last-gpu": ["gpu=7"],
    "nearest-node-zero": ["gpu"],
    "extra-args-ignored": ["pass_as=extra"],
    "link-half-speed": ["gpu=7"],
}
ON_ROCM_6 = [(fault, "mi250x-nps4") for fault in FAULTS]
ON_ROCM_7 = [(fault, "mi300a-x4") for fault in FAULTS if SYMPTOMS[fault][0] is POOLS]


@pytest.mark.parametrize(("fault", "topology"), ON_ROCM_6 + ON_ROCM_7)
def test_a_shipped_plan_catches_the_fault(tmp_path, fault, topology):
    (plan, *arguments), symptom = SYMPTOMS[fault]
    machine = ["--backend", "sim", "--topology", topology, "--sim-fault", fault]
    results = cli.run(cli.PLANS / plan, *machine, *arguments, cwd=tmp_path)
    assert results.exit_code == (3 if fault == "gpu-missing" else 1)
    messages = [case["message"] for case in results.having("failed", "error")]
    assert messages
    assert [message for message in messages if not re.search(symptom, message)] == []
    in_common = results.done.stdout.partition("Where each test fails")[2]
    for factor in COMMON_FACTORS.get(fault, ()):
        assert factor in in_common, results.done.stdout
