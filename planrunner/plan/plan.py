"""A plan that has passed every check that needs no machine."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ValidationError

from planrunner.core.errors import PlanMistake, Position, Problem
from planrunner.core.records import StepOutline
from planrunner.engine.kinds import explain_error
from planrunner.engine.program import Block, Procedure
from planrunner.expressions import Expression, Scope
from planrunner.expressions.templates import Template
from planrunner.plan.checking.bindings import Binding
from planrunner.plan.checking.routines import Traits
from planrunner.plan.matrix import Matrix
from planrunner.plan.models import Computed, Requires, Settings, Skip, SuiteKeys, Xfail
from planrunner.plan.param_types import ParamType
from planrunner.plan.yaml import Node

Model = TypeVar("Model", bound=Computed)


@dataclass(frozen=True, slots=True)
class Pending(Generic[Model]):
    """Keys whose expressions have not been evaluated yet."""

    model: type[Model]
    values: dict[str, Template]
    position: Position
    condition: Expression | None = None

    def applies(self, scope: Scope) -> bool:
        return self.condition is None or self.condition.holds(scope)

    def resolve(self, scope: Scope) -> Model:
        values = {key: value.evaluate(scope) for key, value in self.values.items()}
        try:
            return self.model.model_validate(values)
        except ValidationError as failure:
            error = failure.errors()[0]
            raise PlanMistake(f"{error['loc'][0]}: {explain_error(error)}") from None


class InnerSuite(NamedTuple):
    keys: Pending[SuiteKeys]
    listing_env: Pending[Settings]
    """As much of the test's `env` as is known when the program is asked for its tests."""


@dataclass(frozen=True, slots=True)
class Test:
    __test__ = False  # for pytest, which collects by name

    id: str
    description: str
    position: Position
    tags: list[str]
    requires: Pending[Requires] | None
    matrix: Matrix
    lets: list[Binding]
    skips: list[Pending[Skip]]
    xfails: list[Pending[Xfail]]
    settings: Pending[Settings]
    steps: Block
    outline: list[StepOutline | Procedure]
    traits: Traits
    sources: list[Node]
    """Its definition and those of its procedures."""
    suite: InnerSuite | None = None


class Param(NamedTuple):
    name: str
    value: Template
    position: Position
    written: Node
    """Its default, or what `--set` or `--params` gave it."""
    type: ParamType | None
    description: str

    def checked(self, value: object) -> Any:
        """Parse a value as the param's type, or raise `PlanMistake`."""
        try:
            return self.type.parse(value) if self.type else value
        except PlanMistake as mistake:
            about = f" ({self.description.removesuffix('.')})" if self.description else ""
            raise PlanMistake(f"the param {self.name}{about}: {mistake}") from None


class Plan(NamedTuple):
    path: Path
    name: str
    imports: list[Path]
    """Every file that it imports, directly or not."""
    params: list[Param]
    expect_machine: list[tuple[Expression, Position]]
    tests: list[Test]
    reads_gpu_facts: bool
    """Whether its params or `expect_machine` ask about GPUs."""
    warnings: list[Problem]


def need_gpu(plans: Iterable[Plan], tests: Iterable[Test]) -> bool:
    """Whether these tests of these plans would come out otherwise on a machine with no GPU."""
    return any(plan.reads_gpu_facts for plan in plans) or any(
        test.traits.uses_gpu or test.traits.reads_gpu_facts for test in tests
    )
