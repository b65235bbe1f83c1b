"""Turns a test's `suite` into its last axis and its last step."""

from collections.abc import Collection
from dataclasses import replace

from planrunner.core.records import StepOutline
from planrunner.engine.program import Instruction
from planrunner.expressions import Expression
from planrunner.expressions.templates import (
    ListTemplate,
    MappingTemplate,
    Template,
    names_in,
    split_mapping,
)
from planrunner.plan.checking.checker import Checker
from planrunner.plan.checking.routines import RoutineBuilder
from planrunner.plan.matrix import Axis
from planrunner.plan.models import TEST_AXIS, Settings, SuiteKeys
from planrunner.plan.plan import InnerSuite, Pending
from planrunner.plan.yaml import Node


def inner_suite(
    keys: Pending[SuiteKeys], settings: Pending[Settings], too_late: Collection[str]
) -> InnerSuite:
    """Build the suite. It is listed under the test's `env`, less values not yet known then."""
    env = settings.values.get("env", MappingTemplate({}))

    def is_early(value: Template) -> bool:
        return not any(name in too_late for name in names_in(value))

    if not is_early(env):
        variables = split_mapping(env) or {}
        env = MappingTemplate({name: each for name, each in variables.items() if is_early(each)})
    return InnerSuite(keys, replace(settings, values={"env": env}))


def last_axis(suite: InnerSuite) -> Axis:
    """The `test` axis. Its `values` hold only its dependencies: `InnerTests` lists the tests."""
    question = ListTemplate([*suite.keys.values.values(), *suite.listing_env.values.values()])
    return Axis(TEST_AXIS, question, (), suite.keys.position)


def last_step(
    checker: Checker,
    node: Node,
    suite: InnerSuite,
    settings: Pending[Settings],
    routine: RoutineBuilder,
    rebound: Collection[str],
) -> Instruction:
    """Build the step that runs the inner test. `rebound` has the names that steps reassign."""
    from planrunner.steps.suites.running import SUITE_STEP

    arguments = {key: value for key, value in suite.keys.values.items() if key != "filter"}
    arguments[TEST_AXIS] = Expression.parse(TEST_AXIS)
    if "device" in settings.values:
        arguments["device"] = settings.values["device"]
    for name in sorted(set(names_in(MappingTemplate(arguments))).intersection(rebound)):
        checker.error(node, f"the suite needs {name}, which a step changes; rename the step's")
    routine.outline.append(StepOutline(SUITE_STEP.name, node.flow_text(), node.position.line, 0))
    routine.traits.checks = routine.traits.starts_processes = True
    routine.traits.size += 1
    return Instruction(SUITE_STEP, arguments, routine.traits.size - 1)
