"""A good node's results as the specification of another's."""

from dataclasses import replace

import pytest

from planrunner.core.errors import CommandError
from planrunner.core.expectations import Sighting
from planrunner.core.machine import Library
from planrunner.core.records import Metric, MissingRun
from planrunner.core.units import GiB
from planrunner.core.waivers import Waiver
from planrunner.reports.baseline import Baseline, judged_against
from planrunner.reports.draft import draft_expectations
from planrunner.reports.outliers import with_outliers_failed
from tests.support.records import COPY, bandwidth, case, machine, outline, run

LINK = f"{COPY}[gpu=2,node=1,direction=h2d]"


def node(host="node1", **changes):
    """Each has its own serials, and its own free memory."""
    typical = machine(hostname=host)
    gpus = tuple(
        replace(gpu, serial=f"{host}-{n}", uuid=f"{host}-u{n}", firmware="113-A")
        for n, gpu in enumerate(typical.gpus)
    )
    nodes = tuple(replace(each, free_bytes=len(host) * GiB) for each in typical.nodes)
    return replace(typical, **{"gpus": gpus, "nodes": nodes} | changes)


def with_part(kind, index, **changes):
    parts = list(getattr(node(), kind))
    parts[index] = replace(parts[index], **changes)
    return node(**{kind: tuple(parts)})


def half_the_cpus():
    nodes = tuple(replace(each, cpus=each.cpus[:8]) for each in node().nodes)
    return node(nodes=nodes, cpus=tuple(cpu for each in nodes for cpu in each.cpus))


def one_slow_link(speed):
    return bandwidth(lambda row: speed if tuple(row.values()) == (2, 1, "h2d") else 25.0)


def result(cases=None, host="node1", on=None, **changes):
    return run(bandwidth() if cases is None else cases, host, machine=on or node(host), **changes)


def baseline(*good, tolerance=0.05, waivers=()):
    return Baseline("good", good or [result(host="golden")], tolerance, waivers)


def failures(results):
    return {c.id: c.message for each in results for c in each.cases if c.status.is_bad}


GPU_2 = "GPU 2 (0000:c9:00.0, serial node1-2)"
BAD_NODES = {
    "one wrong GPU": (
        with_part("gpus", 2, name="MI210"),
        ["GPU 0000:c9:00.0"],
        f"{GPU_2}: MI210 (gfx90a, 64 GiB) on node 1, where the baseline has MI250X (",
    ),
    "a GPU with 1 GiB": (
        with_part("gpus", 2, total_bytes=GiB),
        ["GPU 0000:c9:00.0"],
        f"{GPU_2}: MI250X (gfx90a, 1 GiB) on node 1, where the baseline has MI250X (gfx90a, 64",
    ),
    "a missing GPU": (
        node(gpus=node().gpus[:2] + node().gpus[3:]),
        ["GPU 0000:c9:00.0"],
        "GPU 0000:c9:00.0: missing, where the baseline has MI250X",
    ),
    "every GPU on node 0": (
        node(gpus=tuple(replace(gpu, node=0) for gpu in node().gpus)),
        [f"GPU 0000:{bus}:00.0" for bus in ("c1", "c5", "c9", "cd", "d9", "dd")],
        "GPU 0 (0000:c1:00.0, serial node1-0): MI250X (gfx90a, 64 GiB) on node 0, where the "
        "baseline has MI250X (gfx90a, 64 GiB) on node 3",
    ),
    "other firmware": (
        with_part("gpus", 2, firmware="113-B"),
        ["GPU firmware"],
        f"{GPU_2}: GPU firmware: 113-A; 113-B on GPU 0000:c9:00.0, where the baseline has 113-A",
    ),
    "half its CPUs": (
        half_the_cpus(),
        [f"CPUs of node {n}" for n in range(4)],
        "CPUs of node 0: 8 (0-7), where the baseline has 16 (0-15)",
    ),
    "a cpuset": (
        node(cpus=tuple(range(32))),
        ["Usable processors"],
        "Usable processors: CPUs 0-31, where the baseline has CPUs 0-63",
    ),
    "a lost DIMM": (
        with_part("nodes", 3, total_bytes=110 * GiB),
        ["Memory of node 3"],
        "Memory of node 3: 110 GiB, where the baseline has 126 GiB",
    ),
    "an old driver": (
        node(driver_version=(6, 2)),
        ["Driver"],
        "Driver: 6.2, where the baseline has 6.14",
    ),
}


