import random

import pytest

from planrunner.reports.analysis.factors import common_factors
from planrunner.reports.analysis.results import TestResults
from tests.support.records import GPU_NODES, case, matrix, misplaced

NO_OTHERS = " failed, and no others did"


def findings(cases):
    tests = {}
    for record in cases:
        tests.setdefault(record.test, TestResults(record.test)).add(record, 0)
    return common_factors(list(tests.values()), ["node1"])


def sentences(cases):
    return [str(finding) for finding in findings(cases)]


@pytest.mark.parametrize(
    ("fails", "sentence"),
    [
        (
            lambda row: row["gpu"] == 3 and row["flags"] == "mapped+numa_user",
            "all 24 cases run with gpu=3 and flags=mapped+numa_user",
        ),
        (lambda row: row["gpu"] in (2, 5), "all 144 cases run with gpu=2 or 5"),
        (lambda row: row["gpu"] >= 5, "all 216 cases run with gpu>=5"),
        (lambda row: row["gpu"] != 4, "all 504 cases run with gpu other than 4"),
        (
            lambda row: row["node"] == 3 and row["policy"] != "interleave",
            "all 96 cases run with node=3 and policy=bind or preferred",
        ),
    ],
)
def test_the_axes_of_a_fault_are_named(fails, sentence):
    assert sentences(matrix(fails)) == [sentence + NO_OTHERS]


def test_sizes_are_ordered_as_numbers():
    sizes = ["4KiB", "64KiB", "2MiB", "16MiB", "1GiB"]
    cases = matrix(lambda row: "K" not in row["size"], size=sizes, node=range(4))
    assert sentences(cases) == ["all 12 cases run with size>=2MiB" + NO_OTHERS]


def test_passes_among_the_suspects_are_admitted():
    unlucky = iter(random.Random(0).sample([True, False] * 36, 72))
    cases = matrix(lambda row: row["gpu"] == 3 and next(unlucky))
    assert sentences(cases) == ["36 of the 72 cases run with gpu=3" + NO_OTHERS]
    cases[0] = misplaced(row=cases[0].params)
    assert sentences(cases) == [
        "36 of the 72 cases run with gpu=3 failed, which is 36 of the 37 failures"
    ]


def test_a_bad_node_is_named_though_cases_reach_it_in_two_ways():
    def lands_on_node_3(row):
        follows_policy = row["flags"] != "default" and row["policy"] != "interleave"
        return (row["node"] if follows_policy else GPU_NODES[row["gpu"]]) == 3

    by_policy, *by_gpu = sentences(matrix(lands_on_node_3))
    assert by_policy == (
        "all 64 cases run with node=3 and policy=bind or preferred "
        "and flags=mapped+numa_user or numa_user failed, which is 64 of the 144 failures"
    )
    assert {"gpu=0 or 1 failed" in sentence for sentence in by_gpu} == {True}


def test_two_faults_at_once_are_told_apart():
    cases = matrix(lambda row: row["gpu"] == 3 or (row["node"] == 0 and row["threads"] == 4))
    assert sentences(cases) == [
        "all 72 cases run with gpu=3 failed, which is 72 of the 135 failures",
        "all 72 cases run with node=0 and threads=4 failed, which is 72 of the 135 failures",
    ]


def test_an_axis_with_one_value_is_never_a_factor():
    cases = matrix(lambda row: row["node"] == 1, gpu=[0], node=range(4), threads=[1, 4])
    assert sentences(cases) == ["both cases run with node=1" + NO_OTHERS]


def test_nor_is_one_whose_other_values_were_skipped():
    ran = matrix(lambda row: row["node"] == 1, gpu=[0], node=range(4), threads=[1, 4])
    skipped = [case(status="skipped", row={"gpu": 1, "node": 1, "threads": 1})]
    assert sentences(ran + skipped) == sentences(ran)


def test_rows_may_lack_axes():
    cases = matrix(lambda row: row["gpu"] == 3, gpu=range(4), node=range(4))
    cases += [misplaced(row={"gpu": 3}), case(row={"extra": 1})]
    assert sentences(cases) == ["all 5 cases run with gpu=3" + NO_OTHERS]


def test_when_everything_fails_no_axis_is_blamed():
    assert sentences(matrix(lambda row: True)) == ["all 576 cases that ran failed"]


def test_where_the_others_were_skipped_the_labels_of_those_that_ran_are_given():
    cases = matrix(lambda row: True, gpu=[7], size=[1], direction=["in", "out"])
    cases.append(case(status="skipped", row={"gpu": 0, "size": 1, "direction": "in"}))
    assert sentences(cases) == ["both cases run with gpu=7 failed, and no others ran"]


def test_a_lone_failure_is_no_pattern():
    cases = matrix()
    cases[100] = misplaced(row=cases[100].params)
    assert sentences(cases) == []


def test_a_fault_is_followed_across_tests():
    cases = matrix(lambda row: row["gpu"] == 7, "p/a", gpu=range(8), node=range(2))
    cases += matrix(lambda row: row["gpu"] == 7, "p/b", size=[1, 2, 3], gpu=range(8))
    (across,) = findings(cases)
    assert f"{across.scope}: {across}" == "p/a and p/b: all 5 cases run with gpu=7" + NO_OTHERS


def test_different_faults_in_different_tests_are_not_joined():
    cases = matrix(lambda row: row["gpu"] == 7, "p/a") + matrix(lambda row: row["gpu"] == 1, "p/b")
    assert [finding.scope for finding in findings(cases)] == ["p/a", "p/b"]


def test_a_very_long_axis_is_read_correctly():
    cases = matrix(lambda row: row["i"] == 4500, node=range(3), i=range(5000))
    assert sentences(cases) == ["all 3 cases run with i=4500" + NO_OTHERS]


def test_scattered_failures_seldom_look_like_a_pattern():
    def scattered(seed):
        dice = random.Random(seed)
        return matrix(lambda row: dice.random() < 0.03)

    assert sum(bool(findings(scattered(seed))) for seed in range(60)) <= 3


@pytest.mark.parametrize("seed", range(40))
def test_every_claim_is_true_of_the_cases(seed):
    dice = random.Random(seed)
    axes = {name: range(dice.randint(1, 6)) for name in "abc"}
    faults = [
        {axis: dice.sample(axes[axis], 1) for axis in dice.sample("abc", dice.randint(1, 2))}
        for _ in range(dice.randint(1, 2))
    ]
    reliability = dice.choice([1, 1, 0.8])

    def fails(row):
        hit = any(all(row[axis] in values for axis, values in f.items()) for f in faults)
        return hit and dice.random() < reliability

    cases = matrix(fails, **axes)
    for finding in findings(cases):
        conditions = finding.conditions
        meeting = [c for c in cases if all(c.labels[k.axis] in k.labels for k in conditions)]
        assert finding.out_of == sum(c.status.is_bad for c in cases)
        assert finding.failures == sum(c.status.is_bad for c in meeting)
        assert finding.passed == len(meeting) - finding.failures
        assert all(len(axes[condition.axis]) > 1 for condition in conditions)


def test_a_small_exact_pattern_is_named():
    cases = matrix(lambda row: row["gpu"] > 5, gpu=range(8), direction=["h2d", "d2h"])
    assert sentences(cases) == ["all 4 cases run with gpu=6 or 7" + NO_OTHERS]


def test_a_mere_list_of_the_failures_is_no_finding():
    assert sentences(matrix(lambda row: row["i"] in (3, 170, 512), i=range(1000))) == []
