"""NUMA: memory policies, CPUs, and where pages are."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from planrunner.core import units
from planrunner.core.errors import CallFailed, CheckFailed, PlanMistake
from planrunner.core.idlist import name_ids
from planrunner.core.machine import Machine
from planrunner.core.spelling import Vocabulary
from planrunner.core.values import Word
from planrunner.engine.arguments import (
    Boolean,
    Fraction,
    Ids,
    NodeId,
    Size,
    parse_fraction,
    quantity_schema,
    whole_number,
    word_kind,
)
from planrunner.engine.context import Context
from planrunner.engine.handles import Allocation, Buffer, HostBuffer
from planrunner.engine.kinds import Kind
from planrunner.host.confinement import forbidden_cpus, forbidden_nodes
from planrunner.host.protocol import Location, Mode, Policy
from planrunner.steps.placement import Pages, Placement
from planrunner.steps.registry import step

Forbidden = Callable[[Machine, Collection[int]], str]


def _tolerance(value: object) -> int | units.Percent:
    if isinstance(value, units.Percent | str):
        return units.Percent(parse_fraction(value))
    return whole_number(0, 1 << 52)(value)


_MODES = Vocabulary("mode", [mode.name.lower() for mode in Mode], ["MPOL"])
ModeName = Annotated[str, word_kind("A memory policy mode.", _MODES)]
Spread = Annotated[str, word_kind("", Vocabulary("spread", ["even"]))]
Tolerance = Annotated[int | units.Percent, Kind("", quantity_schema("%"), _tolerance)]


@dataclass(frozen=True, slots=True)
class PolicyResult:
    mode: str
    nodes: tuple[int, ...]


def _policy(mode_name: str, nodes: tuple[int, ...] | None) -> Policy:
    mode = Mode[mode_name.upper()]
    if mode in (Mode.DEFAULT, Mode.LOCAL):
        return Policy(mode)
    if nodes is None:
        raise PlanMistake(f"the mode {mode_name} needs nodes")
    return Policy(mode, nodes)


@contextmanager
def _naming(cause: Forbidden, context: Context, ids: Collection[int]) -> Iterator[None]:
    """Add to a failure that a cpuset forbids these ids, if so. The kernel's status does not say."""
    try:
        yield
    except CallFailed as error:
        error.detail = "; ".join(filter(None, (error.detail, cause(context.machine, ids))))
        raise
    except CheckFailed as error:
        error.args = ("; ".join(filter(None, (str(error), cause(context.machine, ids)))),)
        raise


def _confirm(asked: Policy, granted: Policy | None) -> None:
    """Fail unless the kernel set the policy that was asked for.

    It narrows policies silently, and the case would then test something else.
    """
    if granted is None or granted == asked:
        return
    # Before Linux 5.14, local is stored as preferred with no node.
    if asked.mode is Mode.LOCAL and granted == Policy(Mode.PREFERRED):
        return
    wanted, found = (
        f"{p.mode.name.lower()} on {name_ids('node', p.nodes)}" for p in (asked, granted)
    )
    raise CheckFailed(f"the kernel set {found}, wanted {wanted}", expected=wanted, actual=found)


@step("numa.set_policy")
def set_policy(context: Context, mode: ModeName, nodes: Ids | None = None) -> None:
    """Set this thread's memory policy. Fails if the kernel narrows the set of nodes.

    nodes: The policy's nodes. The modes `default` and `local` ignore them.
    """
    policy = _policy(mode, nodes)
    with _naming(forbidden_nodes, context, policy.nodes):
        context.host.set_policy(policy)
        _confirm(policy, context.host.get_policy())


@step("numa.get_policy")
def get_policy(context: Context) -> PolicyResult:
    """Get this thread's memory policy. Its nodes are a sorted list."""
    policy = context.host.get_policy()
    return PolicyResult(Word(policy.mode.name.lower()), policy.nodes)


@step("numa.run_on", one_of=("nodes", "cpus"))
def run_on(context: Context, nodes: Ids | None = None, cpus: Ids | None = None) -> None:
    """Confine this thread to some CPUs. Fails if the system narrows the set.

    nodes: Run on the usable CPUs of these nodes. On Windows, only those in the first processor
        group.
    """
    if not (nodes or cpus):
        raise PlanMistake("the list is empty, and a thread must have somewhere to run")
    if cpus is None:
        cpus = _cpus_of(context, nodes or ())
    with _naming(forbidden_cpus, context, cpus):
        _run_on(context, cpus)


