import pytest

from planrunner.core.errors import CommandError
from planrunner.core.records import Attempt, Metric, MissingRun, Status
from planrunner.reports.compare import compare, write_comparison
from tests.reports.printing import printed
from tests.support.records import PINNED, case, machine, matrix, outline, run


def one_case(outcome):
    """Beside a case that always passes, so that there is something to compare."""
    steady = case("p/steady")
    if outcome == "flaky":
        return run([steady, case(attempts=[Attempt(Status.FAILED, "once")])])
    return run([steady, case(status=outcome)] if outcome else [steady])


def measured(*metrics):
    cases = [case(metrics={"m": m}, repetition=n) for n, m in enumerate(metrics, 1)]
    return run(cases or [case()])


@pytest.mark.parametrize(
    ("old", "new", "kinds", "exit_code"),
    [
        ("passed", "passed", [], 0),
        ("passed", "failed", ["new failure"], 1),
        ("passed", "error", ["new failure"], 1),
        ("flaky", "failed", ["new failure"], 1),
        ("passed", "skipped", ["no longer passing"], 1),
        ("passed", "xfailed", ["no longer passing"], 1),
        ("passed", None, ["vanished"], 1),
        ("passed", "flaky", ["flaky"], 0),
        ("failed", "passed", ["fixed"], 0),
        ("failed", "failed", ["still failing"], 0),
        ("failed", "skipped", ["other"], 0),
        ("failed", None, ["vanished"], 0),
        ("skipped", "failed", ["new failure"], 0),
        (None, "passed", ["added"], 0),
    ],
)
def test_only_a_lost_pass_is_a_regression(old, new, kinds, exit_code):
    comparison = compare([one_case(old)], [one_case(new)], 0.05)
    assert [change.kind for change in comparison.cases] == kinds
    assert comparison.exit_code == exit_code


