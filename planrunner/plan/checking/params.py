"""Checks a plan's params: how they are declared, and the values that they are given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from planrunner.core.errors import PlanMistake, Position
from planrunner.core.text import unknown
from planrunner.core.values import describe
from planrunner.expressions.templates import Literal
from planrunner.plan.checking.bindings import Binding, Bindings
from planrunner.plan.checking.checker import Checker
from planrunner.plan.checking.names import Names
from planrunner.plan.checking.test_keys import refuse_thread
from planrunner.plan.imports import Source
from planrunner.plan.models import ParamKeys
from planrunner.plan.overrides import check_override, check_quotes
from planrunner.plan.param_types import ORDERED, PARSERS, ParamType
from planrunner.plan.plan import Param
from planrunner.plan.yaml import Node


class _Declaration(NamedTuple):
    name: str
    position: Position
    default: Node
    type: ParamType | None = None
    description: str = ""


class Params:
    """Checks params and adds them to `names`. Call `finish` after checking every use."""

    def __init__(
        self,
        checker: Checker,
        sources: Sequence[Source],
        overrides: Mapping[str, Node],
        names: Names,
    ) -> None:
        self._checker = checker
        self._declared = _merged(checker, sources)
        self._given = Node({}, Position(str(sources[-1].path)))
        for name, declared in self._declared.items():
            self._given.value[name] = overrides.get(name, declared.default)
            self._given.key_positions[name] = declared.position
            if name in overrides:
                is_list = declared.type.is_list if declared.type else bool(declared.default.items)
                check_override(checker, name, overrides[name], is_list)
                if not declared.type:
                    check_quotes(checker, name, declared.default, overrides[name])
        self._bindings = Bindings(checker, self._given, names)
        refuse_thread(checker, self._given)

    def finish(self) -> list[Param]:
        return [self._param(binding) for binding in self._bindings.finish()]

    def _param(self, binding: Binding) -> Param:
        """Build a param. A literal's type is checked now, and an expression's when evaluated."""
        name, value, position = binding
        declared, node = self._declared[name], self._given.entries[name]
        param = Param(name, value, position, node, declared.type, declared.description)
        if isinstance(value, Literal):
            try:
                return param._replace(value=Literal(param.checked(value.value)))
            except PlanMistake as mistake:
                self._checker.error(node, str(mistake))
        return param


def _merged(checker: Checker, sources: Sequence[Source]) -> dict[str, _Declaration]:
    """Merge every file's params. A file may give a new default to one that it imports."""
    merged: dict[str, _Declaration] = {}
    for source in sources:
        for new in _declarations(checker, source.keys.get("params")):
            old = merged.get(new.name)
            if old and Path(old.position.file) not in source.imported:
                message = f"the param {new.name} is also declared at {old.position}; rename one"
                checker.error(new.position, message)
            elif old:
                merged[new.name] = new._replace(
                    type=new.type or old.type, description=new.description or old.description
                )
            else:
                merged[new.name] = new
    return merged


def _declarations(checker: Checker, params: Node | None) -> list[_Declaration]:
    if params is None:
        return []
    if params.is_list:
        return [each for item in params.items if (each := _declaration(checker, item))]
    if not isinstance(params.value, dict):
        found = describe(params.data())
        checker.error(params, f"params: expected a mapping, or a list of declarations, not {found}")
    for name, value in params.entries.items():
        if "default" in value.entries and value.entries.keys() <= ParamKeys.model_fields.keys():
            checker.warn(
                params.key_positions[name],
                f"the value of {name} is this whole mapping; to declare a type or a default, "
                f"write the params as a list, as in `- {{name: {name}, type: ..., default: ...}}`",
            )
    return [_Declaration(n, params.key_positions[n], v) for n, v in params.entries.items()]


def _declaration(checker: Checker, item: Node) -> _Declaration | None:
    if item.entries and not item.entries.keys() & ParamKeys.model_fields.keys():
        advice = (
            "write `- {name: NAME, default: VALUE}`, or `NAME: VALUE` with no dash on any param"
        )
        checker.error(item, f"params: {advice}")
        return None
    node = checker.keys(ParamKeys, item, "a param")
    keys = node.only(node.entries.keys() - checker.values(ParamKeys, node, node.data())).entries
    if "name" not in keys:
        return None
    name, blank = keys["name"], Node(None, node.position)
    description = " ".join(keys.get("description", blank).typed.split())
    default = keys.get("default", blank)
    return _Declaration(name.typed, name.position, default, _type(checker, keys), description)


def _type(checker: Checker, keys: dict[str, Node]) -> ParamType | None:
    if "type" not in keys:
        for key in keys.keys() & {"choices", "min", "max", "nullable"}:
            checker.error(keys[key], f"{key} needs a `type` beside it")
        return None
    written = keys["type"]
    name = (written.items[0] if len(written.items) == 1 else written).typed.lower()
    if name not in PARSERS:
        complaint = unknown("type", name or written.flow_text(), PARSERS)
        checker.error(written, f"{complaint} (a list of sizes is [size])")
        return None
    has_null = "default" not in keys or keys["default"].value is None
    kind = ParamType(name, written.is_list, keys["nullable"].value if "nullable" in keys else False)
    limits: dict[str, Any] = {"nullable": kind.nullable or has_null}
    for key in keys.keys() & {"choices", "min", "max"}:
        try:
            if key == "choices":
                limits[key] = tuple(ParamType(name, is_list=True).parse(keys[key].data()))
            elif name in ORDERED:
                limits[key] = PARSERS[name](keys[key].data())
            else:
                raise PlanMistake(f"only a number has one, and this param is of type {name}")
        except PlanMistake as mistake:
            checker.error(keys[key], f"{key}: {mistake}")
    return replace(kind, **limits)
