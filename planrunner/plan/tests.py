"""Checks one test."""

from typing import Any

from planrunner.core.expressions.templates import Literal
from planrunner.core.text import shorten
from planrunner.plan import feeds
from planrunner.plan.checker import Checker
from planrunner.plan.ids import make_test_id
from planrunner.plan.matrix_builder import MatrixBuilder
from planrunner.plan.models import Requires, Settings, Skip, TestKeys, Xfail
from planrunner.plan.names import Names, Symbol
from planrunner.plan.plan import Binding, Model, Pending, Test
from planrunner.plan.procedures import Procedures
from planrunner.plan.routines import RoutineBuilder, bind_in_order
from planrunner.plan.yaml import Node
from planrunner.steps.kinds import Form, kind_of

THREAD = "thread"


def build_test(
    checker: Checker, node: Node, plan_name: str, shared: Names, procedures: Procedures
) -> Test | None:
    keys = node.entries
    name = keys["name"].typed if "name" in keys else ""
    if not checker.keys(TestKeys, node, f"the test {shorten(name, 60)}" if name else "this test"):
        return None
    reads_before = checker.gpu_fact_reads
    fixed = {key: value.data() for key, value in keys.items() if key not in Settings.model_fields}
    bad = checker.values(TestKeys, node, fixed)

    matrix = MatrixBuilder(checker, node, shared)
    names = shared | matrix.axes
    lets = bindings(checker, None if "let" in bad else keys.get("let"), names)
    refuse_thread(checker, [keys.get("matrix"), keys.get("let")])
    requires = _optional(checker, Requires, node, "requires", shared)
    skips = [_pending(checker, Skip, n, "skip", names) for n in _listed(keys.get("skip"))]
    xfails = [_pending(checker, Xfail, n, "xfail", names) for n in _listed(keys.get("xfail"))]
    settings = _pending(checker, Settings, _only(node, Settings.model_fields), "this test", names)
    routine = RoutineBuilder(checker, procedures.find)
    steps = routine.build(keys.get("steps"), names | {THREAD: Symbol()})
    follow_bindings(checker, keys.get("let"), lets, names)
    built_matrix = matrix.build(pairwise=str(fixed.get("coverage")).lower() == "pairwise")

    traits = routine.traits
    traits.uses_gpu |= "device" in keys or "visible_gpus" in keys
    traits.reads_gpu_facts |= checker.gpu_fact_reads > reads_before or bool(
        requires and requires.values.keys() & {"gpus", "pools", "vendor"}
    )
    if steps and not traits.checks:
        checker.warn(node, "this test has no check, so its cases will be errors; add an assert")
    return Test(
        id=make_test_id(plan_name, name),
        description=keys["description"].typed if "description" in keys else "",
        position=node.position,
        tags=_tags(checker, keys.get("tags")),
        requires=requires,
        matrix=built_matrix,
        lets=lets,
        skips=skips,
        xfails=xfails,
        settings=settings,
        steps=steps,
        outline=routine.outline,
        traits=traits,
        sources=[node, *(procedures.definitions[each] for each in sorted(traits.procedures))],
    )


def bindings(checker: Checker, node: Node | None, names: Names) -> list[Binding]:
    """`names` gains them."""
    if node is None:
        return []
    values = bind_in_order(checker, node, names)
    return [Binding(name, value, node.entries[name].position) for name, value in values.items()]


def follow_bindings(
    checker: Checker, node: Node | None, bound: list[Binding], names: Names
) -> None:
    """Last first, since each may pass on what it feeds to one before it."""
    for binding in reversed(bound):
        if node and binding.name in names:
            fed = names[binding.name].feeds
            feeds.follow(checker, node.entries[binding.name], binding.value, fed, names)


def refuse_thread(checker: Checker, mappings: list[Node | None]) -> None:
    for mapping in mappings:
        if mapping and THREAD in mapping.entries:
            message = f"{THREAD} is the number of each of a test's threads; choose another name"
            checker.error(mapping.key_positions[THREAD], message)


def _listed(node: Node | None) -> list[Node]:
    return node.one_or_many if node else []


def _only(node: Node, keys: dict[str, Any]) -> Node:
    kept = {key: value for key, value in node.entries.items() if key in keys}
    return Node(kept, node.position, key_positions=node.key_positions)


def _tags(checker: Checker, node: Node | None) -> list[str]:
    for tag in _listed(node):
        if not tag.typed:
            checker.error(tag, "tags: expected a word, or a list of words")
    return [tag.typed for tag in _listed(node)]


def _optional(
    checker: Checker, model: type[Model], test: Node, key: str, names: Names
) -> Pending[Model] | None:
    return _pending(checker, model, test.entries[key], key, names) if key in test.entries else None


def _pending(
    checker: Checker, model: type[Model], node: Node, owner: str, names: Names
) -> Pending[Model]:
    checker.keys(model, node, owner)
    values = {}
    for key, field in model.model_fields.items():
        if key in node.entries:
            kind = kind_of(field.rebuild_annotation())
            as_text = kind is not None and kind.form is Form.TEXT
            values[key] = checker.template(node.entries[key], names, as_text)
    known = {key: value.value for key, value in values.items() if isinstance(value, Literal)}
    checker.values(model, node, known, names)
    condition = checker.condition(node.entries["if"], names) if "if" in node.entries else None
    return Pending(model, values, node.position, condition)
