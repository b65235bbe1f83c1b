"""The shipped plans on AMD's real runtime, over emulated GPUs."""

from pathlib import Path

from tests.support import cli
from tests.support.rocm import emulated

HOLDS = Path(__file__).with_name("holds.yaml")
DEFECTS = cli.PLANS / "known-defects.yaml"


def run(*arguments, cwd):
    return cli.run(*arguments, "--backend", "emulated", cwd=cwd, env=emulated(), timeout=900)


def plans_of(cases):
    return {case["id"].partition("/")[0] for case in cases}


def test_every_shipped_plan_passes_as_it_is_shipped(tmp_path):
    results = run(cli.PLANS, cwd=tmp_path)
    assert results.exit_code == 0, results.done.stdout
    assert plans_of(results.having("passed")) == {plan.stem for plan in cli.PLANS.glob("*.yaml")}

    pinned = [case for case in results.cases if "pinned-follows-policy" in case["id"]]
    assert "passed" in {case["status"] for case in pinned}
    defects = {c["id"]: c["status"] for c in results.cases if plans_of([c]) == {"known-defects"}}
    assert defects.pop("known-defects/threshold-of-a-new-pool") == "passed"
    assert set(defects.values()) == {"xfailed"}


def test_kernels_pools_and_holds_work_on_gfx942(tmp_path):
    keywords = ["-k", "kernel-in-pool", "-k", "pending-free[gpu=0]", "-k", "concurrent-loads"]
    small = ["--set", "threads_per_gpu=[2]"]
    results = run(cli.PLANS, "--emulated-arch", "gfx942", *keywords, *small, cwd=tmp_path)
    assert results.header["machine"]["gpus"][0]["arch"].startswith("gfx942")
    assert results.counts == {"passed": 5}, results.done.stdout


def test_buffer_steps_never_wait_behind_a_held_stream(tmp_path):
    results = run(HOLDS, cwd=tmp_path)
    assert results.counts == {"passed": 4}, results.done.stdout


def test_a_build_that_should_have_the_fixes_and_has_not_is_red(tmp_path):
    results = run(DEFECTS, "--set", "expect_fixed=true", "-k", "trim-keeps", cwd=tmp_path)
    assert (results.exit_code, results.counts) == (1, {"failed": 1})
    assert "the trim kept too little" in results.cases[0]["message"]
