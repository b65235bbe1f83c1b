"""`--resume` keeps no pass once something that it depended on has changed."""

import json
import os
from dataclasses import replace

import pytest

from planrunner.core.machine import Library
from planrunner.executor.staleness import stale_tests
from planrunner.fleet.resume import digest
from planrunner.plan.cases.fingerprint import surroundings
from planrunner.plan.loader import load_plans
from planrunner.steps.plugins import load_steps
from tests.executor.helpers import linux_only, notes, statuses
from tests.support import cli, records
from tests.support.rocm import emulated

pytestmark = linux_only

PLAN = """
    tests:
      - {name: script, steps: [exec: [sh, scripts/check.sh]]}
      - {name: variable, steps: [assert: machine.env.LEVEL != 'bad']}
      - {name: slow, steps: [sleep: 300ms, assert: true]}
    """


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The plans are in a folder of their own, and `exec` starts outside it."""
    for folder in ("plans", "scripts", "bin"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    load_steps([])
    return tmp_path


def digests(here, step, params="{}"):
    """For a run, and for a fleet."""
    text = f"params: {params}\ntests:\n- name: t\n  steps:\n  - {step}\n  - assert: true"
    (plan,) = load_plans([cli.write_plan(here / "plans", text)])
    values = {param.name: param.value.evaluate({}) for param in plan.params}
    return surroundings(plan.tests[0], values, "salt"), digest([plan], [], [])


def test_a_changed_script_variable_or_timeout_is_run_again(here):
    def resume(level, *flags):
        flags = ("plans", "--backend", "none", "--resume", *flags)
        results = cli.run(*flags, cwd=here, env={"LEVEL": level})
        return results, [name for name, status in statuses(results).items() if status != "passed"]

    cli.write_plan(here / "plans", PLAN)
    (here / "scripts/check.sh").write_text("true")
    first, bad = resume("a secret")
    assert not bad and "a secret" not in json.dumps(first.lines)

    (here / "scripts/check.sh").write_text("false")
    second, bad = resume("bad")
    assert sorted(bad) == ["script", "variable"] and "1 result carried over" in notes(second)

    third, bad = resume("bad", "--timeout", "100ms")
    assert "slow" in bad and "--timeout changed" in notes(third)


@pytest.mark.parametrize(
    ("step", "file", "counts"),
    [
        ("exec: [bash, -e, scripts/check]", "scripts/check", True),
        ("exec: [sh, -c, 'cd . && python3 tool.py --fast']", "tool.py", True),
        ("exec: {argv: [numactl, -N0, installed], exit_code: 1}", "bin/installed", True),
        ("exec: [sh, $script]", "scripts/given.sh", True),
        ("""exec: [sh, "$('scripts/' + name + '.sh')"]""", "scripts/x.sh", True),
        ("exec: [sh, -c, 'echo ran >> log.txt']", "log.txt", False),
        ("exec: [touch, marker]", "marker", False),
    ],
)
def test_what_exec_runs_counts_and_what_it_writes_does_not(here, step, file, counts):
    found = []
    for text in ("true", "false"):
        (here / file).write_text(text)
        (here / file).chmod(0o755 if file.startswith("bin") else 0o644)
        found.append(digests(here, step, "{script: scripts/given.sh, name: x}"))
    assert [old != new for old, new in zip(*found, strict=True)] == [counts, counts]


@pytest.mark.parametrize(
    ("step", "others_count"),
    [
        ("assert: machine.env.LEVEL != ''", False),
        ("assert: machine.env['LEVEL'] != ''", False),
        ("""assert: machine.env.get("LEVEL", '') != ''""", False),
        ("assert: ('LEVEL' in machine.env)", False),
        ("exec: [sh, -c, 'test ${LEVEL} = 1']", False),
        ("exec: [sh, scripts/level]", False),
        ("assert: machine.env.get('LE' + 'VEL') != ''", True),
    ],
)
def test_the_variables_that_a_test_reads_count(here, monkeypatch, step, others_count):
    (here / "scripts/level").write_text("test $LEVEL = 1")
    found = []
    for level, job in ("11", "12", "22"):
        monkeypatch.setenv("LEVEL", level)
        monkeypatch.setenv("JOB_ID", job)
        found.append(digests(here, step))
    assert (found[0] != found[1]) == others_count
    assert all(old != new for old, new in zip(found[1], found[2], strict=True))


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"libraries": (Library("/rocm/hip.so", "b"),)}, "libraries changed (now /rocm/hip.so)"),
        ({"libraries": (Library("/mine/hip.so", "a"),)}, "libraries changed (now /mine/hip.so)"),
        ({"rocm_version": (6, 3, 4)}, "versions changed"),
    ],
)
def test_another_runtime_makes_every_result_stale(change, why):
    machine = records.machine(libraries=(Library("/rocm/hip.so", "a"),), rocm_version=(6, 3, 3))
    old = records.header([records.case()], machine=machine)
    assert not stale_tests(old, old)
    assert why in stale_tests(old, replace(old, machine=replace(machine, **change)))[records.PINNED]


def test_a_journal_of_the_first_release_keeps_what_is_known_to_be_fresh(run):
    plan = """
        tests:
          - {name: plain, steps: [assert: true]}
          - {name: variable, steps: [assert: machine.env.get('LEVEL') != 'bad']}
        """
    first = run(plan)
    for key in ("selection", "left_out", "has_unreached", "repeat", "plan_digest"):
        del first.header[key]
    for test in first.header["tests"]:
        del test["surroundings"]
    (first.out / "results.jsonl").write_text("".join(f"{json.dumps(x)}\n" for x in first.lines))

    results = run(plan, "--resume", LEVEL="bad")
    assert results.cases[0] == first["plain"] and results["variable"]["status"] == "failed"


def test_an_emulated_run_records_its_runtime_and_can_be_resumed_and_rerun(run):
    plan = "tests: [{name: t, steps: [assert: len(machine.gpus) == 3]}]"
    flags = ("--backend", "emulated", "--emulated-gpus", "3")
    first = run(plan, *flags, **emulated())
    assert first.header["simulated"] and " ".join(flags) in " ".join(first.header["rerun"])
    second = run(plan, *flags, "--resume", **emulated())
    assert "1 result carried over" in notes(second)

    library = second.header["machine"]["libraries"][0]
    journal = second.out / "results.jsonl"
    journal.write_text(journal.read_text().replace(library["sha256"], "that of an older build"))
    third = run(plan, *flags, "--resume", **emulated())
    assert f"run again: the runtime libraries changed (now {library['path']})" in notes(third)
