"""Checks mappings of names to values: `params`, `let` and a call's `with`."""

from typing import NamedTuple

from planrunner.core.errors import Position
from planrunner.core.values import describe
from planrunner.expressions.templates import Literal, Template, names_in
from planrunner.plan.checking import dataflow, hints
from planrunner.plan.checking.checker import Checker
from planrunner.plan.checking.names import Names, Symbol
from planrunner.plan.yaml import Node


class Binding(NamedTuple):
    name: str
    value: Template
    position: Position


class Bindings:
    """A mapping of names to values. Each sees the earlier names, and all are added to `names`."""

    def __init__(self, checker: Checker, mapping: Node, names: Names) -> None:
        if not isinstance(mapping.value, dict):
            checker.error(mapping, f"expected names and values, not {describe(mapping.data())}")
        self._checker = checker
        self._nodes = mapping.entries
        self._symbols: Names = {}
        self._seen_by: dict[str, Names] = {}
        self.values: dict[str, Template] = {}
        for name, node in mapping.entries.items():
            value = checker.template(node, names)
            check_dollar(checker, name, node, names)
            if checker.name(name, mapping.key_positions[name]):
                mentioned = {*names_in(value), *hints.words_of(node.typed)} & names.keys()
                self._seen_by[name] = {each: names[each] for each in mentioned}
                self.values[name] = value
                self._symbols[name] = names[name] = Symbol()

    def finish(self) -> list[Binding]:
        """Check each value against its uses, last first, since a name passes its uses back."""
        for name, value in reversed(list(self.values.items())):
            node, fed = self._nodes[name], self._symbols[name].onward_feeds
            dataflow.follow(self._checker, node, value, fed, self._seen_by[name])
            if fed and isinstance(value, Literal):
                self.values[name] = self._checker.template(dataflow.respell(node, fed), {})
        return [Binding(name, v, self._nodes[name].position) for name, v in self.values.items()]


def check_dollar(checker: Checker, name: object, node: Node, names: Names) -> None:
    """Report text that looks like a name without its `$`, which no later check would catch."""
    if not node.quoted and node.is_scalar and hints.name_in(node.value, names):
        report = checker.error if node.value == name else checker.warn
        report(node, f"{hints.forgotten_dollar(node.value)} (or put the text in quotes)")
