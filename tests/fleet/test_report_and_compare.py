"""`report` and `compare` through the command line, on fleets and on gathered folders."""

import shutil

import pytest

from planrunner.fleet.roster import Member, Roster
from tests.fleet.journals import write_journal
from tests.fleet.site import Verdict
from tests.support import records
from tests.support.cli import planrunner, write_plan
from tests.support.needs import ROOT

FIXTURES = ROOT / "tests/fixtures"


@pytest.fixture
def report(tmp_path):
    def call(*arguments, out="merged"):
        done = planrunner("report", *arguments, cwd=tmp_path)
        return Verdict(done.returncode, done.stdout + done.stderr, tmp_path / out)

    return call


def good(host, **changes):
    return records.run([records.case()], host, **changes)


def write_fleet(home, runs, cpus=64, gpus=8, whole_nodes=True):
    members = {name: Member(name, cpus, gpus, fate="it burned") for name in runs}
    roster = Roster(home, "run1", "", whole_nodes, True, members, finished=True)
    roster.save()
    for name, run in runs.items():
        if run:
            write_journal(roster.journal(name), run)


def test_a_released_fleet_folder_opens_whole(tmp_path, report):
    shutil.copy(FIXTURES / "fleet-1.json", tmp_path / "fleet.json")
    write_journal(Roster.load(tmp_path).journal("n1"), good("n1"))
    verdict = report(".", "--out=merged")
    assert (verdict.exit_code, verdict.passed) == (1, ["n1: numa/pinned"])
    ((name, message),) = verdict.bad.items()
    assert name.startswith("n2") and "the node failed" in message


def test_a_folder_of_folders_is_merged_however_it_was_gathered(tmp_path, report):
    write_journal(tmp_path / "all/a", good("a"))
    write_journal(tmp_path / "all/a/previous/old", good("a"))
    write_journal(tmp_path / "all/b/results", good("b"))
    write_journal(tmp_path / "all/c.jsonl", good("c"))
    write_fleet(tmp_path / "all/rack2", {"d": good("d")})
    verdict = report("all", out="all")
    assert (verdict.exit_code, verdict.passed) == (0, [f"{h}: numa/pinned" for h in "abcd"])


@pytest.mark.parametrize("arguments", [["all"], ["all/a", "all/b"], ["all/a", "all/typo"]])
def test_a_folder_with_no_journal_among_others_is_an_error_in_the_results(
    tmp_path, report, arguments
):
    write_journal(tmp_path / "all/a", good("a"))
    (tmp_path / "all/b").mkdir()
    verdict = report(*arguments, "--out=merged")
    assert (verdict.exit_code, verdict.passed) == (1, ["a: numa/pinned"])
    ((name, message),) = verdict.bad.items()
    assert name.startswith("all") and "no results" in message


def test_the_output_folder_is_not_a_host_when_a_pattern_matches_it(tmp_path, report):
    write_journal(tmp_path / "a", good("a"))
    assert report("a", "--out=merged").exit_code == 0
    assert report("a", "merged", "--out=merged").exit_code == 0


def test_with_no_journal_at_all_the_last_merge_is_not_left_looking_current(tmp_path, report):
    write_journal(tmp_path / "a", good("a"))
    assert report("a", "--out=merged").exit_code == 0
    verdict = report("shard-*", "--out=merged")
    assert verdict.exit_code == 2 and "shard-*" in verdict.output
    assert not (verdict.out / "junit.xml").exists()


def test_a_damaged_list_of_nodes_is_refused(tmp_path, report):
    write_fleet(tmp_path / "fleet", {"a": good("a")})
    (tmp_path / "fleet/fleet.json").write_text('{"format": 1, "members": 3}')
    verdict = report("fleet")
    assert verdict.exit_code == 2 and "damaged" in verdict.output


