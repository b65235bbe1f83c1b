"""From files to checked plans. Nothing here runs anything, or looks at the machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from planrunner.core.errors import InvalidInput, Position, Problem
from planrunner.core.text import unknown
from planrunner.expressions.machine_view import MachineView
from planrunner.plan.checking.checker import Checker
from planrunner.plan.checking.defaults import Defaults
from planrunner.plan.checking.names import Names, Symbol
from planrunner.plan.checking.params import Params
from planrunner.plan.checking.procedures import Procedures
from planrunner.plan.checking.test_keys import build_test
from planrunner.plan.imports import read_sources
from planrunner.plan.plan import Plan, Test
from planrunner.plan.yaml import Document, Node, read_file

_SUFFIXES = (".yaml", ".yml")


def load_plans(paths: Sequence[Path], overrides: Node | None = None) -> list[Plan]:
    """Load and check plans. Raises `InvalidInput` with every problem of every file.

    overrides: A mapping of params, each of which one of the plans must have.
    """
    given = overrides.entries if overrides else {}
    plans, problems, without_tests = [], [], {}
    for path in _plan_files(paths):
        try:
            root, _ = document = read_file(path)
            if "tests" not in root.entries and root.entries.keys() & {"procedures", "params"}:
                without_tests[path] = document
            else:
                plans.append(build_plan(document, path, given))
        except InvalidInput as invalid:
            problems += invalid.problems
    if not problems:
        problems += _not_imported(without_tests, plans, given)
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
            found = _yaml_files(path) or _yaml_files(path / "plans")  # as `init` lays it out
            if not found:
                raise InvalidInput.at(Position(str(path)), "this folder has no .yaml or .yml file")
        for file in found:
            files.setdefault(file.absolute(), file)
    return list(files.values())


def _yaml_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in _SUFFIXES)


def _not_imported(
    without_tests: dict[Path, Document], plans: list[Plan], overrides: Mapping[str, Node]
) -> list[Problem]:
    """Report the files with no tests that no plan imports, as broken plans."""
    imported = {path.resolve() for plan in plans for path in plan.imports}
    problems: list[Problem] = []
    for path, document in without_tests.items():
        try:
            if path.resolve() not in imported:
                build_plan(document, path, overrides)
        except InvalidInput as invalid:
            advice = "; if this file is for `import`, name a plan that imports it"
            problems += (
                each._replace(message=each.message + advice * each.message.endswith("key 'tests'"))
                for each in invalid.problems
            )
    return problems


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
    *imported, own = sources = read_sources(checker, root, path)
    keys, blank = own.keys, Node({}, root.position)
    name = keys["name"].typed if "name" in keys else path.stem

    names: Names = {"machine": Symbol(MachineView)}
    params = Params(checker, sources, overrides, names)
    conditions = keys["expect_machine"].one_or_many if "expect_machine" in keys else []
    expect_machine = [(checker.condition(node, names), node.position) for node in conditions]
    reads_gpu_facts = checker.gpu_fact_reads > 0

    procedures = Procedures(checker, sources, names)
    defaults, tests = Defaults(checker, keys.get("defaults", blank)), []
    for written in keys.get("tests", blank).items:
        with defaults.applied_to(written) as node:
            if test := build_test(checker, node, name, names, procedures):
                tests.append(test)
    defaults.finish()
    procedures.check_unused()
    return Plan(
        path=path,
        name=name,
        imports=[source.path for source in imported],
        params=params.finish(),
        expect_machine=expect_machine,
        tests=tests,
        reads_gpu_facts=reads_gpu_facts,
        warnings=sorted(checker.warnings),
    )
