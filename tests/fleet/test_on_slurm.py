"""The real command line on a real Slurm."""

import json
import os
import re
import signal

import pytest

from tests.fleet.site import ALL_PASSED, Verdict
from tests.support.cli import PLANS, planrunner, write_plan
from tests.support.rocm import emulated
from tests.support.slurm import wait_until

BOTH = ("--nodelist", "n[1-2]")
ALLOCATION = ("salloc", "--quiet", "--nodes=2", "--exclusive", "--no-kill")
INCOMPLETE = "n2: planrunner/run[incomplete run]"
NO_RESULTS = "n2: planrunner/run[no results]"


def test_a_healthy_fleet_is_accepted_with_a_journal_for_each_node(site):
    machine = ("--params", PLANS / "params/mi250x.yaml", "--topology", "mi250x-nps4")
    quick = ("--tag=inventory", "--tag=function", "--no-skips")
    verdict = site.fleet(*BOTH, *machine, *quick, plan=PLANS / "acceptance.yaml")
    assert (verdict.exit_code, verdict.bad) == (0, {})
    assert {"n1: acceptance/gpu-count", "n2: acceptance/gpu-count"} < set(verdict.passed)
    assert "passed  n1: " in verdict.output and "\x1b" not in verdict.output
    journals = verdict.out.glob("nodes/*/*/results.jsonl")
    hosts = {j.parent.name: json.loads(j.read_text().splitlines()[0])["host"] for j in journals}
    assert hosts == {"n1": "n1", "n2": "n2"}


def test_a_partition_stands_for_all_its_nodes_and_no_others(site):
    assert site.fleet("--partition=second").passed == ["plan/first", "plan/second"]
    assert site.take_visits() == ["n2 first", "n2 second"]
    site.cluster.set_node("n2", "drain", "bad DIMM")
    verdict = site.fleet("--partition=ci")
    assert (verdict.passed, list(verdict.bad)) == (ALL_PASSED[:2], [NO_RESULTS])
    assert (verdict.out / "bad-hosts.txt").read_text() == "n2\n"


def test_each_node_is_held_to_the_baseline_and_the_fleet_alone_is_exported(site):
    rate = "$12 if machine.env.SLURMD_NODENAME == 'n2' else 25"
    metric = f'{{name: rate, value: "{rate}", better: higher}}'
    write_plan(site.folder, f"tests: [{{name: t, steps: [assert: 1 < 2, metric: {metric}]}}]")
    assert site.fleet("--nodelist=n1", "--out=good").exit_code == 0
    flags = ("--baseline=good", "--fail-outliers", "--deadline=5m", "--keep=0")
    verdict = site.fleet("--partition=ci", *flags, "--prometheus=fleet.prom")
    assert (verdict.exit_code, list(verdict.bad)) == (1, ["n2: plan/t"])
    assert "rate is 12, where the baseline has 25" in (verdict.out / "verdict.txt").read_text()
    assert (site.folder / "fleet.prom").read_text().count("planrunner_metric{") == 2


def test_each_job_has_the_whole_node_and_options_stay_text(site):
    text = "a b; $(touch oops) '%j"
    options = ("--partition=ci", "--time=7", "--set", f"label=x{text}", "--out", text)
    verdict = site.finish(site.start(*BOTH, *options, "--", "--comment", text), out=text)
    assert (verdict.exit_code, verdict.passed) == (0, ALL_PASSED)
    job = site.cluster.call("scontrol", "show", "job", site.job_environment("n2")["SLURM_JOB_ID"])
    for fact in ("TimeLimit=00:07:00", "OverSubscribe=NO", "gpu:2", f"Comment={text}"):
        assert fact in job
    assert len(list(verdict.out.glob("nodes/*/*/slurm.log"))) == 2
    assert not (site.folder / "oops").exists()


