"""Slurm's replies in the forms of releases 22.05 to 26.05, with stand-ins for its programs."""

import io
import sys

import pytest

from planrunner.executor.folder import locked
from planrunner.executor.interrupts import Interrupts
from planrunner.fleet import slurm, variables
from planrunner.fleet.folder import FleetFolder
from planrunner.fleet.launchers import BatchJobs
from planrunner.fleet.logs import log_tail
from planrunner.fleet.request import Request
from planrunner.fleet.run import FleetOptions, FleetRun
from planrunner.fleet.slurm import SlurmNode, SlurmRefused, parse_node
from planrunner.fleet.states import Phase, job_state, step_ending
from planrunner.fleet.watch import Patience, Watch
from tests.fleet.journals import write_journal
from tests.fleet.site import Verdict
from tests.support import records
from tests.support.cli import planrunner, write_plan

IDLE = SlurmNode("IDLE", "", 1, 0)
POLICY = (
    "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy "
    "(job submit limit, user's size and/or time limits)"
)


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Writes one of Slurm's programs as a shell script. They hide any real ones."""
    if sys.platform == "win32":
        pytest.skip("Slurm's programs are Linux's")
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    monkeypatch.chdir(tmp_path)

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    for name in ("sbatch", "srun", "squeue", "scancel"):
        write(name, "")
    nodes = "for n in n1 n2; do echo NodeName=$n CPUTot=1 State=IDLE; done"
    write("scontrol", f'case "$*" in *hostnames*) echo n1 n2;; *) {nodes};; esac')
    return write


@pytest.mark.parametrize(
    ("row", "account", "exit_code"),
    [
        ("COMPLETED|0|None", "exited with status 0", 0),
        ("COMPLETED|0:0|None", "exited with status 0", 0),
        ("COMPLETED||Prolog", "exited with status 0", 0),
        ("FAILED|768|NonZeroExitCode", "exited with status 3", 3),
        ("FAILED|3:0|NonZeroExitCode", "exited with status 3", 3),
        ("FAILED|9|JobLaunchFailure", "was killed by SIGKILL", None),
        ("FAILED|139|JobLaunchFailure", "was killed by SIGSEGV", None),
        ("FAILED|0:11|RaisedSignal:11(Segmentation fault)", "was killed by SIGSEGV", None),
        ("FAILED|4021|JobLaunchFailure", "could not open its log", None),
        ("FAILED|0:53|RaisedSignal:53(Real-time signal 19)", "could not open its log", None),
        ("FAILED|4020|JobLaunchFailure", "ended as FAILED (JobLaunchFailure)", None),
        ("FAILED|1:0|BadConstraints", "ended as FAILED (BadConstraints)", None),
        ("FAILED||None", "ended as FAILED", None),
        ("FAILED|-2|None", "ended as FAILED", None),
        ("CANCELLED|0:15|None", "ended as CANCELLED", None),
        ("TIMEOUT|0:15|TimeLimit", "ended as TIMEOUT (TimeLimit)", None),
        ("OUT_OF_MEMORY|0:125|OutOfMemory", "ended as OUT_OF_MEMORY", None),
        ("NODE_FAIL|1:0|NodeDown", "ended as NODE_FAIL (NodeDown)", None),
    ],
)
def test_every_form_of_an_ending_is_read(row, account, exit_code):
    state = job_state("7", *row.split("|"))
    assert (state.phase, state.exit_code) == (Phase.ENDED, exit_code)
    assert state.account.startswith(f"job 7 {account}")


@pytest.mark.parametrize(
    ("phase", "states"),
    [
        (Phase.RUNNING, "RUNNING COMPLETING SIGNALING RESIZING STAGE_OUT"),
        (Phase.QUEUED, "PENDING CONFIGURING SUSPENDED STOPPED REQUEUE_HOLD RESV_DEL_HOLD ?"),
        (Phase.ENDED, "BOOT_FAIL DEADLINE PREEMPTED REVOKED SPECIAL_EXIT"),
    ],
)
def test_every_state_has_its_phase(phase, states):
    assert {job_state("7", state, "0:0", "None").phase for state in states.split()} == {phase}


