"""`import` brings in procedures and params, and says where a file is at fault."""

import os
from pathlib import Path

import pytest

from planrunner.core import limits
from planrunner.core.errors import InvalidInput
from planrunner.fleet.resume import digest
from planrunner.plan.cases.fingerprint import fingerprint
from planrunner.plan.cases.selection import Selection
from planrunner.plan.cases.suite import Suite
from planrunner.plan.loader import load_plans
from planrunner.plan.overrides import read_overrides
from tests.plan.helpers import MACHINE
from tests.support import cli

TESTS = "tests: [{name: t, steps: [call: p]}]\n"
PROCEDURE = "procedures: {p: {steps: [assert: true]}}\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def load(*settings, path="plan.yaml"):
    return load_plans([Path(path)], read_overrides([], settings))


def problems(*settings, path="plan.yaml"):
    with pytest.raises(InvalidInput) as invalid:
        load(*settings, path=path)
    return [str(problem) for problem in invalid.value.problems]


def params(*settings):
    (bound,) = Suite(load(*settings), MACHINE, Selection()).tests
    return {name: value for name, value in bound.shared.items() if name != "machine"}


def test_a_file_reached_by_two_routes_counts_once_and_its_tests_stay_behind():
    write(
        {
            "plan.yaml": f"import: [lib/a.yaml, lib/b.yaml]\n{TESTS}",
            "lib/a.yaml": "import: c.yaml\n",
            "lib/b.yaml": "import: [../lib/c.yaml]\n",
            "lib/c.yaml": f"{PROCEDURE}tests: [{{name: theirs, steps: [call: p]}}]\n",
        }
    )
    (plan,) = load()
    assert [test.id for test in plan.tests] == ["plan/t"]
    assert [path.name for path in plan.imports] == ["c.yaml", "a.yaml", "b.yaml"]


def test_an_imported_param_takes_a_new_default_or_a_setting_and_keeps_its_type():
    library = "params: [{name: n, type: count, default: 1}, {name: twice, default: $(2 * n)}]\n"
    write(
        {"plan.yaml": f"import: a.yaml\nparams: {{n: 2}}\n{TESTS}", "a.yaml": library + PROCEDURE}
    )
    assert params() == {"n": 2, "twice": 4}
    assert params("n=5") == {"n": 5, "twice": 10}
    assert problems("n=x") == [
        "--set n:1:1: the param n: expected a whole number, not the text 'x'"
    ]


@pytest.mark.parametrize(
    ("imports", "files", "problem"),
    [
        ("a.yaml", {}, "plan.yaml:1:9: cannot import a.yaml: there is no such file; its name is"),
        ("pool.yml", {"pool.yaml": PROCEDURE}, "plan.yaml:1:9: cannot import pool.yml: there is "
         "no such file; did you mean 'pool.yaml'?"),
        (".", {}, "plan.yaml:1:9: cannot import .: it is not a regular file"),
        ("$name", {}, "plan.yaml:1:9: cannot import $name: a file's name is taken as written"),
        ("lib\\a.yaml", {}, "plan.yaml:1:9: cannot import lib\\a.yaml: there is no such file; sep"),
        ('"a\\0"', {}, "plan.yaml:1:9: cannot import a\0: there is no such file"),
        ("[{a: b}]", {}, "plan.yaml:1:10: import: expected a file"),
        ("plan.yaml", {}, "plan.yaml:1:9: imports form a cycle (plan.yaml -> plan.yaml)"),
        ("a.yaml", {"a.yaml": "import: b.yaml", "b.yaml": "\nimport: a.yaml"},
         "b.yaml:2:9: imports form a cycle (a.yaml -> b.yaml -> a.yaml)"),
        ("a.yaml", {"a.yaml": "procedures: {p: {steps: [assert: x]}}"},
         "a.yaml:1:34: unknown name"),
        ("a.yaml", {"a.yaml": f"version: 2\n{PROCEDURE}"}, "a.yaml:1:10: version: this planrunner"),
        ("a.yaml", {"a.yaml": ""}, "a.yaml:1:1: this file is empty"),
        ("[a.yaml, b.yaml]", {"a.yaml": PROCEDURE, "b.yaml": TESTS},
         "plan.yaml:1:18: b.yaml has no procedures or params"),
        ("[a.yaml, b.yaml]", {"a.yaml": PROCEDURE, "b.yaml": PROCEDURE},
         "b.yaml:1:14: the procedure p is also at a.yaml:1:14"),
        ("[a.yaml, b.yaml]", {"a.yaml": "params: {n: 1}", "b.yaml": "params: {n: 2}\n" + PROCEDURE},
         "b.yaml:1:10: the param n is also declared at a.yaml:1:10"),
    ],
)  # fmt: skip
def test_a_mistake_is_reported_once_where_it_is(imports, files, problem):
    write({"plan.yaml": f"import: {imports}\n{TESTS}", **files})
    (found,) = problems()
    assert found.startswith(problem)