def test_a_node_that_finds_fewer_gpus_than_slurm_lists_is_not_accepted(site):
    no_gpus = {"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}
    verdict = site.fleet(*BOTH, "--", "--gres=none", plan=PLANS / "acceptance.yaml", env=no_gpus)
    assert verdict.exit_code == 3
    assert "found 0 GPUs, and Slurm lists 2" in verdict.bad["n1: planrunner/run[all GPUs]"]


def test_the_nodes_emulate_the_gpus_that_are_asked_for_and_not_slurms(site):
    plan = "tests: [{name: t, steps: [hip.set_device: 0, assert: len(machine.gpus) == 1]}]"
    write_plan(site.folder, plan)
    flags = ("--emulated-gpus=1", "--emulated-arch=gfx942", "--emulated-memory=1GiB")
    verdict = site.fleet("-w", "n1", "--backend=emulated", *flags, env=emulated())
    assert (verdict.exit_code, verdict.passed) == (0, ["plan/t"])
    (journal,) = verdict.out.glob("nodes/*/n1/results.jsonl")
    (gpu,) = json.loads(journal.read_text().splitlines()[0])["machine"]["gpus"]
    assert gpu["arch"].startswith("gfx942") and gpu["total_bytes"] == 1 << 30


def test_one_failing_node_is_named_and_only_its_failure_is_rerun(site):
    site.make("n2", "fail")
    verdict = site.fleet(*BOTH)
    assert (verdict.exit_code, list(verdict.bad)) == (1, ["n2: plan/second"])
    assert "Hosts that need a look: 1 of 2" in verdict.output
    site.take_visits()
    site.mend("n2")

    printed = re.search(r"rerun +(.*)", verdict.output)[1]
    assert site.finish(site.cluster.start("sh", "-c", printed, cwd="/")).exit_code == 0
    assert site.take_visits() == ["n2 second"]

    verdict = site.fleet("--rerun-failed")
    assert site.take_visits() == ["n2 second"]
    assert "1 node as batch jobs" in verdict.output
    assert (verdict.exit_code, verdict.passed, verdict.bad) == (0, ALL_PASSED, {})

    (earlier,) = (verdict.out / "previous").iterdir()
    assert list(Verdict(1, "", earlier).bad) == ["n2: plan/second"]
    assert planrunner("compare", verdict.out, earlier, cwd=site.folder).returncode == 1


def test_passes_under_other_params_are_not_kept(tested_site):
    site = tested_site
    assert "results of 2 nodes are kept" in site.fleet("--rerun-failed").output
    changed = ("--rerun-failed", "--set", "label=other")
    refusal = site.fleet("--nodelist=n2", *changed)
    assert refusal.exit_code == 2 and "results of n1 no longer stand" in refusal.output
    assert site.fleet(*changed).passed == ALL_PASSED
    assert len(site.take_visits()) == 4


def test_a_node_lost_mid_run_is_an_error_and_resumes_where_it_was(site):
    site.make("n2", "stall")
    fleet = site.start(*BOTH)
    runner = site.runner_pid("n2")
    os.kill(runner, signal.SIGSTOP)  # A dead node says no goodbye.
    site.cluster.set_node("n2", "down", "power supply")
    os.kill(runner, signal.SIGKILL)
    verdict = site.finish(fleet)
    assert (verdict.exit_code, list(verdict.bad)) == (1, [INCOMPLETE])
    assert verdict.passed == ALL_PASSED[:3]
    for clue in ("NODE_FAIL", "power supply", "2 cases on n2", "1 of 2 cases recorded"):
        assert clue in verdict.bad[INCOMPLETE]

    assert planrunner("report", "results", cwd=site.folder).returncode == 1
    assert "power supply" in verdict.bad[INCOMPLETE]

    site.mend("n2")
    site.take_visits()
    site.cluster.reset()
    assert site.fleet(*BOTH, "--resume").passed == ALL_PASSED
    assert site.take_visits() == ["n2 second"]


def test_a_node_that_hangs_is_given_up_on(site):
    site.make("n2", "stall")
    fleet = site.start("--nodelist=n2", "--silence-timeout=2s")
    site.keep_log_growing_until_second_case("n2")
    os.kill(site.runner_pid("n2"), signal.SIGSTOP)
    verdict = site.finish(fleet)
    (message,) = verdict.bad.values()
    assert verdict.exit_code == 1 and "wrote nothing for 2s" in message
    assert not site.cluster.live_jobs()


def test_nodes_that_are_down_or_unknown_are_errors(site):
    site.cluster.set_node("n2", "down", "bad DIMM")
    verdict = site.fleet("--nodelist=n[1-3]")
    assert (verdict.exit_code, verdict.passed) == (1, ALL_PASSED[:2])
    assert "DOWN (bad DIMM)" in verdict.bad[NO_RESULTS]
    assert "knows no node" in verdict.bad["n3: planrunner/run[no results]"]


@pytest.mark.parametrize("again", [BOTH, ("--rerun-failed", "--repeat=2")], ids=["fresh", "rerun"])
def test_an_old_journal_is_never_taken_for_this_run(tested_site, again):
    site = tested_site
    site.cluster.set_node("n2", "drain", "bad DIMM")
    verdict = site.fleet(*again)
    assert (verdict.exit_code, list(verdict.bad)) == (1, [NO_RESULTS])
    assert "DRAIN (bad DIMM)" in verdict.bad[NO_RESULTS]
    assert not any(name.startswith("n2") for name in verdict.passed)


def test_a_node_that_is_busy_for_ever_does_not_hold_up_the_others(site):
    squatter = ("--nodelist=n1", "--job-name=other", "--output=/dev/null", "--wrap=sleep 600")
    site.cluster.call("sbatch", *squatter)
    wait_until(lambda: site.cluster.call("squeue", "--noheader", "--states=running"))
    verdict = site.fleet(*BOTH, "--queue-timeout=4s")
    assert (verdict.exit_code, verdict.passed) == (1, ALL_PASSED[2:])
    assert "was PENDING" in verdict.bad["n1: planrunner/run[no results]"]
    assert site.cluster.live_jobs() == ["other"]


def test_a_node_that_cannot_start_the_runner_shows_its_log(site):
    (site.folder / "steps.py").write_text(
        "import os\nif os.environ.get('SLURMD_NODENAME') == 'n2':\n    import absent_on_n2\n"
    )
    verdict = site.fleet(*BOTH, "--plugin=steps.py")
    assert (verdict.exit_code, list(verdict.bad)) == (1, [NO_RESULTS])
    assert "exited with status 2" in verdict.bad[NO_RESULTS]
    assert "absent_on_n2" in verdict.bad[NO_RESULTS]


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_cancels_the_jobs_and_writes_the_reports(site, number, exit_code):
    site.make("n2", "stall")
    fleet = site.start(*BOTH)
    site.job_environment("n2")
    site.wait_for_end("n1")
    os.killpg(fleet.pid, number)
    verdict = site.finish(fleet)
    assert (verdict.exit_code, verdict.passed) == (exit_code, ALL_PASSED[:3])
    assert f"the fleet was interrupted by {number.name}" in verdict.bad[INCOMPLETE]
    assert not site.cluster.live_jobs()


def test_a_killed_fleet_remembers_its_nodes_and_the_next_cancels_its_jobs(site):
    site.make("n1", "stall")
    fleet = site.start(*BOTH, "--at-once=1")
    site.job_environment("n1")
    second = site.fleet(*BOTH)
    assert second.exit_code == 4 and "another planrunner is writing" in second.output
    fleet.kill()
    verdict = site.finish(fleet)

    assert planrunner("report", "results", cwd=site.folder).returncode == 1
    assert "the fleet command was killed" in verdict.bad[NO_RESULTS]
    assert "n1: planrunner/run[incomplete run]" in verdict.bad

    assert site.cluster.live_jobs()
    assert site.fleet("--nodelist=n2").exit_code == 0
    assert not site.cluster.live_jobs()


@pytest.mark.parametrize("asked", ["--gpus=4", "--ntasks-per-node=1 --gpus-per-task=2"])
def test_inside_an_allocation_its_nodes_are_used_with_all_their_gpus(site, asked):
    verdict = site.fleet(within=(*ALLOCATION, *asked.split()))
    assert (verdict.exit_code, verdict.passed) == (0, ALL_PASSED)
    first, second = site.job_environment("n1"), site.job_environment("n2")
    assert first["SLURM_JOB_ID"] == second["SLURM_JOB_ID"]
    assert first["SLURM_GPUS_ON_NODE"] == second["SLURM_GPUS_ON_NODE"] == "2"


@pytest.mark.parametrize("within", [(), ALLOCATION], ids=["jobs", "steps"])
def test_the_defaults_in_a_users_profile_do_not_reach_slurm(site, within):
    profile = (
        *("SBATCH_ARRAY_INX=1-2", "SBATCH_WAIT=1", "SBATCH_EXPORT=NONE", "SBATCH_GPUS=1"),
        *("SLURM_EXPORT_ENV=NONE", "SLURM_WORKING_DIR=/", "SRUN_CPUS_PER_TASK=1"),
        *("SLURM_TRES_BIND=gres/gpu:per_task:1", "SQUEUE_PARTITION=other", "OURS=kept"),
    )
    verdict = site.fleet("--nodelist=n2", within=(*within, "env", *profile))
    assert (verdict.exit_code, site.take_visits()) == (0, ["n2 first", "n2 second"])
    seen = site.job_environment("n2")
    assert (seen["OURS"], seen["SLURM_GPUS_ON_NODE"]) == ("kept", "2")
    assert not seen.keys() & {"SLURM_ARRAY_TASK_ID", "SLURM_TRES_BIND"}


def test_a_runner_that_is_killed_costs_only_its_node(site):
    site.make("n2", "stall")
    fleet = site.start(*BOTH)
    os.kill(site.runner_pid("n2"), signal.SIGKILL)
    verdict = site.finish(fleet)
    assert (verdict.exit_code, verdict.passed) == (1, ALL_PASSED[:3])
    assert "was killed by SIGKILL" in verdict.bad[INCOMPLETE]


def test_inside_an_allocation_a_lost_node_costs_only_itself(site):
    site.make("n1", "stall")
    site.make("n2", "stall")
    fleet = site.start(within=ALLOCATION)
    site.job_environment("n1")
    site.job_environment("n2")
    site.cluster.set_node("n2", "down", "power supply")
    site.mend("n1")
    verdict = site.finish(fleet)
    assert (verdict.exit_code, verdict.passed) == (1, ALL_PASSED[:3])
    assert "ended in a node failure" in verdict.bad[INCOMPLETE]
    assert "power supply" in verdict.bad[INCOMPLETE]


def test_inside_an_allocation_an_interrupt_ends_the_steps_and_not_the_allocation(site):
    site.make("n2", "stall")
    site.cluster.call(*ALLOCATION, "--no-shell", "--job-name=ours")
    job = site.cluster.call("squeue", "--noheader", "--states=running", "--format=%i").strip()
    fleet = site.start("--nodelist=n2", env={"SLURM_JOB_ID": job, "SLURM_JOB_NODELIST": "n[1-2]"})
    site.job_environment("n2")
    os.killpg(fleet.pid, signal.SIGINT)
    verdict = site.finish(fleet)
    (message,) = verdict.bad.values()
    assert verdict.exit_code == 130 and "interrupted by SIGINT" in message
    wait_until(lambda: not site.cluster.call("squeue", "--noheader", "--steps"))
    assert site.cluster.live_jobs() == ["ours"]


def test_a_node_outside_the_allocation_is_an_error(site):
    verdict = site.fleet(*BOTH, within=("salloc", "--quiet", "--nodelist=n1", "--exclusive"))
    assert (verdict.exit_code, verdict.passed) == (1, ALL_PASSED[:2])
    assert "not in this allocation" in verdict.bad[NO_RESULTS]


def test_a_terminal_gets_a_bar(site):
    ours, theirs = os.openpty()
    terminal = {"TERM": "xterm", "CI": None, "COLUMNS": "100"}
    fleet = site.start(*BOTH, env=terminal, stdout=theirs)
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
        while True:
            shown += screen.read(4096)
    assert fleet.wait() == 0
    assert b"2 waiting" in shown and b"PASSED" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*BOTH, "--partition=nope"), "invalid partition"),
        ((*BOTH, "--", "--no-such-option"), "unrecognized option"),
        (("--partition=secnd",), "did you mean 'second'"),
        (("--nodelist=n[1-",), "is not a list of nodes"),
        ((), "name the nodes with --nodelist"),
    ],
)
def test_bad_usage_submits_nothing(site, arguments, message):
    verdict = site.fleet(*arguments)
    assert verdict.exit_code == 2 and message in verdict.output
    assert not (verdict.out / "fleet.json").exists() and not site.cluster.live_jobs()


def test_a_bad_plan_submits_nothing_and_leaves_no_old_verdict(tested_site):
    site = tested_site
    (site.folder / "plan.yaml").write_text("tests: [{name: t, steps: [asert: true]}]")
    verdict = site.fleet(*BOTH)
    assert verdict.exit_code == 2 and "plan.yaml:1:" in verdict.output
    assert not (verdict.out / "junit.xml").exists() and not site.cluster.live_jobs()
    assert len(list(verdict.out.glob("previous/*/junit.xml"))) == 1
    assert planrunner("report", "results", cwd=site.folder).returncode == 2
