"""Follows a value from where it is written to the arguments that it feeds.

`flags: [[numa_usr]]` in a matrix is then reported there, before any case runs.
"""

from planrunner.core.expressions import Expression
from planrunner.core.expressions.templates import ListTemplate, Literal, Template
from planrunner.core.spelling import Misspelt
from planrunner.core.values import Word
from planrunner.plan.checker import Checker, explain_value, name_without_dollar, value_errors
from planrunner.plan.names import Names
from planrunner.plan.yaml import Node
from planrunner.steps.kinds import cause_of
from planrunner.steps.registry import STEPS

Feeds = set[tuple[str, str]]


def follow(checker: Checker, node: Node, value: Template, feeds: Feeds, names: Names) -> None:
    """Check a literal against what it feeds, or pass the duty on to the name that it comes from.

    Only what is wrong for every case is reported: `skip` or `exclude` may guard other values.
    """
    if isinstance(value, Expression) and value.bare_name in names:
        names[value.bare_name].feeds |= feeds
    elif isinstance(value, ListTemplate):
        for item_node, item in zip(node.items, value.items, strict=True):
            follow(checker, item_node, item, feeds, names)
    elif isinstance(value, Literal):
        for step, argument in feeds:
            for error in value_errors(STEPS[step].model, {argument: value.value}):
                if isinstance(cause_of(error), Misspelt) or name_without_dollar(value.value, names):
                    checker.error(node, f"{argument}: {explain_value(error, names)}")


def respell(node: Node, feeds: Feeds) -> Node:
    """`Bind` as `bind`, so that the case of a known word changes neither ids nor conditions."""
    if isinstance(node.value, list):
        return Node([respell(item, feeds) for item in node.value], node.position)
    if isinstance(node.value, str) and not node.value.islower():
        for step, argument in feeds:
            kind = STEPS[step].parameters[argument].kind
            if kind and node.value.lower() in kind.words:
                return Node(Word(node.value.lower()), node.position, node.typed)
    return node
