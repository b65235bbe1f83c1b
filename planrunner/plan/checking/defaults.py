"""A plan's `defaults`: test keys for each test that does not set them."""

from collections.abc import Iterator
from contextlib import contextmanager

from planrunner.core.errors import Position, Problem
from planrunner.core.text import shorten, unknown
from planrunner.plan.checking.checker import Checker
from planrunner.plan.models import TestKeys
from planrunner.plan.yaml import Node

_KEYS = [field.alias or name for name, field in TestKeys.model_fields.items() if name != "name"]


class Defaults:
    """A default is checked as part of each test that takes it. Call `finish` after the last."""

    def __init__(self, checker: Checker, written: Node) -> None:
        self._checker = checker
        for key in written.entries.keys() - set(_KEYS):
            complaint = f"defaults has an {unknown('key', key, _KEYS)}"
            message = "each test needs a name of its own" if key == "name" else complaint
            checker.error(written.key_positions[key], message)
        self._keys = written.only([key for key in _KEYS if _sets(written, key)])
        self._unused = set(self._keys.entries)
        self._first_test: dict[Problem, str] = {}

    @contextmanager
    def applied_to(self, test: Node) -> Iterator[Node]:
        """Gives the test with the keys that it takes, to be checked inside the `with`."""
        taken = {key: node for key, node in self._keys.entries.items() if not _sets(test, key)}
        if not (taken and test.entries):
            yield test
            return
        self._unused -= taken.keys()
        positions = self._keys.key_positions | test.key_positions
        yield Node(test.entries | taken, test.position, key_positions=positions)
        if name := test.entries.get("name"):
            for problem in self._checker.errors | self._checker.warnings:
                self._first_test.setdefault(problem, shorten(name.typed, 60))

    def finish(self) -> None:
        """Add the test's name to each problem in a default, since its line does not show it."""
        checker, inside = self._checker, set(_positions_in(self._keys))
        for problem, test in self._first_test.items():
            if problem.position in inside:
                problems = checker.warnings if problem.is_warning else checker.errors
                problems.remove(problem)
                problems.add(problem._replace(message=f"for the test {test}: {problem.message}"))
        for key in self._unused:
            message = f"every test sets its own {key}, so this default does nothing"
            checker.warn(self._keys.key_positions[key], message)


def _sets(mapping: Node, key: str) -> bool:
    return key in mapping.entries and not mapping.entries[key].is_blank


def _positions_in(node: Node) -> Iterator[Position]:
    for child in node.items or node.entries.values():
        yield from (child.position, *child.key_positions.values())
        yield from _positions_in(child)
