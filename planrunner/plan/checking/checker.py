"""Collects a file's problems while its values are turned into templates."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any, NoReturn

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from planrunner.core import limits
from planrunner.core.errors import InvalidInput, PlanMistake, Position, Problem
from planrunner.core.text import unknown
from planrunner.core.values import describe
from planrunner.engine.arguments import parse_name
from planrunner.expressions import Expression, inference
from planrunner.expressions.constant_answers import doubts_about
from planrunner.expressions.formulas import INDEX
from planrunner.expressions.machine_view import MachineView
from planrunner.expressions.templates import (
    ListTemplate,
    Literal,
    MappingTemplate,
    Template,
)
from planrunner.plan.checking import hints
from planrunner.plan.checking.names import Names, Symbol
from planrunner.plan.yaml import Node, syntax_hints

BROKEN = Expression.parse("null")
"""Stands for a value whose problem has been reported, so that it is not reported again."""


class Checker:
    def __init__(self, yaml_slips: Collection[Problem] = ()) -> None:
        self.errors: set[Problem] = set()
        self.warnings: set[Problem] = set()
        self.gpu_fact_reads = 0
        """Counts the expressions that ask `machine` about GPUs."""
        self.procedure_names: Collection[str] = ()
        self._faulted_scalars: set[Position] = set()
        self._spoilt_lines: set[tuple[str, int]] = set()
        self.add_slips(yaml_slips)

    def add_slips(self, yaml_slips: Collection[Problem]) -> None:
        self.errors.update(yaml_slips)
        self._spoilt_lines.update((slip.position.file, slip.position.line) for slip in yaml_slips)

    def error(self, where: Node | Position, message: str) -> None:
        position = _position(where)
        if isinstance(where, Node) and where.is_scalar:
            # An anchor or a param is checked for each of its uses. One complaint is enough.
            if position in self._faulted_scalars:
                return
            self._faulted_scalars.add(position)
        if (position.file, position.line) not in self._spoilt_lines:
            self.errors.add(Problem(position, message))
        if len(self.errors) >= limits.PROBLEMS:
            self.stop(max(self.errors).position, f"stopped after {limits.PROBLEMS} problems")

    def stop(self, where: Node | Position, message: str) -> NoReturn:
        """Report a problem and stop checking. Past a limit, more would be slow and repetitive."""
        raise InvalidInput([*self.errors, Problem(_position(where), message)])

    def warn(self, where: Node | Position, message: str) -> None:
        self.warnings.add(Problem(_position(where), message, is_warning=True))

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
        if slip := hints.in_text(node, names, as_text):
            self.error(node, slip)
            return BROKEN
        if text.startswith("$"):
            return self._expression(text[1:], node, names)
        self._warn_of_names_in_text(node, names)
        return Literal(text)

    def _warn_of_names_in_text(self, node: Node, names: Names) -> None:
        for name in re.findall(r"(?:\$|\{\{ *|\$\{)([A-Za-z_]\w*)", node.typed):
            if name in names:
                advice = f'to put {name} inside text, write $f"...{{{name}}}..."'
                self.warn(node, f"this is text, since it does not start with $; {advice}")

    def label(self, node: Node, names: Names) -> str | Expression:
        """Check a label. Prose such as `$HOME is set` is no expression, and stays as written."""
        text = node.typed
        if not node.is_scalar:
            self.error(node, "a label is text; put it in quotes")
        elif text.startswith("$$"):
            return text[1:]
        elif not re.match(r"\$[A-Za-z(]", text):
            self._warn_of_names_in_text(node, names)
        else:
            try:
                return self._sound_expression(text[1:], node, names)
            except PlanMistake as mistake:
                self.warn(node, f"this label will be shown as it is written: {mistake}")
        return text

    def condition(self, node: Node, names: Names) -> Expression:
        if isinstance(node.value, bool):
            return Expression.parse(str(node.value).lower())
        if not isinstance(node.value, str):
            found = describe(node.data())
            self.error(node, f"expected a condition such as `node == 0`, not {found}")
        elif slip := syntax_hints.foreign_template(node.value):
            self.error(node, slip)
        else:
            return self._expression(node.value.removeprefix("$"), node, names, is_condition=True)
        return BROKEN

    def formula(self, node: Node, names: Names) -> Template:
        if not node.is_scalar or node.value is None:
            self.error(node, f"expected a formula such as `i * i`, not {describe(node.data())}")
            return BROKEN
        source = node.value if isinstance(node.value, str) else node.typed
        expression = self._expression(source.removeprefix("$"), node, names | {INDEX: Symbol()})
        if INDEX in expression.names & names.keys():
            self.warn(node, f"here {INDEX} is the element's index; rename the plan's own {INDEX}")
        return Literal(expression)

    def _expression(
        self, source: str, node: Node, names: Names, is_condition: bool = False
    ) -> Expression:
        try:
            return self._sound_expression(source, node, names, is_condition)
        except PlanMistake as mistake:
            self.error(node, str(mistake))
            return BROKEN

    def _sound_expression(
        self, source: str, node: Node, names: Names, is_condition: bool = False
    ) -> Expression:
        expression = Expression.parse(source)
        _use_names(expression, names, is_condition or inference.compares(expression))
        inference.check_members(expression, {n: names[n].kind for n in expression.names})
        if is_condition:
            inference.check_condition(expression)
        for doubt in doubts_about(expression.tree):
            self.warn(node, doubt)
        asked = inference.members_of(expression, "machine")
        self.gpu_fact_reads += bool(asked & MachineView.GPU_FACTS)
        return expression

    def keys(
        self,
        model: type[BaseModel],
        node: Node,
        owner: str,
        noun: str = "key",
        also_required: Collection[str] = (),
    ) -> Node:
        """Report unknown and missing keys, and give the mapping less those left blank."""
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        required = [key for key, field in fields.items() if field.is_required()]
        required += also_required
        if not isinstance(node.value, dict):
            example = ", ".join(f"{key}: ..." for key in required or list(fields)[:1])
            found = describe(node.data())
            self.error(node, f"{owner} must be a mapping, as in {{{example}}}, not {found}")
            return node.only(())
        complaints = {key: unknown(noun, key, fields) for key in node.entries if key not in fields}
        for key, complaint in complaints.items():
            if ";" not in complaint and fields:  # Too many for `unknown`, but nothing else helps.
                complaint += f"; choose from {', '.join(sorted(fields))}"
            self.error(node.key_positions[key], f"{owner} has an {complaint}")
        # A blank `if` stays, to be refused: without it a skip would apply to every case.
        written = {key for key, value in node.entries.items() if not value.is_blank or key == "if"}
        for key in required:
            if key in node.entries and key not in written:
                self.error(node.key_positions[key], f"{owner} needs a value for {key!r}")
            elif key not in written and not any(
                c.endswith(f"{key!r}?") for c in complaints.values()
            ):
                self.error(node, f"{owner} needs the {noun} {key!r}")
        return node.only(written)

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
            self.error(where, f"{error['loc'][0]}: {hints.explain_value(error, names)}")
        return {error["loc"][0] for error in errors}


def value_errors(model: type[BaseModel], known: dict[str, Any]) -> list[ErrorDetails]:
    try:
        model.model_validate(known)
    except ValidationError as failure:
        about_keys = ("missing", "extra_forbidden", "invalid_key")
        return [e for e in failure.errors() if e["type"] not in about_keys or len(e["loc"]) > 1]
    return []


def _use_names(expression: Expression, names: Names, compared: bool) -> None:
    for name in expression.names & names.keys():
        names[name].used = True
        names[name].compared |= compared
    for name in sorted(expression.names):
        if name not in names:
            in_reach = [each for each, symbol in names.items() if not symbol.out_of_reach]
            raise PlanMistake(hints.unknown_name(name, expression, in_reach))
        if reason := names[name].out_of_reach:
            raise PlanMistake(f"{name} cannot be used here: {reason}")


def _position(where: Node | Position) -> Position:
    return where.position if isinstance(where, Node) else where
