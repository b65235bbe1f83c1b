"""From files to checked plans. Nothing here runs anything, or looks at the machine."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from planrunner.core.errors import InvalidInput, Position, Problem
from planrunner.core.text import unknown
from planrunner.expressions.machine_view import MachineView
from planrunner.plan.checking.bindings import Bindings
from planrunner.plan.checking.checker import Checker
from planrunner.plan.checking.names import Names, Symbol
from planrunner.plan.checking.procedures import Procedures
from planrunner.plan.checking.test_keys import build_test, refuse_thread
from planrunner.plan.models import PlanKeys
from planrunner.plan.overrides import check_override
from planrunner.plan.plan import Plan, Test
from planrunner.plan.yaml import Document, Node, read_file

_SUFFIXES = (".yaml", ".yml")


def load_plans(paths: Sequence[Path], overrides: Node | None = None) -> list[Plan]:
    """Raises `InvalidInput` with every problem of every file.

    overrides: A mapping of params, each of which one of the plans must have.
    """
    plans, problems = [], []
    for path in _plan_files(paths):
        try:
            plans.append(build_plan(read_file(path), path, overrides.entries if overrides else {}))
        except InvalidInput as invalid:
            problems += invalid.problems
    if overrides and not problems:
        problems += _unknown_params(overrides, plans)
    if problems := problems + _repeated_tests([test for plan in plans for test in plan.tests]):
        raise InvalidInput(problems)
    return plans


def _plan_files(paths: Sequence[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            found = sorted(f for f in path.glob("[!.]*") if f.suffix.lower() in _SUFFIXES)
            if not found:
                raise InvalidInput.at(Position(str(path)), "this folder has no .yaml or .yml file")
        for file in found:
            files.setdefault(file.absolute(), file)
    return list(files.values())


def _unknown_params(overrides: Node, plans: list[Plan]) -> list[Problem]:
    known = {param.name for plan in plans for param in plan.params}
    return [
        Problem(overrides.key_positions[name], unknown("param", name, known))
        for name in overrides.entries
        if name not in known
    ]


def _repeated_tests(tests: list[Test]) -> list[Problem]:
    first_with: dict[str, Test] = {}
    return [
        Problem(
            test.position, f"{test.id} is also the id of the test at {first.position}; rename one"
        )
        for test in tests
        if (first := first_with.setdefault(test.id, test)) is not test
    ]


def build_plan(document: Document, path: Path, overrides: Mapping[str, Node]) -> Plan:
    checker = Checker(document.slips)
    try:
        plan = _build(checker, document.root, path, overrides)
    except RecursionError:
        message = "this plan nests too deeply; flatten it"
        raise InvalidInput.at(document.root.position, message) from None
    if errors := [*checker.errors, *_repeated_tests(plan.tests)]:
        raise InvalidInput(errors)
    return plan


def _build(checker: Checker, root: Node, path: Path, overrides: Mapping[str, Node]) -> Plan:
    _check_version(root)
    root = checker.keys(PlanKeys, root, "a plan")
    bad = checker.values(PlanKeys, root, root.data())
    keys = root.only(root.entries.keys() - bad).entries
    blank = Node({}, root.position)
    name = keys["name"].typed if "name" in keys else path.stem

    names: Names = {"machine": Symbol(MachineView)}
    declared = keys.get("params", blank)
    given = {key: overrides.get(key, default) for key, default in declared.entries.items()}
    for key in given.keys() & overrides.keys():
        check_override(checker, key, declared.entries[key], overrides[key])
    params = Bindings(checker, replace(declared, value=given), names)
    refuse_thread(checker, declared)
    conditions = keys["expect_machine"].one_or_many if "expect_machine" in keys else []
    expect_machine = [(checker.condition(node, names), node.position) for node in conditions]
    reads_gpu_facts = checker.gpu_fact_reads > 0

    procedures = Procedures(checker, keys.get("procedures", blank).entries, names)
    nodes = keys.get("tests", blank).items
    built = [build_test(checker, node, name, names, procedures) for node in nodes]
    procedures.check_unused()
    tests = [test for test in built if test]
    warnings = sorted(checker.warnings)
    return Plan(path, name, params.finish(), expect_machine, tests, reads_gpu_facts, warnings)


def _check_version(root: Node) -> None:
    """Apart, since what else looks wrong in a plan of another version may be right there."""
    checker, version = Checker(), root.only(["version"])
    if not all(node.is_blank for node in version.entries.values()):
        checker.values(PlanKeys, version, version.data())
    if checker.errors:
        raise InvalidInput(checker.errors)
