"""The keys of `Machine.blocked`: features that are probed separately, as each can be missing."""

from collections.abc import Collection

from planrunner.core.errors import Unsupported
from planrunner.core.idlist import name_ids
from planrunner.core.machine import Machine
from planrunner.core.units import format_bytes
from planrunner.host.protocol import Mode

THREAD_POLICY = "thread memory policies"
READ_POLICY = "reading memory policies"
RANGE_POLICY = "placing an allocation"
AFFINITY = "binding threads to CPUs"
CURRENT_CPU = "finding the current CPU"
PAGE_QUERY = "finding a page's node"
PAGE_MOVE = "moving pages"
HUGE_PAGES = "huge pages"

ALL = (
    THREAD_POLICY,
    READ_POLICY,
    RANGE_POLICY,
    AFFINITY,
    CURRENT_CPU,
    PAGE_QUERY,
    PAGE_MOVE,
    HUGE_PAGES,
)


def mode_feature(mode: Mode) -> str:
    """The key for a policy mode that this kernel or system does not have."""
    return f"the {mode.name.lower()} policy"


def require(machine: Machine, feature: str) -> None:
    if feature in machine.blocked:
        raise Unsupported(machine.blocked[feature])


def require_mode(machine: Machine, feature: str, mode: Mode) -> None:
    if machine.blocked:
        require(machine, feature)
        require(machine, mode_feature(mode))


def require_room_for_a_huge_page(size: int, huge_page_size: int) -> None:
    if size < huge_page_size:
        raise Unsupported(
            f"a huge page is {format_bytes(huge_page_size)} here, "
            f"so a buffer of {format_bytes(size)} can hold none"
        )


def require_one_group(machine: Machine, cpus: Collection[int]) -> None:
    size = machine.cpu_group_size
    if size and min(cpus) // size != max(cpus) // size:
        raise Unsupported(
            f"{name_ids('CPU', cpus)} span processor groups, and Windows confines a thread to "
            "one; start a thread for each of machine.node(n).cpu_groups"
        )