@pytest.mark.parametrize("fault", BAD_NODES)
def test_a_bad_node_fails_with_the_part_named(report, fault):
    bad, facts, verdict = BAD_NODES[fault]
    judged = judged_against(baseline(), [result([case()], on=bad)])
    assert list(failures(judged)) == [f"planrunner/run[baseline {fact}]" for fact in facts]
    reports = report(*judged)
    assert (reports.summary.exit_code, reports.counts["failures"]) == (3, len(facts))
    assert (reports.out / "verdict.txt").read_text().startswith(verdict)


def test_what_differs_between_healthy_nodes_is_no_failure(report):
    healthy = replace(
        with_part("nodes", 0, total_bytes=125 * GiB),
        memlock_bytes=1 << 16,
        env={"ROCR_VISIBLE_DEVICES": "0,1,2,3,4,5,6,7"},
    )
    faster_or_nearly = bandwidth(lambda row: 50.0 if row["gpu"] else 23.75)
    reports = report(
        *judged_against(baseline(), [result(faster_or_nearly, on=healthy, version="9")])
    )
    assert reports.summary.exit_code == 0
    assert "held to the baseline good (golden); the tolerance for metrics is 5%" in reports.terminal


def test_a_worse_figure_fails_its_own_case_unless_the_tolerance_allows_it():
    slow = [result(one_slow_link(23.7))]
    message = "bandwidth is 23.7 GB/s, where the baseline has 25 GB/s (-5.2%)"
    assert failures(judged_against(baseline(), slow)) == {LINK: message}
    assert not failures(judged_against(baseline(tolerance=0.1), slow))


def test_figures_follow_the_cards_when_a_gpu_is_lost():
    def links(*speeds):
        metrics = [{"rate": Metric(speed, better="higher")} for speed in speeds]
        return [case(COPY, row={"gpu": n}, metrics=each) for n, each in enumerate(metrics)]

    good = baseline(result(links(9, 9, 50, 9, 9, 9, 9, 9), "golden"))
    lost = result(links(9, 9, 9, 9, 9, 9, 4), on=BAD_NODES["a missing GPU"][0])
    assert list(failures(judged_against(good, [lost])))[1:] == [f"{COPY}[gpu=6]"]


@pytest.mark.parametrize(
    ("good", "own", "status", "words"),
    [
        ({"better": "lower"}, {"value": 11}, "failed", "(+10.0%)"),
        ({"min": 1}, {"value": 9}, "failed", "(-10.0%)"),
        ({}, {"value": 1}, "passed", ""),
        ({"better": "higher"}, {"value": float("nan")}, "failed", "x was not measured"),
        ({"better": "higher"}, {"unit": "other"}, "failed", "x was not measured"),
        ({"better": "higher"}, {"method": "new"}, "error", "record the baseline again"),
    ],
)
def test_how_one_figure_is_judged(good, own, status, words):
    metric = Metric(10, **good)
    judged = judged_against(
        baseline(result([case(metrics={"x": metric})], "golden")),
        [result([case(metrics={"x": replace(metric, **own)})])],
    )
    (record,) = judged[0].cases
    assert record.status == status and words in record.message


def test_a_skip_hides_neither_a_slow_figure_nor_a_check_that_the_good_node_passed():
    def cases(speed, status):
        measured = {"rate": Metric(speed, better="higher")}
        unjudged = case("p/link", "skipped", message="no limit is set", metrics=measured)
        return [unjudged, case("p/ecc", status, message="cannot be read")]

    good = baseline(result(cases(25, "passed"), "golden"))
    assert failures(judged_against(good, [result(cases(12, "skipped"))])) == {
        "p/link": "rate is 12, where the baseline has 25 (-52.0%)",
        "p/ecc": "skipped, and the baseline passed it: cannot be read",
    }
    assert not failures(judged_against(good, [result(cases(25, "passed"))]))


@pytest.mark.parametrize(
    ("skipped", "sighting", "is_bad"),
    [
        ("p/t", None, True),  # as `requires` gives
        ("p/t[a=1]", None, True),  # as an empty axis gives
        ("p/t[a=1,b=1]", Sighting.NEITHER, True),
        ("p/t[a=1,b=1]", Sighting.MET, False),
        ("p/t[a=2]", None, False),
        ("p/t[a=3]", None, False),
        ("p/", None, False),
    ],
)
def test_a_skip_that_stands_for_rows_which_the_good_node_passed_is_bad(skipped, sighting, is_bad):
    rows = [case("p/t[a=1,b=1]"), case("p/t[a=2]", "skipped"), case("p/t[a=31,b=1]")]
    own = case(skipped, "skipped", expectations={"key": sighting} if sighting else {})
    judged = judged_against(baseline(result(rows, "golden")), [result([own])])
    assert list(failures(judged)) == [skipped] * is_bad


