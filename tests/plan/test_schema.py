import json

import pytest
from jsonschema import Draft7Validator

from planrunner.plan.yaml import read_text
from tests.plan.helpers import problems, with_plan_keys, with_steps, with_test_keys
from tests.plan.valid import VALID
from tests.support.cli import PLANS, planrunner
from tests.support.needs import ROOT

TEXT = (ROOT / "schemas/plan.schema.json").read_text(encoding="utf-8")
SCHEMA = json.loads(TEXT)
STEPS = SCHEMA["definitions"]["step"]["else"]["properties"]
FILES = [
    *sorted(PLANS.glob("*.yaml")),
    *sorted(PLANS.glob("lib/*.yaml")),
    ROOT / "planrunner/cli/commands/starter.yaml",
    ROOT / "tests/fixtures/plan-v1.yaml",
]


def as_an_editor_sees(node):
    """Editors read YAML 1.2 as well, but to them 4MiB is text."""
    if node.is_scalar:
        has_unit = type(node.value).__name__ in ("Size", "Duration", "Percent")
        return node.typed if has_unit else node.value
    if node.is_list:
        return [as_an_editor_sees(item) for item in node.items]
    return {str(key): as_an_editor_sees(item) for key, item in node.entries.items()}


def complaints(text):
    plan = as_an_editor_sees(read_text(text, "plan.yaml").root)
    return [f"{e.json_path}: {e.message}" for e in Draft7Validator(SCHEMA).iter_errors(plan)]


def test_the_file_is_what_the_command_prints(tmp_path):
    done = planrunner("schema", cwd=tmp_path)
    is_current = done.stdout == TEXT
    assert is_current, "run: planrunner schema > schemas/plan.schema.json"
    assert done.stderr == ""


def test_it_is_a_valid_schema():
    Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_it_accepts_the_projects_plans(path):
    assert complaints(path.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize("text", VALID)
def test_it_accepts_every_form_that_planrunner_does(text):
    assert complaints(text) == []


def test_it_allows_an_expression_for_every_argument_but_a_list_of_steps():
    validator = Draft7Validator(SCHEMA)
    refusing = {
        argument
        for step in STEPS.values()
        for argument, schema in step.get("anyOf", [{}])[0].get("properties", {}).items()
        if not validator.evolve(schema=schema).is_valid("$x")
    }
    assert refusing == {"steps", "else"}


@pytest.mark.parametrize(
    "text",
    [
        with_plan_keys("version: 2"),
        with_plan_keys("defaults: {timout: 1s}"),
        with_plan_keys("params: [{name: n, type: szie}]"),
        with_plan_keys("param: {a: 1}"),
        with_plan_keys("procedures: {p: {step: [barrier]}}"),
        with_test_keys("timout: 1s"),
        with_test_keys("timeout: soon"),
        with_test_keys("threads: 0"),
        with_test_keys("coverage: pairs"),
        with_test_keys("requires: {gpu: 1}"),
        with_test_keys("skip: {if: true}"),
        with_steps("- asert: true"),
        with_steps("- as: x"),
        with_steps("- numa.alloc"),
        with_steps("- numa.alloc: 4M"),
        with_steps("- numa.alloc: {sise: 1}"),
        with_steps("- numa.set_policy: {mode: bnd}"),
        with_steps("- numa.run_on: {nodes: 0, cpus: 0}"),
        with_steps("- hip.host_malloc: {size: 1, flags: [maped]}"),
        with_steps("- hip.malloc: 1\n  expect_status: hipErrorInvalidValu"),
        with_steps("- timed: [asert: true]"),
    ],
)
def test_it_rejects_the_typos_that_planrunner_does(text):
    assert complaints(text)
    assert problems(text)


def keys_without_help(schema):
    if isinstance(schema, dict):
        properties = schema.get("properties", {})
        yield from (key for key, each in properties.items() if not each.get("description"))
        schema = [*properties.values(), *(v for k, v in schema.items() if k != "properties")]
    for part in schema if isinstance(schema, list) else ():
        yield from keys_without_help(part)


def test_every_step_and_key_has_help():
    assert "hip.host_malloc" in STEPS
    assert list(keys_without_help(SCHEMA)) == []