def test_a_pipe_is_not_waited_for():
    os.mkfifo("a.yaml")
    write({"plan.yaml": f"import: a.yaml\n{TESTS}"})
    assert "not a regular file" in problems()[0]


def test_the_number_of_files_has_a_limit():
    write({f"{n}.yaml": f"import: {n + 1}.yaml" for n in range(limits.IMPORTS)})
    write({f"{limits.IMPORTS}.yaml": PROCEDURE, "plan.yaml": f"import: 1.yaml\n{TESTS}"})
    assert len(load()[0].imports) == limits.IMPORTS
    write({"plan.yaml": f"import: 0.yaml\n{TESTS}"})
    assert "at most 64 files" in problems()[0]


def test_a_folder_may_hold_a_file_without_tests_only_if_a_plan_imports_it():
    write({"plan.yaml": f"import: a.yaml\n{TESTS}", "a.yaml": PROCEDURE})
    assert [plan.name for plan in load(path=".")] == ["plan"]
    write({"b.yaml": PROCEDURE})
    assert problems(path=".") == [
        "b.yaml:1:1: a plan needs the key 'tests'; "
        "if this file is for `import`, name a plan that imports it"
    ]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("lib/a.yaml", "true", "1 > 0"), ("lib/k.hip", "1", "2"), ("lib/k.h", "1", "2")],
)
def test_an_edit_to_what_is_imported_makes_results_stale_here_and_in_a_fleet(file, old, new):
    def digests():
        (plan,) = load()
        return fingerprint(plan.tests[0], {}, Path.cwd(), []), digest([plan], [], [])

    write(
        {
            "plan.yaml": f"import: lib/a.yaml\n{TESTS}",
            "lib/a.yaml": "procedures: {p: {steps: [kernel.compile: {file: k.hip}, assert: true]}}",
            "lib/k.hip": '#include "k.h"\n// 1',
            "lib/k.h": "// 1",
        }
    )
    before = digests()
    assert digests() == before
    write({file: Path(file).read_text().replace(old, new)})
    assert not set(digests()) & set(before)


def test_an_imported_step_finds_files_beside_its_own_and_is_reported_there(tmp_path):
    library = """procedures:
      p:
        steps:
          - parallel: {in: 1, steps: [kernel.compile: {file: k.hip}]}
      hang:
        steps: [assert: true, sleep: 9s]
    """
    plan = """import: lib/a.yaml
tests:
  - {name: imported, steps: [call: p, assert: true]}
  - {name: own, steps: [call: {procedure: nothing}, kernel.compile: {file: k.hip}, assert: true]}
  - {name: hangs, timeout: 1s, steps: [call: hang]}
"""
    write({"plan.yaml": plan, "lib/a.yaml": library + "  nothing: {steps: [assert: true]}"})
    results = cli.run("plan.yaml", "--backend", "sim", cwd=tmp_path)
    assert f"cannot read {tmp_path}/lib/k.hip" in results["imported"]["message"]
    assert f"cannot read {tmp_path}/k.hip" in results["own"]["message"]
    assert "in sleep (lib/a.yaml:6)" in results["hangs"]["message"]
    assert "at: lib/a.yaml:4 kernel.compile" in (results.out / "junit.xml").read_text()
    assert "plan.yaml:4 kernel.compile" in results.done.stdout
