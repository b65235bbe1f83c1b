"""Loads plans in this process, which is far quicker than the command line."""

import textwrap
from pathlib import Path

from planrunner.core.errors import InvalidInput
from planrunner.host.topologies import named_topology
from planrunner.plan.cases.selection import Selection
from planrunner.plan.cases.suite import Suite, check_without_machine
from planrunner.plan.loader import build_plan
from planrunner.plan.overrides import read_overrides
from planrunner.plan.yaml import read_text
from planrunner.steps.plugins import load_steps

load_steps([])

MACHINE = named_topology("mi300a-x4")
"""Nodes 0 to 3, and a GPU on each."""


def load(text, *settings):
    document = read_text(textwrap.dedent(text).removeprefix("\n"), "plan.yaml")
    return build_plan(document, Path("plan.yaml"), read_overrides([], settings).entries)


def problems(text, *settings):
    """What `validate` prints, less the file's name."""
    try:
        found = check_without_machine(load(text, *settings))
    except InvalidInput as invalid:
        found = invalid.problems
    return [str(problem).removeprefix("plan.yaml:") for problem in found]


def suite(text, *settings, machine=MACHINE, **selection):
    return Suite([load(text, *settings)], machine, Selection(**selection))


def rows(text, *settings, **options):
    """What stands between the brackets of each id."""
    return [each.partition("[")[2][:-1] for each in suite(text, *settings, **options).ids()]


def with_test_keys(keys):
    """A plan of one test. `keys` start on line 3, column 3."""
    keys = textwrap.indent(textwrap.dedent(keys).strip("\n"), "  ")
    return f"tests:\n- name: t\n{keys}\n  steps: [assert: true]\n"


def with_steps(steps):
    """A plan of one test, with a few params. `steps` start on line 5, column 3."""
    steps = textwrap.indent(textwrap.dedent(steps).strip("\n"), "  ")
    params = "params: {node: 0, size: 4MiB, d: [1], ready: true}"
    return f"{params}\ntests:\n- name: t\n  steps:\n{steps}\n  - assert: true\n"


def with_plan_keys(keys):
    return f"{keys}\ntests: [{{name: t, steps: [assert: true]}}]\n"
