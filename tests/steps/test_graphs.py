"""What the runner does around graphs and captures, on the real runtime."""

from pathlib import Path

import pytest

from tests.support.cli import run
from tests.support.rocm import emulated

GUARDS = Path(__file__).with_name("graph_guards.yaml")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    flags = "--backend", "emulated", "--plugin", GUARDS.with_suffix(".py")
    return run(GUARDS, *flags, cwd=tmp_path_factory.mktemp("graphs"), env=emulated())


def test_each_guard_stops_the_mistake_and_nothing_else(results):
    bad = {case["id"]: case["message"] for case in results.cases if case["status"] != "passed"}
    assert list(bad) == ["graph_guards/thread-leaves-a-capture"], bad


def test_a_capture_that_no_thread_can_end_is_the_plans_mistake(results):
    case = results["thread-leaves-a-capture"]
    assert case["status"] == "error"
    assert "thread 0.0 ended while capturing" in case["message"]


def test_a_case_that_ends_while_capturing_leaves_its_worker_fit(results):
    workers = [case["output"] for case in results.cases if "ends-while-capturing" in case["id"]]
    assert len(workers) == 6
    assert len(set(workers)) == 1
    assert workers[0].strip().isdigit()
