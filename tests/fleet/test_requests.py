"""What is asked of Slurm, and how its answers are read."""

import pytest

from planrunner.core.errors import CommandError
from planrunner.fleet.request import Request
from planrunner.fleet.slurm import expand, parse_node
from tests.support.cli import PLANS, planrunner


@pytest.mark.parametrize(
    ("gres", "gpus"),
    [
        ("(null)", 0),
        ("gpu:8(S:0-1)", 8),
        ("gpu:a100:4(S:0,2),gpu:v100:2(S:1),mps:400", 6),
        ("gpufs:3,nic:2", 0),
        ("gpu:no_consume:4,shard:8", 4),
        ("gpu:1g.5gb:7(S:0),gpu:2080:2", 9),
        ("gpu:mi250:8(IDX:0-3,4-7),shard:2(1/4,1/4)", 8),
        ("gpu:2080(CNT:2),gpu(CNT:1)", 3),
    ],
)
def test_gpus_are_counted_over_every_type(gres, gpus):
    assert parse_node(f"NodeName=a Gres={gres} GresDrain=N/A State=IDLE")[1].gpus == gpus


def test_cpus_that_the_site_keeps_are_not_expected():
    assert parse_node("NodeName=a CPUEfctv=112 CPUTot=128")[1].cpus == 112
    assert parse_node("NodeName=a CPUTot=128")[1].cpus == 128


@pytest.mark.parametrize(
    ("state", "is_down"),
    [
        ("DOWN+DRAIN", True),
        ("DOWN+DRAIN+INVALID_REG", True),
        ("ERROR", True),
        ("IDLE+FAIL", True),
        ("IDLE+CLOUD+POWERED_DOWN+NOT_RESPONDING", False),
        ("IDLE+BLOCKED+PLANNED+DYNAMIC_NORM", False),
        ("IDLE*", True),
        ("IDLE+NOT_RESPONDING", True),
        ("IDLE+POWERED_DOWN", False),
        ("MIXED+NOT_RESPONDING+POWERING_UP", False),
        ("IDLE+MAINTENANCE+RESERVED", False),
    ],
)
def test_a_node_that_is_asleep_or_reserved_is_not_down(state, is_down):
    assert parse_node(f"NodeName=a State={state} NextState=DOWN")[1].is_down == is_down


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (Request(), ["--exclusive", "--mem=0", "--gres=gpu:8"]),
        (Request(["-G4", "--mem-per-cpu=1G"]), ["--exclusive", "-G4", "--mem-per-cpu=1G"]),
        (
            Request(["--tres-per-task=cpu=2,gres/gpu=4", "--mem=1G"]),
            ["--exclusive", "--tres-per-task=cpu=2,gres/gpu=4", "--mem=1G"],
        ),
        (Request(["--quiet"], whole_node=False), []),
        (Request(["-A", "lab"], whole_node=False), ["-A", "lab"]),
    ],
)
def test_the_whole_node_is_asked_for_where_the_user_says_nothing(asked, words):
    assert asked.for_job(gpus=8) == words


@pytest.mark.parametrize(
    "words", [["-N2"], ["--wrap=x"], ["plan.yaml"], ["--qos=a", "b"], ["-O", ":"]]
)
def test_options_that_would_undo_the_fleet_are_refused(words):
    with pytest.raises(CommandError):
        Request(words)


@pytest.mark.parametrize("nodelist", ["", "../x", "-a", "n[1-", "a;b", "n[a]"])
def test_a_bad_nodelist_never_reaches_slurm(nodelist, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CommandError, match="not a list of nodes"):
        expand(nodelist)


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--no-skips", "fleet needs Slurm"), ("--rerun-failed", "found no earlier fleet run")],
)
def test_without_slurm_or_an_earlier_run_it_says_so(tmp_path, flag, message):
    plan = PLANS / "numa.yaml"
    done = planrunner("fleet", plan, "-w", "n1", flag, cwd=tmp_path, env={"PATH": tmp_path})
    assert done.returncode == 2 and message in done.stderr
