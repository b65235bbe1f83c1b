"""Checks one test."""

from planrunner.core.text import shorten
from planrunner.engine.kinds import Form, kind_of
from planrunner.expressions.templates import Literal
from planrunner.plan.checking import dataflow, suite_key
from planrunner.plan.checking.bindings import Bindings
from planrunner.plan.checking.checker import Checker
from planrunner.plan.checking.matrices import MatrixBuilder
from planrunner.plan.checking.names import Feed, Names, Symbol
from planrunner.plan.checking.procedures import Procedures
from planrunner.plan.checking.routines import RoutineBuilder
from planrunner.plan.ids import make_test_id
from planrunner.plan.models import TEST_AXIS, Requires, Settings, Skip, SuiteKeys, TestKeys, Xfail
from planrunner.plan.plan import Model, Pending, Test
from planrunner.plan.yaml import Node

THREAD = "thread"
_GPU_SETTINGS = ("device", "visible_gpus")


def build_test(
    checker: Checker, node: Node, plan_name: str, shared: Names, procedures: Procedures
) -> Test | None:
    name = node.entries["name"].typed if "name" in node.entries else ""
    owner = f"the test {shorten(name, 60)}" if name else "this test"
    has_suite = "suite" in node.entries and not node.entries["suite"].is_blank
    node = checker.keys(TestKeys, node, owner, also_required=() if has_suite else ("steps",))
    reads_before = checker.gpu_fact_reads
    fixed = node.only(node.entries.keys() - Settings.model_fields.keys()).data()
    node = node.only(node.entries.keys() - checker.values(TestKeys, node, fixed))
    keys, blank = node.entries, Node({}, node.position)

    matrix = MatrixBuilder(checker, node, shared)
    names = shared | matrix.axes
    lets = Bindings(checker, keys.get("let", blank), names)
    refuse_thread(checker, keys.get("matrix", blank), keys.get("let", blank))
    requires = _pending(checker, Requires, keys.get("requires", blank), "requires", shared)
    skips = [_pending(checker, Skip, n, "skip", names) for n in _listed(keys.get("skip"))]
    xfails = [_pending(checker, Xfail, n, "xfail", names) for n in _listed(keys.get("xfail"))]
    settings = _pending(checker, Settings, node.only(Settings.model_fields), "this test", names)
    routine = RoutineBuilder(checker, procedures.find, shared)
    before = names | {THREAD: Symbol()}
    steps = routine.build(keys.get("steps"), after := dict(before))
    suite = None
    if "suite" in keys:
        suite_keys = _pending(checker, SuiteKeys, keys["suite"], "suite", matrix.names_for_suite)
        too_late = [TEST_AXIS, *keys.get("let", blank).entries]
        suite = suite_key.inner_suite(suite_keys, settings, too_late)
        rebound = [each for each in before if after[each] is not before[each]]
        steps += (suite_key.last_step(checker, keys["suite"], suite, settings, routine, rebound),)
    built_lets = lets.finish()
    is_pairwise = str(fixed.get("coverage")).lower() == "pairwise"
    built_matrix = matrix.build(is_pairwise, suite_key.last_axis(suite) if suite else None)

    traits = routine.traits
    traits.uses_gpu |= any(keys.get(key, blank).value not in ({}, None) for key in _GPU_SETTINGS)
    traits.reads_gpu_facts |= checker.gpu_fact_reads > reads_before or bool(
        requires.values.keys() & {"gpus", "pools", "vendor"}
    )
    if steps and not traits.checks:
        checker.warn(node, "this test has no check, so its cases will be errors; add an assert")
    test = Test(
        id=make_test_id(plan_name, name),
        description=keys.get("description", blank).typed,
        position=node.position,
        tags=_tags(checker, keys.get("tags")),
        requires=requires if requires.values else None,
        matrix=built_matrix,
        lets=built_lets,
        skips=skips,
        xfails=xfails,
        settings=settings,
        steps=steps,
        outline=routine.outline,
        traits=traits,
        sources=[node, *(procedures.definitions[each] for each in sorted(traits.procedures))],
        suite=suite,
    )
    return test if name else None


def refuse_thread(checker: Checker, *mappings: Node) -> None:
    for mapping in mappings:
        if THREAD in mapping.entries:
            message = f"{THREAD} is the number of each of a test's threads; choose another name"
            checker.error(mapping.key_positions[THREAD], message)


def _listed(node: Node | None) -> list[Node]:
    return node.one_or_many if node else []


def _tags(checker: Checker, node: Node | None) -> list[str]:
    for tag in _listed(node):
        if not tag.typed or "," in tag.typed:
            checker.error(tag, "tags: expected a word, or a list of words such as [host, slow]")
    return [tag.typed for tag in _listed(node)]


def _pending(
    checker: Checker, model: type[Model], node: Node, owner: str, names: Names
) -> Pending[Model]:
    node = checker.keys(model, node, owner)
    values = {}
    for key, field in model.model_fields.items():
        if key in node.entries:
            kind = kind_of(field.rebuild_annotation())
            as_text = kind is not None and kind.form is Form.TEXT
            value = values[key] = checker.template(node.entries[key], names, as_text)
            if not isinstance(value, Literal):
                fed = {Feed(model, key, kind.words if kind else ())}
                dataflow.follow(checker, node.entries[key], value, fed, names)
    known = {key: value.value for key, value in values.items() if isinstance(value, Literal)}
    checker.values(model, node, known, names)
    condition = checker.condition(node.entries["if"], names) if "if" in node.entries else None
    return Pending(model, values, node.position, condition)