@pytest.mark.parametrize(
    ("code", "line", "exit_code"),
    [
        (0, "PASSED", 0),
        (1, "srun: error: n1: task 0: Exited with exit code 1", 1),
        (1, "srun: error: n1: task 0: Out Of Memory", None),
        (137, "srun: error: n1: task 0: Killed", None),
        (0, "srun: error: Node failure on n1", None),
    ],
)
def test_only_the_commands_own_status_is_taken_from_srun(code, line, exit_code):
    assert step_ending(code, [line]).exit_code == exit_code


@pytest.mark.parametrize(
    ("said", "may_pass"),
    [
        (POLICY, True),
        (f"sbatch: error: QOSMaxSubmitJobPerUserLimit; {POLICY}", True),
        (f"sbatch: error: AssocGrpSubmitJobsLimit; {POLICY}", True),
        (f"sbatch: error: MaxSubmitJobsPerAccount; {POLICY}", True),
        (f"sbatch: error: QOSMaxWallDurationPerJobLimit; {POLICY}", False),
        (f"sbatch: error: QOSMinGRES; {POLICY}", False),
        ("Unable to contact slurm controller (connect failure)", True),
        ("Socket timed out on send/recv operation", True),
        ("Zero Bytes were transmitted or received", True),
        ("Slurm backup controller in standby mode", True),
        ("Rate limit exceeded, please retry later", True),
        ("Unable to create job record, try again", True),
        ("Resource temporarily unavailable", True),
        ("Requested node configuration is not available", False),
    ],
)
def test_only_a_refusal_that_may_pass_is_waited_out(said, may_pass):
    assert SlurmRefused(said).may_pass == may_pass


@pytest.mark.parametrize(
    "ending",
    ["", " [root@2026-01-05T10:00:00]", " [root@2026-01-05T10:00:00] Comment=x", " Extra=y"],
)
def test_a_nodes_reason_is_read_whatever_follows_it(ending):
    _, node = parse_node(f"NodeName=a Gres=gpu:2 State=IDLE+DRAIN Reason=Gres=gpu:1 [seen]{ending}")
    assert (node.reason, node.gpus) == ("Gres=gpu:1 [seen]", 2)


@pytest.mark.parametrize("prefix", ["slurmstepd:", "slurmstepd-n2:", "[2026-01-05T10:00:00.367]"])
def test_slurms_last_words_are_not_buried_by_the_runners(tmp_path, prefix):
    log = tmp_path / "slurm.log"
    log.write_text(
        f"{prefix} error: *** JOB 4 ON n2 CANCELLED DUE TO TIME LIMIT ***\n" + "x\n" * 20
    )
    assert "TIME LIMIT" in log_tail(log)


def test_variables_that_slurm_reads_as_options_are_kept_from_it(monkeypatch):
    shape = {
        *("SLURM_TRES_BIND", "SLURM_TRES_PER_TASK", "SLURM_NTASKS_PER_CORE", "SRUN_CPUS_PER_TASK"),
        *("SLURM_GRES", "SLURM_MEM_PER_CPU", "SLURM_THREADS_PER_CORE", "SLURM_JOB_SEGMENT_SIZE"),
        *("SBATCH_GPUS_PER_TASK", "SBATCH_TRES_BIND", "SBATCH_HINT", "SLURM_EXACT"),
    }
    plumbing = {"SBATCH_WAIT", "SBATCH_ERROR", "SRUN_OUTPUT", "SLURM_STDERRMODE", "SLURM_HOSTFILE"}
    needed = {
        *("SLURM_CONF", "SLURM_JOB_ID", "SLURM_JOB_NODELIST", "SLURM_JWT", "SLURM_STEPMGR"),
        *("SBATCH_ACCOUNT", "SBATCH_PARTITION", "SBATCH_RESERVATION", "SBATCH_WAIT_ALL_NODES"),
    }
    every = shape | plumbing | needed
    for name in every:
        monkeypatch.setenv(name, "1")
    assert every & variables.for_launching().keys() == needed
    assert every & variables.for_launching(keep_shape=True).keys() == needed | shape


