"""Expectations, `--coverage`, `--exclude-tag`, `--shuffle` and `--duration` keep the rule."""

import json
import re
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import pytest

from planrunner.core.records import Status
from planrunner.plan.cases.selection import shard_of
from planrunner.reports.page import report
from tests.rule.world import World, command

GRID = """
tests:
  - name: t
    matrix: {a: [0, 1, 2], b: [0, 1, 2], c: [0, 1, 2], d: [0, 1]}
    exclude: {a: 0, b: 0}
    coverage: %s
    steps: [assert: a + b + c + d < 99]
  - name: none
    matrix: {a: [0, 1], b: [0, 1], c: $range(len(machine.gpus) - 2)}
    steps: [assert: a + b + c < 9]
"""


@pytest.fixture
def world(tmp_path, monkeypatch):
    """Each case takes a second of a soak's time."""
    for name in ("LEVEL", "SLURMD_NODENAME"):
        monkeypatch.setenv(name, "")  # so that they are restored
    monkeypatch.chdir(tmp_path)
    world = World(edits={"a": 9, "g": 9})
    clock = SimpleNamespace(monotonic=lambda: float(len(world.ran)))
    monkeypatch.setattr("planrunner.executor.soak.time", clock)
    monkeypatch.setattr("planrunner.executor.run.Supervisor", world.supervisor)
    monkeypatch.setattr(report, "render", lambda _template, path, **_: path.touch())
    monkeypatch.setattr("os.fsync", lambda _: None)
    world.save()
    return world


def ran(world):
    return [record.id for record in world.ran]


def expect(*entries):
    keys = [{"case": case, "expect": "flaky", "reason": "r", **more} for case, more in entries]
    Path("k.yaml").write_text(json.dumps(keys))
    return "--expectations", "k.yaml"


def junit(name):
    return re.search(f'"{name}" value="([^"]*)"', Path("results/junit.xml").read_text())[1]


def test_only_the_cases_whose_expectations_changed_are_stale(world):
    world.run(*expect(("p/a[n=1]", {}), ("p/g", {"if": "gpu == 1"})))
    world.run("--resume", *expect(("p/x", {}), ("p/g", {"if": "gpu == 1"}), ("p/a[n=1]", {})))
    assert ran(world) == []

    done = world.run("--resume", *expect(("p/a[n=1]", {"match": "x"}), ("p/g", {"if": "gpu == 1"})))
    assert ran(world) == ["p/a[n=1]"] and "the expectations for them have changed" in done.text

    assert "WITH 2 CASES LEFT OUT" in world.run("--rerun-failed").text


def test_no_selection_or_shard_makes_an_entry_look_unused(world):
    flags = expect(("p/a[n=1]", {}))
    other_shard = f"{3 - shard_of('p/a[n=1]', 2)}/2"
    for narrowing in (("-k", "p/g"), ("--shard", other_shard)):
        assert "Expectations: 1 entry: 1 applied" in world.run(*flags, *narrowing).text


def test_shards_with_different_expectations_do_not_merge_as_green(world):
    world.run("--shard=1/2", "--out=s1", *expect(("p/a", {})))
    world.run("--shard=2/2", "--out=s2")
    done = command("report", "s1", "s2")
    assert done.status == 1 and "different --expectations" in done.text


def test_a_shard_that_was_not_held_to_the_baseline_does_not_merge_as_green(world):
    world.run("--out=good")
    world.run("--shard=1/2", "--out=s1", "--baseline=good")
    world.run("--shard=2/2", "--out=s2")
    done = command("report", "s1", "s2")
    assert done.status == 1 and "different --baseline" in done.text


def test_a_change_of_defaults_makes_results_stale(world):
    for value in (1, 2):
        plan = "defaults: {env: {A: %d}}\ntests: [{name: t, steps: [assert: 1 < 2]}]"
        Path("p.yaml").write_text(plan % value)
        world.run("--resume")
        assert ran(world) == ["p/t"]


def rows(world):
    return [record.labels.items() for record in world.ran if record.test == "p/t"]


def pairs(world):
    return {pair for row in rows(world) for pair in combinations(row, 2)}


def test_less_coverage_counts_what_it_leaves_out(world):
    Path("p.yaml").write_text(GRID % "full")
    world.run()
    whole, every_pair = set(ran(world)), pairs(world)

    done = world.run("--coverage", "pairwise")
    assert pairs(world) == every_pair and len(rows(world)) < 15 and set(ran(world)) < whole
    assert f"the selection --coverage pairwise left out {48 - len(rows(world))} cases" in done.text

    done = world.run("--coverage", "each")
    assert len(rows(world)) == 3 and len({label for row in rows(world) for label in row}) == 11
    assert "WITH 45 CASES LEFT OUT" in done.text and junit("selection") == "--coverage each"

    smoke, done = set(ran(world)), world.run("--resume")
    assert set(ran(world)) == whole - smoke and "LEFT OUT" not in done.text


def test_each_value_is_covered_by_a_row_that_runs_if_it_has_one(world):
    test = "{name: t, matrix: {a: [0, 1, 2], b: [0, 1, 2]}, skip: %s, steps: [assert: a != b]}"
    Path("p.yaml").write_text(f"tests: [{test % '{if: a == b or a == 2, reason: r}'}]")
    world.run("--coverage", "each")
    assert ran(world) == ["p/t[a=0,b=1]", "p/t[a=0,b=2]", "p/t[a=1,b=0]", "p/t[a=2,b=2]"]


