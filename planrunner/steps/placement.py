"""Checks which nodes a buffer's pages are on."""

from __future__ import annotations

from array import array
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, islice

from planrunner.core.errors import CheckFailed, PlanMistake
from planrunner.core.idlist import name_ids
from planrunner.core.records import PageStrip
from planrunner.core.text import count
from planrunner.core.units import Percent
from planrunner.host.protocol import UNKNOWN_NODE

_MOST_RUNS_RECORDED = 256
_ROUNDING = 1e-9
"""So that 7 pages of 100 are 7%, although 0.07 * 100 is a little more than 7."""


@dataclass(frozen=True, slots=True)
class Pages:
    total: int
    unknown: int
    by_node: dict[int, int]
    node: int | None


class Placement:
    def __init__(self, page_nodes: array[int]) -> None:
        self._page_nodes = page_nodes
        self._total = len(page_nodes)
        # Usually all are on one node. Then the list equals itself shifted by one: a single memcmp.
        if page_nodes.tobytes().startswith(memoryview(page_nodes)[1:]):
            self._by_node = {page_nodes[0]: self._total}
        else:
            self._by_node = dict(sorted(Counter(page_nodes).items()))
        self._unknown = self._by_node.pop(UNKNOWN_NODE, 0)

    def pages(self) -> Pages:
        only = next((node for node, n in self._by_node.items() if n == self._total), None)
        return Pages(self._total, self._unknown, self._by_node, only)

    def expect_on(self, nodes: tuple[int, ...], at_least: float) -> None:
        hits = sum(pages for node, pages in self._by_node.items() if node in nodes)
        if hits == self._total or (
            hits and at_least < 1 and hits >= at_least * self._total - _ROUNDING
        ):
            return
        strays = [node for node in self._by_node if node not in nodes]
        total = count(self._total, "page")
        findings = []
        if strays:
            misplaced = self._total - hits - self._unknown
            findings.append(f"{misplaced:,} of {total} on {name_ids('node', strays)}")
        if self._unknown:
            findings.append(f"{self._unknown:,} of {total} on no node (never written, or swapped)")
        wanted = name_ids("node", nodes)
        if at_least < 1:
            wanted = f"at least {Percent(at_least)} on {wanted}"
        first = next(page for page, node in enumerate(self._page_nodes) if node not in nodes)
        message = f"{' and '.join(findings)}, wanted {wanted}; first at page {first:,}"
        raise self._failure(message, wanted, nodes)

    def expect_even(self, nodes: tuple[int, ...], tolerance: float) -> None:
        share = self._total / len(nodes)
        slack = share * tolerance if isinstance(tolerance, Percent) else tolerance
        if len(nodes) > 1 and slack >= self._total - share:
            raise PlanMistake(
                f"{count(self._total, 'page')} on one node would pass for an even spread; "
                "use a larger buffer or a smaller tolerance"
            )
        worst = max(nodes, key=lambda node: abs(self._by_node.get(node, 0) - share))
        pages = self._by_node.get(worst, 0)
        if abs(pages - share) > slack + _ROUNDING:
            wanted = (
                f"{share:,.10g} pages on each of {name_ids('node', nodes)}, "
                f"give or take {slack:,.10g}"
            )
            message = f"{pages:,} of {count(self._total, 'page')} on node {worst}, wanted {wanted}"
            raise self._failure(message, wanted, nodes)

    def _failure(self, message: str, wanted: str, nodes: tuple[int, ...]) -> CheckFailed:
        tallies = [f"{count(n, 'page')} on node {node}" for node, n in self._by_node.items()]
        if self._unknown:
            tallies.append(f"{count(self._unknown, 'page')} on no node")
        runs = [
            (None if node == UNKNOWN_NODE else node, sum(1 for _ in run))
            for node, run in islice(groupby(self._page_nodes), _MOST_RUNS_RECORDED)
        ]
        strip = PageStrip(self._total, list(nodes), runs)
        return CheckFailed(message, expected=wanted, actual=", ".join(tallies), pages=strip)