def test_the_gpus_of_another_task_of_the_array_are_not_taken_for_ours(program, monkeypatch):
    record = "echo 'JobId={} ArrayJobId=7'; echo '     Nodes=n1 CPU_IDs=0 Mem=0 GRES={}'"
    jobs = f"{record.format(7, 'gpu(CNT:4)')}; {record.format(71, 'gpu:1(IDX:4)')}"
    program("scontrol", f'case "$*" in *hostnames*) echo n1;; *) {jobs};; esac')
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert slurm.allocated_gpus("n1") == {"n1": 4}


def test_a_submission_that_timed_out_and_went_through_is_not_repeated(program, tmp_path):
    program("sbatch", "echo x >>calls; echo Socket timed out on send/recv operation >&2; exit 1")
    program("squeue", "echo 'CLUSTER: a'; echo '8|n2|PENDING|0:0|Priority'; echo '9|n1|RUNNING||'")
    jobs = BatchJobs("run1", Request())
    with pytest.raises(SlurmRefused):
        jobs.start("n1", IDLE, ["true"], tmp_path / "log")
    jobs.start("n1", IDLE, ["true"], tmp_path / "log")
    assert jobs.states()["n1"].account == "job 9 was RUNNING"
    assert (tmp_path / "calls").read_text() == "x\n"


_RUNS_ON_N1_ONLY = """\
case "$*" in *--nodelist=n1*) ;; *) echo '2;cluster'; exit;; esac
while [ "$1" != /dev/stdin ]; do shift; done
shift
SLURMD_NODENAME=n1 "$@" >/dev/null
echo 1
"""


@pytest.mark.parametrize("odd", ["FAILED|N/A|a|b", "NEW_STATE|\\377|None", "FAILED"])
def test_one_nodes_odd_reply_costs_only_that_node(program, tmp_path, odd):
    program("sbatch", _RUNS_ON_N1_ONLY)
    program("squeue", f"printf '1|n1|COMPLETED|0:0|None\\n2|n2|{odd}\\n'")
    plan = write_plan(tmp_path, "tests: [{name: t, steps: [assert: 1 < 2]}]")
    impatient = ("--queue-timeout=1ms", "--silence-timeout=1ms", "--allow-partial")
    done = planrunner("fleet", plan, "-w", "n[1-2]", *impatient, cwd=tmp_path)
    verdict = Verdict(done.returncode, done.stdout, tmp_path / "results")
    assert (verdict.exit_code, verdict.passed) == (1, ["n1: plan/t"])
    assert list(verdict.bad) == ["n2: planrunner/run[no results]"]


def test_reports_are_written_even_if_the_command_breaks_down(program, tmp_path, monkeypatch):
    def break_down(watch, names):
        write_journal(watch.roster.journal("n1"), records.run([records.case()], "n1"))
        raise ValueError("a surprise")

    monkeypatch.setattr(Watch, "run", break_down)
    options = FleetOptions("n[1-2]", [], "", False, Request(whole_node=False), Patience(1, 1))
    with locked(tmp_path / "results") as folder, pytest.raises(ValueError):
        FleetRun(options, FleetFolder(folder)).run(Interrupts(), io.StringIO())
    verdict = Verdict(4, "", tmp_path / "results")
    assert len(verdict.passed) == 1
    assert "a surprise" in verdict.bad["n2: planrunner/run[no results]"]


def test_emulated_gpus_may_hang_from_numa_nodes_that_the_login_node_lacks(program, tmp_path):
    program("sbatch", 'echo "$@" >asked; echo 1')
    plan = write_plan(tmp_path, "tests: [{name: t, steps: [assert: 1 < 2]}]")
    flags = ("--backend", "emulated", "--emulated-nodes", "0,999")
    planrunner("fleet", plan, "-w", "n[1-2]", "--silence-timeout=1ms", *flags, cwd=tmp_path)
    asked = (tmp_path / "asked").read_text()
    assert "--backend emulated" in asked and "--emulated-nodes 0,999" in asked
