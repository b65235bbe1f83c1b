"""Follows a value from where it is written to the arguments that it feeds.

`flags: [[numa_usr]]` in a matrix is then reported there, before any case runs.
"""

from planrunner.core.spelling import Misspelt
from planrunner.core.values import Word
from planrunner.engine.kinds import cause_of
from planrunner.expressions import Expression
from planrunner.expressions.templates import ListTemplate, Literal, Template
from planrunner.plan.checking import hints
from planrunner.plan.checking.checker import Checker, value_errors
from planrunner.plan.checking.names import Feed, Names
from planrunner.plan.yaml import Node


def follow(checker: Checker, node: Node, value: Template, feeds: set[Feed], names: Names) -> None:
    """Check a literal against the arguments it feeds, or pass those on to its source name."""
    if isinstance(value, Expression) and value.bare_name in names:
        names[value.bare_name].feeds |= feeds
        return
    if not feeds:
        return
    by_item = {feed for feed in feeds if feed.by_item}
    whole = feeds - by_item
    if isinstance(value, ListTemplate):
        inner = {f._replace(by_item=False, as_item=f.as_item or not f.by_item) for f in feeds}
        for item_node, item in zip(node.items, value.items, strict=True):
            follow(checker, item_node, item, inner, names)
    elif isinstance(value, Literal):
        _check(checker, node, value.value, whole, names)
        items = value.value if node.is_list else [value.value]
        for item_node, item in zip(node.one_or_many, items, strict=True) if by_item else ():
            _check(checker, item_node, item, by_item, names)


def _check(checker: Checker, node: Node, value: object, feeds: set[Feed], names: Names) -> None:
    """Check a text value. Numbers may be wrong only in rows that `exclude` removes."""
    if not isinstance(value, str | list):
        return
    for feed in sorted(feeds, key=lambda feed: feed.argument):
        for error in value_errors(feed.model, {feed.argument: value}):
            is_wrong = (isinstance(value, str) and not feed.vetted) or hints.name_in(value, names)
            if isinstance(cause_of(error), Misspelt) or (is_wrong and not feed.as_item):
                reason = hints.explain_value(error, names)
                if feed.by_item and "," in node.typed:
                    reason += f"; for several values, write [{node.typed}]"
                checker.error(node, f"{feed.argument}: {reason}")
                return


def respell(node: Node, feeds: set[Feed]) -> Node:
    """Lower-case known words such as `Bind`, so that case changes neither ids nor conditions."""
    if node.is_list:
        return Node([respell(item, feeds) for item in node.value], node.position)
    if isinstance(node.value, str) and not node.value.islower():
        word = node.value.lower()
        if any(word in feed.words for feed in feeds):
            return Node(Word(word), node.position, node.typed)
    return node
