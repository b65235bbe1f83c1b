"""The shipped script for HealthCheckProgram and Epilog, on a real Slurm."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.cli import PLANS, write_plan
from tests.support.needs import ROOT
from tests.support.slurm import Cluster, two_node_cluster, wait_until

PLAN = """
tests:
  - name: fan
    matrix: {gpu: $machine.gpus}
    steps:
      - assert: "'CUDA_VISIBLE_DEVICES' not in machine.env"
      - assert: {that: "gpu not in BAD", message: "the fan's stuck; $(touch oops)"}
"""
MACHINE = """
nodes: [{id: 0, cpus: 0-3, total_bytes: 8GiB}]
gpus: [{node: 0, pci: "c1:00.0", serial: S0}, {node: 0, pci: "c5:00.0", serial: S1}]
"""
# Slurm calls the script every two seconds. It gets past its settings only once for each cue.
SETTINGS = """
cd {folder}
rm "$NODE.${{SLURM_SCRIPT_CONTEXT:-check}}" 2>/dev/null || exit
export SLURM_CONF={conf}
logger() {{ :; }}
PLANRUNNER={folder}/planrunner STATE={folder}/$NODE
ARGUMENTS=(plan.yaml --topology machine.yaml)
"""
OUR_REASON = "planrunner: GPU 1 (0000:c5:00.0, serial S1): plan/fan: the fan's stuck; $(touch oops)"


@dataclass
class Node:
    cluster: Cluster
    folder: Path

    def prepare(self, bad_gpus=(), plan=PLAN, settings=""):
        write_plan(self.folder, plan.replace("BAD", str([-1, *bad_gpus])))
        common = SETTINGS.format(folder=self.folder, conf=self.cluster.conf)
        (self.folder / "planrunner-health.conf").write_text(common + settings)

    def cue(self, context="check"):
        (self.folder / f"n1.{context}").touch()

    def check(self, *arguments, **options):
        """Calls the script as Slurm does, and gives what it logged."""
        self.prepare(*arguments, **options)
        self.cue("by-hand")
        variables = ("SLURMD_NODENAME=n1", "SLURM_SCRIPT_CONTEXT=by-hand")
        return self.cluster.call("env", "-i", *variables, self.folder / "planrunner-health")

    def standing(self, name="n1"):
        row = self.cluster.call("sinfo", "-h", "-N", "-p", "ci", "-n", name, "-o", "%T|%E")
        return tuple(row.strip().split("|", 1))


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watched")
    script = shutil.copy(PLANS / "slurm" / "planrunner-health", folder)
    write_plan(folder, MACHINE, "machine.yaml")
    command = f'#!/bin/sh\nPYTHONPATH={ROOT} exec {sys.executable} -m planrunner "$@"\n'
    write_plan(folder, command, "planrunner").chmod(0o755)
    write_plan(folder, "exit", "planrunner-health.conf")
    conf = f"HealthCheckProgram={script}\nHealthCheckInterval=2\nEpilog={script}"
    with two_node_cluster(conf) as cluster:
        yield Node(cluster, folder)


@pytest.fixture
def node(watched):
    watched.cluster.reset()
    return watched


def test_the_health_check_drains_a_bad_node_and_resumes_it_once_it_is_mended(node):
    node.prepare(bad_gpus=[1])
    node.cue()
    wait_until(lambda: node.standing()[0] == "drained")
    assert node.standing()[1].startswith(OUR_REASON)
    assert node.standing("n2") == ("idle", "none")
    wait_until((node.folder / "n1/drained/log").exists)
    node.prepare()
    node.cue()
    wait_until(lambda: node.standing() == ("idle", "none"))
    assert "the fan's stuck" in (node.folder / "n1/drained/verdict.txt").read_text()
    assert not (node.folder / "oops").exists()


def test_the_epilog_sees_every_gpu_and_drains_with_our_reason(node):
    node.prepare(bad_gpus=[1])
    node.cue("epilog_slurmd")
    node.cluster.call("srun", "--nodelist=n1", "--gres=gpu:1", "true")
    wait_until(lambda: node.standing()[0] == "drained")
    assert node.standing()[1].startswith(OUR_REASON)


@pytest.mark.parametrize(
    ("state", "shown", "reason", "bad_gpus"),
    [
        ("drain", "drained", "new DIMM on order", []),
        ("drain", "drained", "new DIMM on order", [1]),
        ("down", "down", "planrunner: earlier", []),
    ],
)
def test_what_someone_else_did_to_a_node_stands(node, state, shown, reason, bad_gpus):
    node.cluster.set_node("n1", state, reason)
    node.check(bad_gpus)
    assert (node.folder / "n1/results/verdict.txt").exists()
    assert node.standing() == (shown, reason)


def test_our_own_reason_is_kept_up_to_date_and_resuming_can_be_left_to_people(node):
    node.cluster.set_node("n1", "drain", "planrunner: earlier")
    node.check([1])
    node.check(settings="RESUME=no")
    assert (node.folder / "n1/results/verdict.txt").read_text().startswith("passed")
    assert node.standing()[1].startswith(OUR_REASON)


@pytest.mark.parametrize(
    ("test", "logged"),
    [
        ("steps: [asert: true]", "status 2: plan.yaml:1:"),
        ("steps: [assert: machine.gpu(9).node == 0]", "mistake in the plan: plan/t: "),
        ("steps: [skip: not here]", "status 5: nothing ran"),
    ],
)
def test_a_mistake_in_the_plan_drains_nothing(node, test, logged):
    assert logged in node.check(plan=f"tests: [{{name: t, {test}}}]")
    assert node.standing() == ("idle", "none")


def test_a_mistake_in_the_plan_resumes_nothing(node):
    node.cluster.set_node("n1", "drain", "planrunner: earlier")
    assert "left as it is" in node.check(settings="ARGUMENTS+=(--no-such-flag)")
    assert node.standing() == ("drained", "planrunner: earlier")


def test_a_check_that_hangs_drains_the_node(node):
    write_plan(node.folder, "#!/bin/sh\nexec sleep 60\n", "stuck").chmod(0o755)
    node.check(settings="PLANRUNNER=./stuck DEADLINE=1 SECONDS_FOR_REPORTS=1")
    assert node.standing()[1].startswith("planrunner: the check itself hung")


def test_a_node_that_runs_a_job_is_not_checked(node):
    node.cluster.call("sbatch", "--nodelist=n1", "--output=/dev/null", "--wrap=sleep 600")
    wait_until(lambda: node.cluster.call("squeue", "--noheader", "--states=running"))
    node.check([1])
    assert node.standing()[1] == "none"
    node.check([1], settings="WHILE_JOBS_RUN=yes")
    assert node.standing()[0] == "draining"