def test_what_could_not_be_judged_is_said():
    library = (Library("/opt/rocm/lib/libamdhip64.so", "ab" * 32),)
    good = result(host="golden", on=node(libraries=library), left_out=3)
    own = result([case(), case(COPY)], tests=[outline("numa/pinned"), outline(COPY, "edited")])
    notes = "\n".join(judged_against(baseline(good), [own])[0].header.notes)
    for words in ("lacks it: libamdhip64", "did not run numa/pinned", "a part of", "other steps"):
        assert words in notes


@pytest.mark.parametrize(("match", "faults"), [("6.9.1", 0), ("6.8.0-45", 1)])
def test_a_waiver_matches_what_the_host_has_and_not_what_the_baseline_has(match, faults):
    good = result(host="golden", on=node(kernel="6.8.0-45"))
    held_to = baseline(good, waivers=[Waiver("Kernel", "rolling out", match=match)])
    assert len(failures(judged_against(held_to, [result(on=node(kernel="6.9.1"))]))) == faults


def test_a_draft_has_no_entry_for_a_case_that_is_only_worse_than_others():
    slow = result(one_slow_link(12))
    peers = [result(host=name, on=node(name, runtime_version=(9,))) for name in "ab"]
    for judged in (judged_against(baseline(), [slow]), with_outliers_failed([slow, *peers], [])):
        draft = draft_expectations(judged)
        assert draft.entries == 0 and f"{LINK}: its own checks did not fail" in draft.text


def test_several_good_nodes_give_their_median():
    good = [result(one_slow_link(speed), f"g{speed}") for speed in (10, 20, 90)]
    assert not failures(judged_against(baseline(*good), [result(one_slow_link(19.5))]))
    assert list(failures(judged_against(baseline(*good), [result(one_slow_link(18))]))) == [LINK]


@pytest.mark.parametrize(
    ("good", "why"),
    [
        ([result(bandwidth(least=30))], "went wrong on node1: too slow"),
        ([result([case("p/t", "skipped")])], "no case passed"),
        ([result(end=None)], "the runner was killed"),
        ([MissingRun("n", "down")], "no host left a journal"),
        ([result(), result(host="b", on=node(kernel="5"))], "b and node1 differ in: Kernel"),
        ([result(simulated=True, backend="sim")], "is simulated, and the run on node1 is real"),
    ],
)
def test_results_that_cannot_stand_for_a_good_node_are_refused(good, why):
    with pytest.raises(CommandError, match=why):
        judged_against(baseline(*good), [result()])


def test_each_fault_is_told_once_however_many_shards_or_reports_there_are(report):
    old = node(driver_version=(6, 2))
    shards = [result([case(row={"n": n})], on=old, shard=(n, 2)) for n in (1, 2)]
    twice = judged_against(baseline(), judged_against(baseline(), shards))
    assert report(*twice).counts["failures"] == 1


@pytest.mark.parametrize(
    ("waiver", "left"),
    [
        (Waiver("driver", "why"), [LINK]),
        (Waiver("Driver", "why", ("other", "node*"), match="6.2,"), [LINK]),
        (Waiver("Driver", "why", ("node10",)), ["Driver", LINK]),
        (Waiver("Driver", "why", match="6.3,"), ["Driver", LINK]),
        (Waiver(COPY, "why"), ["Driver"]),
        (Waiver("*[gpu=2,*", "why"), ["Driver"]),
        (Waiver("planrunner/run[baseline Driver]", "why"), [LINK]),
        (Waiver("*", "why"), []),
    ],
)
def test_a_waiver_excuses_only_what_it_names_and_shows_in_the_reports(report, waiver, left):
    own = result(one_slow_link(12), on=node(driver_version=(6, 2)))
    judged = judged_against(baseline(waivers=[waiver]), [own])
    assert list(failures(judged)) == [
        each if each == LINK else f"planrunner/run[baseline {each}]" for each in left
    ]
    assert ("waived (why)" in (report(*judged).out / "junit.xml").read_text()) == (len(left) < 2)


def test_no_waiver_excuses_the_plans_own_failure():
    judged = judged_against(baseline(waivers=[Waiver("*", "why")]), [result(bandwidth(least=30))])
    assert len(failures(judged)) == 64


