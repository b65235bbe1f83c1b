"""An expected failure hides no other."""

import pytest

from tests.executor.helpers import linux_only, run_lab

pytestmark = linux_only

KNOWN = "{assert: {that: false, message: bug-123}}"
MISS = "{metric: {name: bw, value: 0, min: 20}}"
KNOWN_MISS = "{metric: {name: bug-123, value: 0, min: 20}}"
TOGETHER = "{parallel: {for: text, in: [%s], steps: [lab.fail_together: $text]}}"
HIDING = {
    "a-miss": (f"{MISS}, {KNOWN}", "bw is 0, wanted at least 20"),
    "a-second-miss": (f"{KNOWN_MISS}, {MISS}", "bw is 0, wanted at least 20"),
    "a-thread": (TOGETHER % "bug-123, other", "other"),
    "an-earlier-thread": (TOGETHER % "other, bug-123", "other"),
    "clean-up": (f"lab.fail_in_clean_up: other, {KNOWN}", "other"),
    "later-clean-up": ("lab.fail_in_clean_up: other, lab.fail_in_clean_up: bug-123", "other"),
    "a-miss-behind-clean-up": (f"lab.fail_in_clean_up: bug-123, {MISS}", "bw is 0"),
    "a-crash-in-clean-up": (f"lab.fault_in_clean_up: abort, {KNOWN}", "the worker was killed"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    mark = "xfail: {reason: known, match: bug-123}"
    tests = "".join(
        f"\n          - {{name: {name}, {mark}, steps: [{steps}]}}"
        for name, (steps, _) in HIDING.items()
    )
    plan = f"""
        tests:{tests}
          - name: behind-a-crash
            xfail: {{reason: known, status: error}}
            steps: [{MISS}, lab.fault: abort]
          - {{name: alike, {mark}, steps: [{TOGETHER % "bug-123 here, bug-123 there"}]}}
          - name: both-known
            xfail: [{{reason: slow, match: bw}}, {{reason: wrong, match: bug-123}}]
            steps: [{MISS}, {KNOWN}]
          - name: bad-call
            xfail: {{reason: known, match: the call succeeded}}
            steps:
              - lab.fault_in_clean_up: abort
              - {{hip.malloc: 4KiB, expect_status: hipErrorOutOfMemory}}
          - {{name: unmarked, steps: [{MISS}, {KNOWN}]}}
        """
    return run_lab(plan, "--backend", "sim", cwd=tmp_path_factory.mktemp("xfail"))


@pytest.mark.parametrize("name", HIDING)
def test_what_the_mark_does_not_match_is_told_first(results, name):
    case = results[name]

    assert case["status"] == ("error" if "crash" in name else "failed")
    assert case["message"].startswith(HIDING[name][1])
    assert "besides the failure that xfail expects (known):\nbug-123" in case["message"]


def test_an_expected_crash_does_not_hide_a_miss(results):
    assert results["behind-a-crash"]["status"] == "failed"
    assert results["behind-a-crash"]["message"].startswith("bw is 0")


def test_several_failures_are_expected_if_each_is(results):
    assert results["alike"]["status"] == results["both-known"]["status"] == "xfailed"
    assert results["both-known"]["message"].startswith("wrong; slow\n")


def test_nothing_is_freed_after_a_call_that_went_wrong(results):
    assert results["bad-call"]["status"] == "xfailed"


def test_without_a_mark_every_failure_is_told(results):
    first, *_, last = results["unmarked"]["message"].splitlines()

    assert (first[:7], last) == ("bug-123", "bw is 0, wanted at least 20")
