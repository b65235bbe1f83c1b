"""Collects a file's problems while its values are turned into templates."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from planrunner.core.errors import PlanMistake, Position, Problem
from planrunner.core.expressions import Expression
from planrunner.core.expressions.inference import check_members, members_of
from planrunner.core.expressions.machine_view import MachineView
from planrunner.core.expressions.templates import (
    ListTemplate,
    Literal,
    MappingTemplate,
    Template,
)
from planrunner.core.text import unknown
from planrunner.core.units import ambiguous_size
from planrunner.core.values import describe
from planrunner.plan.names import Names
from planrunner.plan.yaml import Node, slips
from planrunner.steps.arguments import parse_name
from planrunner.steps.kinds import explain_error

BROKEN = Expression.parse("null")
"""Stands for a value whose problem has been reported, so that it is not reported again."""


class Checker:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.gpu_fact_reads = 0
        """Rises whenever an expression asks `machine` about GPUs."""

    def error(self, where: Node | Position, message: str) -> None:
        self.problems.append(Problem(_position(where), message))

    def warn(self, where: Node | Position, message: str) -> None:
        self.problems.append(Problem(_position(where), message, is_warning=True))

    def name(self, value: object, where: Node | Position) -> bool:
        try:
            parse_name(value)
        except PlanMistake as mistake:
            self.error(where, str(mistake))
            return False
        return True

    def template(self, node: Node, names: Names, as_text: bool = False) -> Template:
        if isinstance(node.value, list):
            items = [self.template(item, names, as_text) for item in node.value]
            known = [item.value for item in items if isinstance(item, Literal)]
            return Literal(known) if len(known) == len(items) else ListTemplate(items)
        if isinstance(node.value, dict):
            parts = {key: self.template(item, names, as_text) for key, item in node.value.items()}
            fixed = {key: part.value for key, part in parts.items() if isinstance(part, Literal)}
            return Literal(fixed) if len(fixed) == len(parts) else MappingTemplate(parts)
        if isinstance(node.value, str):
            return self._text(node, names, as_text)
        return Literal(node.typed if as_text and node.value is not None else node.value)

    def _text(self, node: Node, names: Names, as_text: bool) -> Template:
        text: str = node.value
        if text.startswith("$$"):
            return Literal(text[1:])
        slip = slips.foreign_template(text)
        if not (slip or as_text or node.quoted):
            slip = ambiguous_size(text) or _machine_without_dollar(text)
        if slip:
            self.error(node, slip)
            return BROKEN
        if text.startswith("$"):
            return self._expression(text[1:], node, names)
        for name in re.findall(r"(?:\$|\{\{ *|\$\{)([A-Za-z_]\w*)", text):
            if name in names:
                advice = f'to put {name} inside text, write $f"...{{{name}}}..."'
                self.warn(node, f"this is text, since it does not start with $; {advice}")
        return Literal(text)

    def condition(self, node: Node, names: Names) -> Expression:
        if isinstance(node.value, bool):
            return Expression.parse(str(node.value).lower())
        if not isinstance(node.value, str):
            found = describe(node.data())
            self.error(node, f"expected a condition such as `node == 0`, not {found}")
        elif slip := slips.foreign_template(node.value):
            self.error(node, slip)
        else:
            return self._expression(node.value.removeprefix("$"), node, names)
        return BROKEN

    def _expression(self, source: str, node: Node, names: Names) -> Expression:
        try:
            expression = Expression.parse(source)
            for name in expression.names & names.keys():
                names[name].used = True
            if strangers := sorted(expression.names - names.keys()):
                raise PlanMistake(unknown("name", strangers[0], names))
            check_members(expression, {name: names[name].kind for name in expression.names})
        except PlanMistake as mistake:
            self.error(node, str(mistake))
            return BROKEN
        self.gpu_fact_reads += bool(members_of(expression, "machine") & MachineView.GPU_FACTS)
        return expression

    def keys(self, model: type[BaseModel], node: Node, owner: str, noun: str = "key") -> bool:
        """Report unknown and missing keys. Say whether the node is a mapping at all."""
        if not isinstance(node.value, dict):
            self.error(node, f"{owner} must be a mapping, not {describe(node.data())}")
            return False
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        complaints = {key: unknown(noun, key, fields) for key in node.entries if key not in fields}
        for key, complaint in complaints.items():
            self.error(node.key_positions[key], f"{owner} has an {complaint}")
        for key, field in fields.items():
            offered = any(complaint.endswith(f"{key!r}?") for complaint in complaints.values())
            if field.is_required() and key not in node.entries and not offered:
                self.error(node, f"{owner} needs the {noun} {key!r}")
        return True

    def values(
        self,
        model: type[BaseModel],
        node: Node,
        known: dict[str, Any],
        names: Collection[str] = (),
    ) -> set[Any]:
        """Validate the values that are known before anything runs. Give the keys of bad ones."""
        errors = value_errors(model, known)
        for error in errors:
            where = node
            for key in error["loc"]:
                where = (where.entries or dict(enumerate(where.items))).get(key, where)
            self.error(where, f"{error['loc'][0]}: {explain_value(error, names)}")
        return {error["loc"][0] for error in errors}


def value_errors(model: type[BaseModel], known: dict[str, Any]) -> list[ErrorDetails]:
    try:
        model.model_validate(known)
    except ValidationError as failure:
        about_keys = ("missing", "extra_forbidden", "invalid_key")
        return [e for e in failure.errors() if e["type"] not in about_keys or len(e["loc"]) > 1]
    return []


def explain_value(error: ErrorDetails, names: Collection[str]) -> str:
    if name := name_without_dollar(error["input"], names):
        return forgotten_dollar(name)
    return "it cannot be empty" if error["type"] == "too_short" else explain_error(error)


def name_without_dollar(value: object, names: Collection[str]) -> str | None:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str) and re.split(r"[.\[( ]", item)[0] in names:
            return item
    return None


def _machine_without_dollar(text: str) -> str | None:
    if re.match(r"machine\.\w|(range|len|sorted|min|max)\(.*\)$", text):
        return forgotten_dollar(text)
    return None


def forgotten_dollar(text: str) -> str:
    return f"{text} is only text here; to use its value, write ${text}"


def _position(where: Node | Position) -> Position:
    return where.position if isinstance(where, Node) else where
