"""Tries each system call and checks its effect, since sandboxes refuse some and fake others."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

from planrunner.core.errors import CallFailed
from planrunner.core.machine import Machine
from planrunner.core.memory import view
from planrunner.host import features
from planrunner.host.linux import discovery, placement, syscalls
from planrunner.host.linux.placement import Locate, Move
from planrunner.host.linux.syscalls import PAGE_SIZE
from planrunner.host.protocol import UNKNOWN_NODE, Mode, Policy

_FIRST_KERNEL = {Mode.PREFERRED_MANY: "5.15", Mode.WEIGHTED_INTERLEAVE: "6.9"}
_PROFILE = "use a seccomp profile that allows it"
_DOCKER_REMEDY = {
    "set_mempolicy": f"add --cap-add SYS_NICE, or {_PROFILE}",
    "get_mempolicy": f"add --cap-add SYS_NICE, or {_PROFILE}",
    "mbind": f"add --cap-add SYS_NICE, or {_PROFILE}",
    "move_pages": f"{_PROFILE}, or add --cap-add SYS_NICE so that other calls can stand in",
}
_NO_HUGE_PAGES = (
    f"transparent huge pages are off; write madvise to {discovery.HUGE_PAGES / 'enabled'}"
)
_HIDDEN_TOPOLOGY = f"this machine has several nodes, but {discovery.NODES} is hidden; mount sysfs"
_NEED_TOPOLOGY = (features.CURRENT_CPU, features.PAGE_QUERY, features.PAGE_MOVE)


class Abilities(NamedTuple):
    blocked: dict[str, str]
    locate: Locate
    move: Move
    huge_page_size: int | None


def probe(machine: Machine) -> Abilities:
    """Find which calls work. The thread keeps its CPUs, and is left with the default policy."""
    node = machine.memory_nodes[0]
    bind = Policy(Mode.BIND, (node,))
    huge_page_size = discovery.huge_page_size()
    with _scratch_pages() as pages:
        faults = {
            features.THREAD_POLICY: _fault("set_mempolicy", _sets_thread_policy, bind),
            features.READ_POLICY: _fault("get_mempolicy", syscalls.thread_policy),
            features.RANGE_POLICY: _fault("mbind", _sets_range_policy, pages, bind),
            features.AFFINITY: _fault("sched_setaffinity", _sets_affinity, machine.cpus),
            features.CURRENT_CPU: _fault("getcpu", lambda: syscalls.getcpu().cpu >= 0),
            features.HUGE_PAGES: None if huge_page_size else _NO_HUGE_PAGES,
        }
        faults |= _mode_faults(pages, node)
        locate, move = _choose_placement(machine, pages, faults)
    if not discovery.online_nodes() and set(discovery.allowed_memory_nodes()) - {0}:
        faults |= dict.fromkeys(_NEED_TOPOLOGY, _HIDDEN_TOPOLOGY)
    blocked = {feature: fault for feature, fault in faults.items() if fault}
    return Abilities(blocked, locate, move, huge_page_size)


def _choose_placement(
    machine: Machine, pages: range, faults: dict[str, str | None]
) -> tuple[Locate, Move]:
    """The best ways to find and to move pages. Where there is none, adds that to `faults`."""
    fault = _fault("move_pages", _locates, placement.locate_with_move_pages, pages)
    if not fault:
        return placement.locate_with_move_pages, placement.move_with_move_pages
    candidates: list[Locate] = [placement.locate_with_get_mempolicy]
    with_memory = [node.id for node in machine.nodes if node.total_bytes != 0]
    if len(with_memory) == 1:
        candidates.insert(0, partial(placement.locate_on_only_node, with_memory[0]))
    working = [each for each in candidates if not _fault("pagemap", _locates, each, pages)]
    if not working:
        faults[features.PAGE_QUERY] = fault
    if not working or faults[features.RANGE_POLICY] or faults[features.READ_POLICY]:
        faults[features.PAGE_MOVE] = fault
    return (working or candidates)[0], placement.move_with_mbind


def _mode_faults(pages: range, node: int) -> dict[str, str | None]:
    faults: dict[str, str | None] = {}
    for mode, kernel in _FIRST_KERNEL.items():
        policy = Policy(mode, (node,))
        # Either call may be blocked. An unknown mode is the one cause of EINVAL here.
        attempts = partial(_sets_range_policy, pages, policy), partial(_sets_thread_policy, policy)
        if "EINVAL" in map(_status, attempts):
            feature = features.mode_feature(mode)
            faults[feature] = f"this kernel lacks {feature}; it needs Linux {kernel} or later"
    return faults


def _sets_thread_policy(policy: Policy) -> bool:
    works = _sets_policy(syscalls.set_mempolicy, syscalls.thread_policy, policy)
    syscalls.set_mempolicy(Policy())
    return works


def _sets_range_policy(pages: range, policy: Policy) -> bool:
    write = partial(syscalls.mbind, pages.start, PAGE_SIZE)
    return _sets_policy(write, partial(syscalls.range_policy, pages.start), policy)


def _sets_policy(
    write: Callable[[Policy], None], read: Callable[[], Policy], policy: Policy
) -> bool:
    write(policy)
    with suppress(CallFailed):
        return read() == policy
    # With no way to read it back, a real call still shows itself by refusing nonsense.
    return _status(partial(write, Policy(Mode.BIND, ()))) == "EINVAL"


def _sets_affinity(cpus: tuple[int, ...]) -> bool:
    syscalls.get_affinity()
    syscalls.set_affinity(cpus)
    return _status(partial(syscalls.set_affinity, ())) == "EINVAL"


def _locates(locate: Locate, pages: range) -> bool:
    written, untouched = locate(pages, True)
    return written >= 0 and untouched == UNKNOWN_NODE


@contextmanager
def _scratch_pages() -> Iterator[range]:
    """Two pages, of which only the first is written."""
    size = 2 * PAGE_SIZE
    address = syscalls.map_anonymous(size)
    try:
        with suppress(CallFailed):
            syscalls.madvise(address, size, syscalls.MADV_NOHUGEPAGE)
        view(address, 1)[0] = 1
        yield range(address, address + size, PAGE_SIZE)
    finally:
        syscalls.munmap(address, size)


def _status(attempt: Callable[[], object]) -> str:
    try:
        attempt()
    except CallFailed as refusal:
        return refusal.status
    return "success"


def _fault(call: str, works: Callable[..., object], *arguments: object) -> str | None:
    """Why a call cannot be relied on, with the remedy. None if it can."""
    try:
        return None if works(*arguments) else _explain(call, "success")
    except CallFailed as refusal:
        return _explain(refusal.call, refusal.status)
    except OSError as error:
        return f"{call} cannot be read: {error.strerror}"


def _explain(call: str, status: str) -> str:
    if status == "success":
        return f"{call} only pretends to work, as in a sandbox such as gVisor; run outside it"
    if status == "ENOSYS":
        return (
            f"{call} gave ENOSYS: the kernel was built without it, or a sandbox hides it; "
            "use a kernel with CONFIG_NUMA, or a seccomp profile that allows it"
        )
    return f"{call} is blocked ({status}); in a container, {_DOCKER_REMEDY.get(call, _PROFILE)}"
