"""The faults that the simulator can be given. `faulty_calls` finds what each one does."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from planrunner.core.machine import Machine

_PLACEMENT = {
    "numa-user-ignored": "pinned memory goes near the GPU, whatever numa_user and the policy say",
    "last-page-misplaced": "the last page of each pinned allocation is on another node",
    "wrong-when-mapped": "mapped pinned memory goes to the wrong node",
    "wrong-on-highest-node": "pinned memory that belongs on the highest node goes to another",
    "wrong-on-last-gpu": "the last GPU's pinned memory goes to the wrong node",
    "nearest-node-zero": "the first memory node is taken for the nearest to every GPU",
    "policy-crosses-threads": "the first thread to pin memory imposes its policy on its siblings",
    "register-moves-pages": "registering memory moves its pages to the GPU's node",
}
_POOLS = {
    "trim-does-nothing": "trimming a pool succeeds and releases nothing",
    "trim-frees-pending": "trimming a pool releases blocks whose free is still pending",
    "threshold-ignored": "a pool's release threshold reads back, but acts as 0",
    "high-water-wrong": "a pool's high-water marks fall with its current figures",
    "null-pool-accepted": "trimming a null pool succeeds",
}
_DATA = {
    "stuck-bit": "on the last GPU, one bit is always 1 in each hipMalloc of 256 KiB or more",
    "aliased-address": "on the last GPU, two pages are one in each hipMalloc of 256 KiB or more",
    "peer-link-corrupt": "a copy from the last GPU to GPU 0 flips a bit in every 4 KiB",
    "wrong-arithmetic": "the last GPU gets one result of measure.arithmetic wrong",
    "no-kernel-runs": "every launch succeeds and no kernel runs, not even the runner's own",
}
FAULTS: dict[str, str] = {
    **_PLACEMENT,
    **_POOLS,
    **_DATA,
    "concurrent-loads-corrupt": "a module loaded beside another thread's gets one element wrong",
    "launch-does-nothing": "a launch succeeds and its kernel never runs",
    "extra-args-ignored": "a kernel whose arguments are passed as extra does nothing",
    "all-threads-on-gpu-0": "setting the device succeeds and leaves the thread on GPU 0",
    "descriptors-leak": "each module load leaks a file descriptor",
    "call-segfaults": "hipHostMalloc with mapped and numa_user crashes on the last GPU",
    "call-hangs": "hipHostMalloc with mapped and numa_user never returns on the last GPU",
    "gpu-hangs": "work on the last GPU never finishes",
    "gpu-missing": "the last GPU is not there",
    "link-half-speed": "the last GPU's link to the host runs at half speed",
}

_REMEDY = "simulate another machine with --topology, such as mi250x-nps4"


def why_inert(fault: str, machine: Machine) -> str | None:
    """Why a fault can have no effect on a machine and its GPUs, with the remedy."""
    reason = _obstacle(fault, machine)
    return reason and f"{reason}; {_REMEDY}"


def _obstacle(fault: str, machine: Machine) -> str | None:
    if not machine.gpus:
        return None if fault == "gpu-missing" else "this machine has no GPU"
    if fault in _PLACEMENT:
        return _placement_obstacle(fault, machine)
    if fault in _POOLS and not any(gpu.supports_pools for gpu in machine.gpus):
        return "no GPU here has memory pools"
    if fault in ("all-threads-on-gpu-0", "peer-link-corrupt") and len(machine.gpus) == 1:
        return "this machine has only one GPU"
    return None


def _placement_obstacle(fault: str, machine: Machine) -> str | None:
    from planrunner.gpu.sim.attributes import nodes_with_cpus
    from planrunner.host import features

    if len(machine.memory_nodes) < 2:
        return "with one usable memory node, no page can be on a wrong one"
    needed = {
        "numa-user-ignored": (features.THREAD_POLICY, features.READ_POLICY),
        "policy-crosses-threads": (features.THREAD_POLICY, features.READ_POLICY),
        "last-page-misplaced": (features.PAGE_MOVE,),
        "register-moves-pages": (features.PAGE_MOVE,),
    }
    for feature in (features.PAGE_QUERY, *needed.get(fault, ())):
        if feature in machine.blocked:
            return f"it needs {feature}, which this machine lacks"
    first, highest = min(machine.memory_nodes), max(machine.memory_nodes)
    by_default = {
        first if gpu.node is None else min(machine.nearest_memory(gpu.node)) for gpu in machine.gpus
    }
    if fault == "nearest-node-zero" and by_default == {first}:
        return f"no memory is nearer to any GPU than node {first}"
    by_policy = range(len(nodes_with_cpus(machine)))
    if fault == "wrong-on-highest-node" and highest not in {*by_default, *by_policy}:
        return f"ROCm puts no pinned memory on node {highest}"
    return None
