"""`--baseline`, `--waivers`, `--prometheus` and `--keep`, from the command line."""

import json
import shutil

import pytest

from planrunner.cli.monitoring import exporting
from planrunner.core.errors import InvalidInput
from planrunner.core.waivers import Waiver
from planrunner.plan.waivers import load_waivers
from tests.rule.world import command
from tests.support import cli

PLAN = """
tests:
  - name: link
    matrix: {gpu: $machine.gpus}
    steps:
      - assert: gpu >= 0
      - metric:
          name: rate
          value: $12 if str(gpu) == machine.env.SLOW else 25
          better: higher
"""


def machine(cpus="0-7", second=None, driver=(6, 8)):
    gpus = [
        {"name": "MI210", "node": node, "pci": f"c{node}:00.0", "total_bytes": "64GiB"}
        | {"serial": f"S{node}"}
        for node in (0, 1)
    ]
    gpus[1] |= second or {}
    nodes = [
        {"id": 0, "cpus": cpus, "total_bytes": "8GiB"},
        {"id": 1, "cpus": "8-15", "total_bytes": "8GiB"},
    ]
    return json.dumps({"nodes": nodes, "gpus": gpus, "driver_version": driver})


def run_on(folder, description, *flags, slow="none"):
    cli.write_plan(folder, description, "machine.json")
    flags = ("--topology", "machine.json", *flags)
    return cli.run_text(PLAN, *flags, cwd=folder, env={"SLOW": slow})


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    results = run_on(tmp_path_factory.mktemp("good"), machine())
    assert results.exit_code == 0
    return results.out


def test_a_node_with_everything_wrong_has_each_part_named_in_its_journal(tmp_path, good):
    bad = machine("0-3", {"name": "MI100", "node": 0, "total_bytes": "1GiB"}, driver=(6, 2))
    results = run_on(tmp_path, bad, "--baseline", good, slow="0")
    assert results.exit_code == 3
    assert [case["id"].partition("/")[2] for case in results.having("failed")] == [
        "run[baseline GPU 0000:c1:00.0]",
        "run[baseline CPUs of node 0]",
        "run[baseline Driver]",
        "link[gpu=0]",
    ]
    verdict = (results.out / "verdict.txt").read_text()
    assert verdict.startswith("GPU 1 (0000:c1:00.0, serial S1): MI100 (")
    assert cli.planrunner("report", "results", cwd=tmp_path).returncode == 3


def test_carrying_on_clears_a_difference_only_by_repair_or_by_waiver(tmp_path, good):
    old, flags = machine(driver=(6, 2)), ("--baseline", good, "--resume")
    assert run_on(tmp_path, old, "--resume", slow="1").exit_code == 0
    results = run_on(tmp_path, old, *flags, slow="1")
    assert (results.exit_code, results.counts) == (3, {"failed": 2, "passed": 1})
    refusal = run_on(tmp_path, old, "--rerun-failed", slow="1")
    assert refusal.exit_code == 2 and "give --baseline again" in refusal.done.stderr
    cli.write_plan(tmp_path, "- {what: driver, reason: to be updated}", "waivers.yaml")
    results = run_on(tmp_path, old, *flags, "--waivers", "waivers.yaml")
    assert (results.exit_code, results.counts) == (0, {"passed": 2})
    assert "waived (to be updated): Driver: 6.2" in results.done.stdout


def test_report_judges_afterwards_and_leaves_no_verdict_if_it_cannot(tmp_path, good):
    out = run_on(tmp_path, machine(), slow="1").out
    report = ("report", "results", "--baseline")
    assert cli.planrunner(*report, good, cwd=tmp_path).returncode == 1
    assert "serial S1): plan/link: rate is 12, where" in (out / "verdict.txt").read_text()
    assert f"--baseline {good} --case" in (out / "junit.xml").read_text()
    assert "name the folder" in cli.planrunner(*report, good / "junit.xml", cwd=tmp_path).stderr
    assert cli.planrunner(*report, "absent", cwd=tmp_path).returncode == 2
    assert not (out / "verdict.txt").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--baseline", "results"), "would displace the results of --baseline"),
        (("--baseline", "results/previous/x", "--keep", 1), "--keep would delete"),
        (("--baseline", "results/nodes/x/gpu1"), "would displace the results of --baseline"),
        (("--tolerance", "5%"), "--tolerance needs --baseline"),
    ],
)
def test_a_slip_in_the_flags_costs_no_results(tmp_path, good, flags, words):
    shutil.copytree(good, tmp_path / "results")
    results = run_on(tmp_path, machine(), *flags)
    assert results.exit_code == 2 and words in results.done.stderr
    assert list(results.out.rglob("results.jsonl"))