def odd_fleet():
    return [
        *(result(host=name) for name in "abc"),
        result(one_slow_link(12), "slow"),
        result(one_slow_link(50), "fast"),
        result(host="old", on=node("old", driver_version=(6, 2))),
        result(bandwidth()[:60], "short"),
    ]


def test_outliers_become_failures_and_the_bad_hosts_are_listed(report):
    reports = report(*odd_fleet())
    assert (reports.summary.exit_code, (reports.out / "bad-hosts.txt").read_text()) == (0, "")
    judged = with_outliers_failed(odd_fleet(), [])
    assert list(failures(judged)) == [
        LINK,
        "planrunner/run[outlier Driver]",
        "planrunner/run[outlier Cases]",
    ]
    reports = report(*judged)
    assert reports.summary.exit_code == 1
    assert (reports.out / "bad-hosts.txt").read_text() == "old\nshort\nslow\n"
    assert (reports.out / "verdict.txt").read_text() == (
        "3 of 7 hosts failed (old, short and slow); old: Driver: 6.2, where most hosts have 6.14\n"
    )


def test_an_odd_gpu_is_named_once_with_its_serial():
    fleet = [result(host="a"), result(host="b"), result(on=BAD_NODES["one wrong GPU"][0])]
    judged = with_outliers_failed(fleet, [])
    (message,) = failures(judged).values()
    assert message.startswith(f"{GPU_2}: MI210 ")


def beside_two_good_nodes(bad):
    return [result(host="a"), result(host="b"), result(on=bad)]


@pytest.mark.parametrize("fault", BAD_NODES)
def test_outliers_name_facts_as_a_baseline_does_and_do_not_repeat_its_faults(fault):
    bad, facts, _ = BAD_NODES[fault]
    fleet = beside_two_good_nodes(bad)
    alone = failures(with_outliers_failed(fleet, []))
    assert list(alone) == [f"planrunner/run[outlier {fact}]" for fact in facts]
    held = judged_against(baseline(), fleet)
    assert failures(with_outliers_failed(held, [])) == failures(held)


def test_one_waiver_serves_for_the_baseline_and_the_outliers():
    waivers = [Waiver("CPUs of node *", "SMT is off")]
    held = judged_against(baseline(waivers=waivers), beside_two_good_nodes(half_the_cpus()))
    assert not failures(with_outliers_failed(held, waivers))


@pytest.mark.parametrize("fault", ["one wrong GPU", "other firmware"])
def test_a_gpu_that_differs_is_among_those_to_replace(report, fault):
    summary = report(*judged_against(baseline(), [result(on=BAD_NODES[fault][0])])).summary
    assert [(str(gpu.part), gpu.failures) for gpu in summary.failing_gpus] == [(GPU_2, 1)]
    assert summary.troubles[0].gpus == {2: 1}


def test_the_list_of_hosts_and_the_verdict_say_what_is_wrong_in_words(report):
    ecc = case(status="failed", message="ECC errors: `errors <= 0` is false: errors is 2")
    sick = result([ecc], "sick")
    fleet = judged_against(baseline(), [result(on=half_the_cpus()), sick])
    reasons = {host.name: host.reasons for host in report(*fleet).summary.fleet.suspects}
    assert reasons["node1"] == [
        "CPUs of node 0: 8 (0-7), where the baseline has 16 (0-15)",
        "CPUs of node 1: 8 (16-23), where the baseline has 16 (16-31) (and 2 more faults)",
    ]
    assert reasons["sick"][0].endswith(": ECC errors: errors is 2")
    assert (report(sick).out / "verdict.txt").read_text().endswith(": ECC errors: errors is 2\n")


def test_hosts_with_a_topology_file_each_share_one_banner(report):
    fleet = [result(host=name, simulated=True, topology=f"{name}.yaml") for name in "abc"]
    assert [banner.kind for banner in report(*fleet).summary.banners] == ["simulated"]


def test_outliers_can_be_waived():
    waivers = [Waiver("Driver", "why"), Waiver("*", "why", ("short",))]
    assert list(failures(with_outliers_failed(odd_fleet(), waivers))) == [LINK]


def test_with_no_majority_no_host_is_blamed_and_the_report_says_so(report):
    pair = [result(), result(host="b", on=node("b", kernel="5"))]
    assert "needs 3 hosts" in report(*with_outliers_failed(pair, [])).terminal
    trio = [*pair, result(host="c", on=node("c", kernel="4"))]
    assert "for Kernel: there is no majority" in report(*with_outliers_failed(trio, [])).terminal