def _run_on(context: Context, cpus: tuple[int, ...]) -> None:
    context.host.run_on(cpus)
    granted = context.host.allowed_cpus()
    if granted != cpus:
        wanted, found = name_ids("CPU", cpus), name_ids("CPU", granted)
        raise CheckFailed(f"the thread got {found}, wanted {wanted}", expected=wanted, actual=found)


def _cpus_of(context: Context, nodes: tuple[int, ...]) -> tuple[int, ...]:
    by_node = {node: context.machine.usable_cpus(node) for node in nodes}
    if bare := [node for node, cpus in by_node.items() if not cpus]:
        reason = f"this process may use no CPU of {name_ids('node', bare)}"
        theirs = {cpu for node in context.machine.nodes if node.id in bare for cpu in node.cpus}
        with _naming(forbidden_cpus, context, theirs):
            raise CallFailed("numa.run_on", "EINVAL", reason)
    cpus = sorted(cpu for each in by_node.values() for cpu in each)
    if size := context.machine.cpu_group_size:
        cpus = [cpu for cpu in cpus if cpu // size == cpus[0] // size]
    return tuple(cpus)


@step("numa.current")
def current(context: Context) -> Location:
    """Get the CPU and node on which this thread is running."""
    return context.host.current()


@step("numa.alloc")
def alloc(
    context: Context,
    size: Size,
    mode: ModeName | None = None,
    nodes: Ids | None = None,
    huge_pages: Boolean = False,
) -> Buffer:
    """Map fresh pages. They are on no node until they are written.

    mode: A policy for these pages alone. By default, that of the thread that first writes them.
    nodes: The nodes of that policy. Without `mode`, the policy is `bind`.
    huge_pages: Ask for transparent huge pages, which interleave and move in large units.
        The case skips if the kernel has none to give, or if the buffer is too small for one.
    """
    host = context.host
    policy = _policy(mode or "bind", nodes) if mode or nodes is not None else None
    with _naming(forbidden_nodes, context, policy.nodes if policy else ()):
        allocation = Allocation("pageable", host.allocate(size, policy, huge_pages), size)
        context.resources.own(allocation, lambda address: host.release(address, size))
        if policy:
            _confirm(policy, host.range_policy(allocation.value))
    return Buffer(allocation)


@step("numa.free")
def free(context: Context, buffer: HostBuffer) -> None:
    """Unmap a buffer from `numa.alloc`."""
    allocation = buffer.allocation
    if buffer.kind != "pageable":
        raise PlanMistake("this buffer is pinned; free it with hip.host_free")
    if buffer.size != allocation.size:
        raise PlanMistake("this is a slice; free the whole buffer")
    if allocation.registrations:
        raise PlanMistake("this buffer is still registered; hip.host_unregister it first")
    with context.freeing(buffer):
        context.case.in_flight.free_when_idle(allocation)


@step("numa.move")
def move(context: Context, buffer: HostBuffer, node: NodeId) -> None:
    """Move a buffer's pages to a node. An unaligned slice moves every page that it touches."""
    with _naming(forbidden_nodes, context, [node]):
        context.host.move(buffer.host_address, buffer.size, node)


def _placement(context: Context, buffer: Buffer) -> Placement:
    return Placement(context.host.page_nodes(buffer.host_address, buffer.size))


@step("numa.pages")
def pages(context: Context, buffer: HostBuffer) -> Pages:
    """Count a buffer's pages by node. `.node` is null unless all the pages are on one node."""
    return _placement(context, buffer).pages()


@step("numa.expect", check=True)
def expect(
    context: Context,
    buffer: HostBuffer,
    nodes: Ids,
    at_least: Fraction = units.Percent(1),  # noqa: B008
    spread: Spread | None = None,
    tolerance: Tolerance | None = None,
) -> None:
    """Check that a buffer's pages are on these nodes. A page on no node counts as misplaced.

    at_least: The share of the pages that must be on those nodes.
    spread: With `even`, each of the nodes must hold an equal share.
    tolerance: How far from its even share a node may be: pages, or a percentage of the share.
        By default, one page.
    """
    if not nodes:
        raise PlanMistake("nodes is empty, so no page could be right")
    if not at_least:
        raise PlanMistake("with at_least 0% this check could not fail")
    if tolerance is not None and not spread:
        raise PlanMistake("tolerance goes with `spread: even`; to allow misses, give at_least")
    placement = _placement(context, buffer)
    with _naming(forbidden_nodes, context, nodes):
        placement.expect_on(nodes, at_least)
    if spread:
        placement.expect_even(nodes, 1 if tolerance is None else tolerance)