def test_keep_deletes_only_old_runs_and_a_bad_plan_leaves_no_old_pass_exported(tmp_path):
    previous = tmp_path / "results" / "previous"
    names = ["20200101T000000Z-ffffff", "20200102T000000Z-aaaaaa", "20200103T000000Z-000000"]
    for name in (*reversed(names), "notes"):
        (previous / name).mkdir(parents=True)
    flags = ("--keep", 2, "--prometheus", "p.prom")
    assert run_on(tmp_path, machine(), *flags).exit_code == 0
    assert sorted(each.name for each in previous.iterdir()) == [*names[1:], "notes"]
    assert "\nplanrunner_exit_status 0.0\n" in (tmp_path / "p.prom").read_text()
    assert run_on(tmp_path, "nonsense", *flags).exit_code == 2
    exported = (tmp_path / "p.prom").read_text()
    assert "\nplanrunner_exit_status 2.0\n" in exported and "passed" not in exported


def test_a_file_that_cannot_be_exported_is_no_success_and_hides_no_failure(tmp_path, good):
    flags = ("--baseline", good, "--prometheus", "plan.yaml/p.prom")
    results = run_on(tmp_path, machine(), *flags)
    assert results.exit_code == 4 and "choose another --prometheus" in results.done.stderr
    assert run_on(tmp_path, machine(), *flags, slow="0").exit_code == 1


PASS, FAILURE = "planrunner_exit_status 0.0\n", "planrunner_exit_status 1.0\n"


@pytest.mark.parametrize("name", ["run", "fleet"])
@pytest.mark.parametrize(
    "slip",
    [("--no-such-flag", "1"), ("--deadline=soon",), ("--keep",), ("--baseline=results",)],
)
def test_a_slip_in_the_flags_leaves_no_old_pass(tmp_path, monkeypatch, name, slip):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results").mkdir()
    verdict = cli.write_plan(tmp_path / "results", "passed", "verdict.txt")
    exported = cli.write_plan(tmp_path, PASS, "p.prom")
    assert command(name, "plan.yaml", "--prometheus=p.prom", *slip).status == 2
    assert not verdict.exists() and "\nplanrunner_exit_status 2.0\n" in exported.read_text()


@pytest.mark.parametrize("earlier", [PASS, FAILURE])
def test_a_kill_would_leave_an_old_failure_exported_but_no_old_pass(tmp_path, earlier):
    exported, meanwhile = cli.write_plan(tmp_path, earlier, "p.prom"), []
    exporting({"prometheus": exported}, lambda: (meanwhile.append(exported.read_text()) or 0, None))
    if earlier == PASS:
        assert "exit_status" not in meanwhile[0] and "\nplanrunner_unfinished_since" in meanwhile[0]
    else:
        assert meanwhile == [FAILURE]
    assert PASS in exported.read_text() and "unfinished" not in exported.read_text()


def test_a_plan_is_not_taken_for_the_file_to_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = cli.write_plan(tmp_path, "tests: []")
    done = command("run", "--prometheus", plan, "other.yaml")
    assert done.status == 2 and "*.prom" in done.text and plan.read_text() == "tests: []"


def waivers(folder, text):
    return load_waivers([cli.write_plan(folder, text, "waivers.yaml")])


def test_waivers_are_read_as_typed(tmp_path):
    text = "- {what: Driver, hosts: [n1, 'n2*'], match: 6.10, reason: on order}"
    assert waivers(tmp_path, text) == [Waiver("Driver", "on order", ("n1", "n2*"), "6.10")]
    assert waivers(tmp_path, "# None at present.\n") == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("what: Driver", "expected a list"),
        ("- what: Driver", "needs the key 'reason'"),
        ("- {what: Driver, reason: r, host: n1}", "did you mean 'hosts'"),
        ("- {what: Driver, reason: r, hosts: 'n[1-2]'}", "hosts is a name or a list"),
        ("- {what: Driver, reason: r, hosts: }", "give hosts a value"),
    ],
)
def test_a_bad_waiver_is_refused_with_its_line(tmp_path, text, words):
    with pytest.raises(InvalidInput, match=rf"waivers\.yaml:1:\d+: .*{words}"):
        waivers(tmp_path, text)
