"""`defaults` gives test keys to each test that does not set them."""

from pathlib import Path

import pytest

from planrunner.plan.cases.fingerprint import fingerprint
from tests.plan.helpers import load, problems, suite

PLAN = """
defaults:
  tags: [a]
  matrix: {gpu: [0, 1]}
  device: $gpu
  timeout: 5s
tests:
  - {name: all, timeout: , steps: [assert: true]}
  - {name: own, tags: [b], matrix: {}, device: null, timeout: 9s, steps: [assert: true]}
"""


def test_a_test_takes_the_keys_that_it_leaves_out_or_blank_and_replaces_the_others_whole():
    cases = suite(PLAN).cases()
    assert [(c.id, c.test.test.tags, c.settings.device, c.settings.timeout) for c in cases] == [
        ("plan/all[gpu=0]", ["a"], 0, 5),
        ("plan/all[gpu=1]", ["a"], 1, 5),
        ("plan/own", ["b"], None, 9),
    ]


def test_a_changed_default_makes_only_the_tests_that_take_it_stale():
    before, after = (
        [fingerprint(test, {}, Path(), []) for test in load(text).tests]
        for text in (PLAN, PLAN.replace("5s", "6s"))
    )
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, True]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("device: null, ", "", "4:11: for the test own: unknown name 'gpu'"),
        ("timeout: 5s", "timeout: soon", "5:12: for the test all: timeout: expected a duration"),
        ("timeout: 5s", "timout: 5s", "5:3: defaults has an unknown key 'timout'; did you mean"),
        ("timeout: 5s", "name: x", "5:3: each test needs a name of its own"),
        ("timeout: ,", "timeout: 1s,", "5:3: warning: every test sets its own timeout"),
    ],
)
def test_a_mistake_in_a_default_is_reported_once(old, new, problem):
    (found,) = problems(PLAN.replace(old, new))
    assert found.startswith(problem)
