"""plans/hip/, on AMD's real runtime and on the simulator."""

from pathlib import Path

from planrunner.hip.calls import CALLS
from planrunner.hip.table import snake_case
from tests.hip import coverage
from tests.hip.mutation import noticed
from tests.support import cli
from tests.support.rocm import emulated

SUITE = cli.PLANS / "hip"
OBSERVER = Path(__file__).with_name("observer.py")


def test_the_suite_passes_on_the_real_runtime_and_runs_what_the_manual_says(tmp_path):
    flags = ["--backend", "emulated", "--plugin", OBSERVER, "--jobs", 2]
    results = cli.run(SUITE, *flags, cwd=tmp_path, env=emulated(), timeout=1200)
    assert results.exit_code == 0, results.done.stdout
    assert coverage.functions_that_ran(results) == coverage.recorded()["amd"]


def test_the_simulator_passes_or_skips_and_points_to_the_emulator(tmp_path):
    results = cli.run(SUITE, "--backend", "sim", cwd=tmp_path)
    assert results.exit_code == 0, results.done.stdout
    assert any("--backend emulated" in case["message"] for case in results.having("skipped"))


def test_the_page_lists_every_call():
    assert coverage.PAGE.read_text() == coverage.page(coverage.recorded())


def test_every_named_step_is_in_the_suite():
    text = "".join(plan.read_text() for plan in SUITE.glob("*.yaml"))
    assert [name for name in CALLS if f"hip.{snake_case(name)}:" not in text] == []


def test_a_mutant_is_noticed_only_by_a_plan_that_looks_at_its_effect(tmp_path):
    plan = """
    tests:
      - name: t
        steps:
          - {hip.host_malloc: 64, as: data}
          - hip.memset: {buffer: $data, byte: 7}
          - hip.device_synchronize:
          - hip.mem_get_info:
          - buffer.expect: {buffer: $data, byte: 7}
    """
    mutants = [[function, "plan/t", True] for function in ("hipMemset", "hipMemGetInfo")]
    assert noticed(mutants, cli.write_plan(tmp_path, plan)) == {"hipMemset"}