def test_full_coverage_widens_the_plan_and_its_failures_stand(world):
    Path("p.yaml").write_text(GRID % "pairwise")
    world.run("--shard=1/2", "--out=s1")
    world.run("--shard=2/2", "--out=s2", "--coverage=full")
    assert "different sets of cases" in command("report", "s1", "s2").text

    world.run()
    usual = set(ran(world))
    assert "LEFT OUT" not in world.run("--coverage=full").text and len(rows(world)) == 48
    world.outcomes[min(set(ran(world)) - usual)] = Status.FAILED
    assert "--coverage full --out" in world.run("--coverage=full").text  # in the rerun command
    assert world.run("--resume").status == 1


def test_a_tag_to_exclude_must_exist(world):
    done = world.run("--exclude-tag", "y")
    assert done.status == 2 and "--exclude-tag: unknown tag 'y'" in done.text


def test_the_recorded_seed_repeats_the_order(world):
    world.sizes = tuple(range(8))
    world.save()
    world.run()
    in_order = ran(world)
    done = world.run("--shuffle")
    seed, shuffled = junit("shuffle"), ran(world)
    assert f"`--shuffle {seed}` repeats it" in done.text and sorted(shuffled) == sorted(in_order)
    world.run("--shuffle", seed)
    assert ran(world) == shuffled

    world.run("--shuffle=0", "--repeat=2")
    first, second = ran(world)[:10], ran(world)[10:]
    assert in_order != first != second and sorted(first) == sorted(second)
    world.stop = ("kill", 4)
    world.run("--shuffle=0")
    world.stop = ("", 0)
    assert world.run("--shuffle=0", "--resume").status == 0 and ran(world) == first[4:]
    assert "that run had --shuffle 0" in world.run("--resume").text


def test_a_plan_is_not_taken_for_a_seed(world):
    done = command("run", "--shuffle", "p.yaml")
    assert done.status == 2 and "put --shuffle after the plans" in done.text


def test_a_soak_runs_every_case_however_short_it_is(world):
    assert world.run("--duration=1ms", "--repeat=2").status == 0 and len(ran(world)) == 8


def test_a_soak_must_fit_its_deadline_unless_it_is_carried_on(world):
    done = world.run("--duration=5s", "--deadline=5s")
    assert done.status == 2 and "--deadline 5s would cut --duration 5s short" in done.text
    assert world.run("--duration=10s", "--deadline=1h").status == 0
    assert world.run("--duration=10s", "--deadline=9s", "--resume").status == 0


def test_a_soak_lasts_its_time_and_does_not_repeat_skips(world):
    world.outcomes = {"p/a[n=1]": Status.SKIPPED}
    done = world.run("--duration=20s")
    assert done.status == 0 and "repeated for 20.0 s" in done.text
    assert len(ran(world)) == 20 and ran(world).count("p/a[n=1]") == 1
    assert command("report", "results").status == 0

    journal = Path("results/results.jsonl")
    *lines, _lost, end = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join([*lines, end]))
    assert command("report", "results").status == 1

    world.outcomes = dict.fromkeys(world.cases(), Status.SKIPPED)
    assert world.run("--duration=20s").status == 5 and len(ran(world)) == 4


@pytest.mark.parametrize("how", ["kill", "term"])
def test_a_soak_that_was_cut_short_is_not_green_and_goes_on(world, how):
    world.stop = (how, 12)
    world.run("--duration=20s")
    world.stop = ("", 0)
    done = command("report", "results")
    assert done.status == 1 and "cover only 12.0 s of the 20.0 s" in done.text

    assert "cover only 12.0 s of the 20.0 s" in world.run("--resume").text
    assert (junit("duration_s"), junit("soaked_s")) == ("20", "12")
    assert world.run("--resume", "--duration=20s", "-k", "p/a").status == 2

    done = world.run("--resume", "--duration=20s")
    assert done.status == 0 and "repeated for 20.0 s" in done.text and len(ran(world)) == 8
    assert world.run("--resume", "--duration=20s").status == 0 and ran(world) == []


@pytest.mark.parametrize("change", [{"kernel": 1}, {"edits": {"a": 9, "g": 9, "v": 9}}])
def test_time_spent_on_other_cases_or_machines_does_not_count(world, change):
    world.run("--duration=20s")
    vars(world).update(change)
    world.save()
    assert world.run("--resume", "--duration=20s").status == 0 and len(ran(world)) == 20


def test_a_failure_in_any_round_of_a_soak_stands_until_it_is_run_again(world):
    world.outcomes = {"p/a[n=2]": Status.FAILED}
    assert world.run("--duration=10s").status == 1
    world.outcomes = {}
    assert world.run("--duration=10s", "--resume").status == 1
    done = world.run("--duration=10s", "--rerun-failed")
    assert done.status == 0 and "repeated for 10.0 s" in done.text
    assert [record.name for record in world.ran] == ["p/a[n=2]", "p/a[n=2] #2", "p/a[n=2] #3"]


def test_hosts_that_fit_more_rounds_are_not_odd(world):
    for host, seconds in (("h1", 12), ("h2", 12), ("h3", 9)):
        world.host = host
        world.save()
        world.run(f"--duration={seconds}", f"--out=all/{host}")
    done = command("report", "all")
    assert done.status == 0 and "most ran" not in done.text