@pytest.mark.parametrize(
    ("traits", "old", "new", "kinds", "exit_code"),
    [
        ({"better": "higher"}, 100, 95, [], 0),
        ({"better": "higher"}, 100, 94, ["worse"], 1),
        ({"better": "higher"}, 100, 120, ["better"], 0),
        ({"better": "higher"}, -10, -12, ["worse"], 1),
        ({"better": "higher"}, 100, float("nan"), ["vanished"], 1),
        ({"better": "lower"}, 100, 106, ["worse"], 1),
        ({"better": "lower"}, 0, 1, ["worse"], 1),
        ({"better": "lower"}, 0, 0, [], 0),
        ({"min": 10}, 100, 50, ["worse"], 1),
        ({"max": 500}, 100, 200, ["worse"], 1),
        ({}, 100, 50, ["changed"], 0),
    ],
)
def test_a_metric_regresses_in_its_own_direction(tmp_path, traits, old, new, kinds, exit_code):
    before, after = ([measured(Metric(value, **traits))] for value in (old, new))
    comparison = compare(before, after, 0.05)
    assert [change.kind for change in comparison.metrics] == kinds
    assert comparison.exit_code == exit_code
    write_comparison(comparison, tmp_path / "page.html")
    for output in (printed(comparison), (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert all(kind in output for kind in kinds)


@pytest.mark.parametrize("new", [measured(), measured(Metric(5, "MB/s"))])
def test_a_metric_that_is_gone_or_in_another_unit_is_a_regression(new):
    assert compare([measured(Metric(5, "GB/s"))], [new], 0.05).exit_code == 1


def test_repetitions_count_as_their_worst_outcome_and_median_figure():
    noisy = measured(*(Metric(value, better="higher") for value in (100, 1, 101)))
    assert compare([measured(Metric(100, better="higher"))], [noisy], 0.05).exit_code == 0
    sometimes = run([case(), case(status="failed", repetition=2), case(repetition=3)])
    assert compare([run([case()])], [sometimes], 0.05).exit_code == 1


def test_a_driver_update_is_shown_with_what_it_broke():
    updated = machine(driver_version=(6, 16))
    new = run(matrix(lambda row: row["gpu"] == 3), machine=updated, tests=[outline(PINNED, "f2")])
    lines = [
        " ".join(line.split()) for line in printed(compare([run(matrix())], [new], 0)).split("\n")
    ]
    assert "Driver 6.14 -> 6.16" in lines
    assert "Test numa/pinned as it was -> edited, or given other params" in lines
    assert "New failures: 72" in lines
    finding = "all 72 cases run with gpu=3 failed, and no others did"
    assert f"numa/pinned: {finding}" in lines
    assert "REGRESSED: 72 passes lost, 0 fixed" in lines


def test_simulated_and_real_runs_are_not_compared():
    real, simulated = run([case()]), run([case()], simulated=True)
    for old, new in ((real, simulated), (simulated, real)):
        with pytest.raises(CommandError, match="simulated figures say nothing about real ones"):
            compare([old], [new], 0.05)
    assert "NO REGRESSION (simulated)" in printed(compare([simulated], [simulated], 0.05))


def test_two_single_hosts_compare_whatever_their_names():
    comparison = compare([run([case()], "a")], [run([case()], "b")], 0.05)
    assert (comparison.exit_code, list(comparison.machine)) == (0, [("Host", "a", "b")])


def test_shards_compare_with_a_whole_run():
    cases = matrix(i=range(2))
    shards = [run([cases[i]], f"job{i}", shard=(i + 1, 2)) for i in range(2)]
    assert compare([run(cases)], shards, 0.05).cases == []


def test_fleets_compare_host_by_host():
    old = [run([case()], host) for host in "abc"]
    new = [run([case(status="failed")], "b"), run([case()], "a")]
    assert [(change.name, change.kind) for change in compare(old, new, 0.05).cases] == [
        ("b: numa/pinned", "new failure"),
        ("c: numa/pinned", "vanished"),
    ]
    with pytest.raises(CommandError, match="no host in common"):
        compare(old, [run([case()], "z")], 0.05)


def test_an_incomplete_side_is_pointed_out():
    text = printed(compare([run([case()], end=None)], [run([case()])], 0.05))
    assert "INCOMPLETE: Old: 1 of 1 case recorded: the runner was killed" in text
    assert "Vanished" not in text


def test_a_lost_host_loses_its_passes_and_is_listed_with_the_reason(tmp_path):
    old = [run([case()], host) for host in "ab"]
    comparison = compare(old, [old[0], MissingRun("b", "it burned")], 0.05)
    assert [(change.name, change.kind) for change in comparison.cases] == [
        ("b: numa/pinned", "vanished")
    ]
    assert comparison.machine == {}
    assert "New  b  no results: it burned" in printed(comparison)
    write_comparison(comparison, tmp_path / "compare.html")
    assert "no results: it burned" in (tmp_path / "compare.html").read_text(encoding="utf-8")


def test_runs_that_were_simulated_differently_share_one_banner():
    old, new = (run([case()], simulated=True, sim_faults=faults) for faults in ([], ["slow"]))
    text = printed(compare([old], [new], 0.05))
    assert text.count("SIMULATED: ") == 1 and "none -> slow" in text


@pytest.mark.parametrize(
    ("new", "shown"), [(430, ["method changed"]), (9, ["method changed"]), (61, [])]
)
def test_a_figure_measured_in_another_way_is_no_gain_no_loss_and_not_steady(new, shown):
    old, gated = Metric(61, better="higher"), Metric(new, better="higher", method="gated")
    comparison = compare([measured(old)], [measured(gated)], 0.05)
    assert [change.kind for change in comparison.metrics] == shown
    assert (comparison.steady_metrics, comparison.exit_code) == (0, 0)
    assert comparison.verdict.text == "No regression in what was compared"
    assert "1 figure that the two releases" in comparison.not_compared[0]


def test_figures_of_one_method_are_judged():
    old, new = (measured(Metric(value, better="higher", method="gated")) for value in (430, 61))
    assert compare([old], [new], 0.05).verdict.text == "Regressed"