def test_shards_must_all_be_there_once(tmp_path, report):
    write_plan(tmp_path, "tests: [{name: t, matrix: {n: $range(9)}, steps: [assert: n < 9]}]")
    for shard in "12":
        planrunner("run", "plan.yaml", f"--shard={shard}/2", f"--out=s{shard}", cwd=tmp_path)
    whole = report("s1", "s2")
    assert (whole.exit_code, len(whole.passed)) == (0, 9)
    for arguments, message in [
        (["s1"], "shard 2/2 is missing"),
        (["s1", "--out=merged"], "shard 2/2 is missing"),
        (["s1", "s2", "s2"], "is repeated"),
    ]:
        verdict = report(*arguments)
        assert verdict.exit_code == 1 and message in verdict.output
    assert report("s1", "--some-shards").exit_code == 0


@pytest.mark.parametrize(
    ("has", "listed_gpus", "finding"),
    [
        ({"cpus": (0, 1)}, 8, "could use 2 CPUs, and Slurm lists 64"),
        ({"gpus": records.machine().gpus[:1]}, 8, "found 1 GPU, and Slurm lists 8"),
        ({"gpus": ()}, 0, "found no GPU, and other nodes have some"),
    ],
)
def test_a_node_tested_in_part_is_not_accepted_by_accident(
    tmp_path, report, has, listed_gpus, finding
):
    runs = {"a": good("a"), "b": good("b", machine=records.machine(**has))}
    write_fleet(tmp_path / "strict", runs, gpus=listed_gpus)
    verdict = report("strict", out="strict")
    ((name, message),) = verdict.bad.items()
    assert verdict.exit_code == 3 and name.startswith("b: ") and finding in message

    write_fleet(tmp_path / "partial", runs, gpus=listed_gpus, whole_nodes=False)
    verdict = report("partial")
    assert verdict.exit_code == 0 and f"NOTE: b: the job {finding}" in verdict.output


FAILING = records.run([records.misplaced()], "b")


@pytest.mark.parametrize(
    ("old", "new", "exit_code", "words"),
    [
        ((good("a"), good("b")), (good("a"), good("b")), 0, "0 passes lost"),
        ((good("a"), FAILING), (good("a"), good("b")), 0, "1 fixed"),
        ((good("a"), None), (good("a"), good("b")), 0, "it burned"),
        ((good("a"), good("b")), (good("a"), FAILING), 1, "1 pass lost"),
        ((good("a"), good("b")), (good("a"), None), 1, "it burned"),
        ((good("a"), None), (None, good("b")), 1, "1 pass lost"),
        ((good("a"), good("b")), (None, None), 1, "2 passes lost"),
        ((None, None), (None, None), 2, "nothing to compare"),
        ((good("a"), None), (good("a", simulated=True), None), 2, "simulated"),
    ],
)
def test_fleets_are_compared_node_by_node(tmp_path, old, new, exit_code, words):
    for side, runs in (("old", old), ("new", new)):
        write_fleet(tmp_path / side, dict(zip("ab", runs, strict=True)))
    done = planrunner("compare", "old", "new", cwd=tmp_path)
    assert done.returncode == exit_code and words in done.stdout + done.stderr
    assert (tmp_path / "new/compare.html").exists() == (exit_code != 2)


@pytest.mark.parametrize(
    ("arguments", "exit_code"), [(["new"], 1), (["new", "--tolerance=25%"], 0), (["typo"], 2)]
)
def test_gathered_metrics_are_compared_within_a_tolerance(tmp_path, arguments, exit_code):
    for side, speed in (("old", 25.0), ("new", 20.0)):
        cases = records.bandwidth(lambda row, speed=speed: speed)
        write_journal(tmp_path / side / "a", records.run(cases, "a"))
    assert planrunner("compare", "old", *arguments, cwd=tmp_path).returncode == exit_code


def test_comparing_with_a_merged_folder_points_to_the_parent_of_the_shards(tmp_path, report):
    cases = [records.case("p/a"), records.case("p/b")]
    write_journal(tmp_path / "before", records.run(cases))
    for index, case in enumerate(cases, 1):
        write_journal(tmp_path / f"after/{index}", records.run([case], shard=(index, 2)))
    assert report("after/1", "after/2").exit_code == 0
    refused = planrunner("compare", "before", "merged", cwd=tmp_path)
    assert refused.returncode == 2 and "a parent folder" in refused.stderr
    assert planrunner("compare", "before", "after", cwd=tmp_path).returncode == 0
