"""From files to checked plans. Nothing here runs anything, or looks at the machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from planrunner.core.errors import InvalidInput, Position, Problem
from planrunner.core.expressions.machine_view import MachineView
from planrunner.core.text import unknown
from planrunner.plan.checker import Checker
from planrunner.plan.models import PlanKeys
from planrunner.plan.names import Names, Symbol
from planrunner.plan.plan import Plan, Test
from planrunner.plan.procedures import Procedures
from planrunner.plan.tests import bindings, build_test, follow_bindings, refuse_thread
from planrunner.plan.yaml import Node, read_file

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
    if problems := problems + _repeated_tests(plans):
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


def _repeated_tests(plans: list[Plan]) -> list[Problem]:
    first_with: dict[str, Test] = {}
    return [
        Problem(
            test.position, f"{test.id} is also the id of the test at {first.position}; rename one"
        )
        for plan in plans
        for test in plan.tests
        if (first := first_with.setdefault(test.id, test)) is not test
    ]


def build_plan(root: Node, path: Path, overrides: Mapping[str, Node]) -> Plan:
    checker = Checker()
    try:
        plan = _build(checker, root, path, overrides)
    except RecursionError:
        raise InvalidInput.at(root.position, "this plan nests too deeply; flatten it") from None
    if plan is None or not all(problem.is_warning for problem in checker.problems):
        raise InvalidInput(problem for problem in checker.problems if not problem.is_warning)
    return plan


def _build(checker: Checker, root: Node, path: Path, overrides: Mapping[str, Node]) -> Plan | None:
    if not checker.keys(PlanKeys, root, "a plan"):
        return None
    bad = checker.values(PlanKeys, root, root.data())
    if "version" in bad:
        return None
    keys = {key: node for key, node in root.entries.items() if key not in bad}
    blank = Node({}, root.position)
    name = keys["name"].typed if "name" in keys else path.stem

    names: Names = {"machine": Symbol(MachineView)}
    declared = keys.get("params", blank)
    given = {key: overrides.get(key, default) for key, default in declared.entries.items()}
    params_node = Node(given, declared.position, key_positions=declared.key_positions)
    params = bindings(checker, params_node, names)
    refuse_thread(checker, [params_node])
    conditions = keys["expect_machine"].one_or_many if "expect_machine" in keys else []
    expect_machine = [(checker.condition(node, names), node.position) for node in conditions]
    reads_gpu_facts = checker.gpu_fact_reads > 0

    procedures = Procedures(checker, keys.get("procedures", blank).entries, names)
    nodes = keys.get("tests", blank).items
    tests = [build_test(checker, node, name, names, procedures) for node in nodes]
    procedures.check_unused()
    follow_bindings(checker, params_node, params, names)
    warnings = sorted(set(checker.problems))
    built = [test for test in tests if test]
    return Plan(path, name, params, expect_machine, built, reads_gpu_facts, warnings)
