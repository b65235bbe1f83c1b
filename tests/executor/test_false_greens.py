"""Ways in which a run could pass although the machine, or the command, is wrong."""

import re
import subprocess

import pytest

from tests.support import cli
from tests.support.rocm import faulty

SIM = ["--backend", "sim"]
EACH_GPU = "tests: [{name: t, tags: [a], matrix: {gpu: $machine.gpus}, steps: [assert: gpu < %d]}]"


def test_neither_a_skip_nor_an_xfail_hides_a_sibling_that_hangs(tmp_path):
    test = """
      - name: {name}
        {mark}
        device: 1
        threads: 2
        timeout: 3s
        steps:
          - {{hip.host_malloc: {{size: 4, flags: [mapped, numa_user]}}, if: thread == 0}}
          - sleep: 300ms
          - {ending}
          - assert: true
    """
    plan = "\n    tests:" + test.format(name="skips", mark="", ending="skip: not here")
    plan += test.format(name="fails", mark="xfail: {reason: known}", ending="assert: 1 > 2")
    results = cli.run_text(plan, *SIM, "--sim-fault", "call-hangs", "--jobs", 2, cwd=tmp_path)
    assert results.counts == {"error": 2}
    assert all("thread 0 in hip.host_malloc" in case["message"] for case in results.cases)


def test_a_runtime_that_an_env_breaks_is_not_a_machine_without_gpus(tmp_path):
    plan = """
        tests:
          - name: t
            env: {HIP_FAULT: "hipGetDeviceCount:100"}
            steps: [assert: all(gpu < 0 for gpu in machine.gpus)]
    """
    env = faulty()
    case = cli.run_text(plan, "--backend", "hip", cwd=tmp_path, env=env)["t"]
    assert case["status"] == "error"
    assert "hipErrorNoDevice" in case["message"]


def test_a_device_that_the_worker_lacks_is_a_mistake_and_no_known_failure(tmp_path):
    plan = """
        tests:
          - {name: t, device: 1, visible_gpus: [1], xfail: {reason: r}, steps: [assert: true]}
    """
    case = cli.run_text(plan, *SIM, cwd=tmp_path)["t"]
    assert case["status"] == "error"
    assert "numbers them afresh" in case["message"]


def test_a_failure_does_not_vanish_with_its_gpu(tmp_path):
    assert cli.run_text(EACH_GPU % 1, *SIM, cwd=tmp_path).exit_code == 1
    results = cli.run("plan.yaml", *SIM, "--sim-fault", "gpu-missing", "--resume", cwd=tmp_path)
    assert results.exit_code == 3
    assert results["t[gpu=1]"]["status"] == "failed"
    assert "has 1 GPU, and had 2" in results["run[lost hardware]"]["message"]


@pytest.mark.parametrize(
    ("step", "file"),
    [
        ("exec: [sh, ./check.sh]", "check.sh"),
        ("""{kernel.compile: {file: "$k + '.hip'"}, if: false}""", "p/k.hip"),
    ],
)
def test_a_result_is_stale_once_a_script_or_a_kernel_of_computed_name_changes(tmp_path, step, file):
    (tmp_path / "p").mkdir()
    cli.write_plan(
        tmp_path / "p", f"params: {{k: k}}\ntests: [{{name: t, steps: [{step}, assert: true]}}]"
    )
    fingerprints = []
    for text in ("true", "true # again"):
        (tmp_path / file).write_text(text)
        fingerprints.append(cli.run("p", *SIM, cwd=tmp_path).header["tests"][0]["fingerprint"])
    assert fingerprints[0] != fingerprints[1]


@pytest.mark.parametrize(
    "selection",
    [
        ["--tag", "a", "--tag", "b"],
        ["--case", "plan/t[gpu=0]", "--case", "plan/t[gpu=9]"],
        ["--case", "plan/t", "--case", "plan/u", "--shard", "1/1"],
    ],
)
def test_a_mistyped_selection_beside_a_good_one_is_refused(tmp_path, selection):
    assert cli.run_text(EACH_GPU % 9, *SIM, *selection, cwd=tmp_path).exit_code == 2


def test_a_sites_missing_plan_is_not_replaced_by_ours(tmp_path):
    done = cli.planrunner("run", "plans/acceptance.yaml", cwd=tmp_path)
    assert done.returncode == 2
    assert "init --examples" in done.stderr


def test_auto_never_takes_the_simulator(tmp_path):
    results = cli.run_text(EACH_GPU % 9, "--backend", "auto", "--topology", "gh200", cwd=tmp_path)
    assert results.exit_code == 2


def test_list_says_when_the_machine_is_not_as_required(tmp_path):
    cli.write_plan(tmp_path, EACH_GPU % 9)
    done = cli.planrunner("list", "plan.yaml", *SIM, "--expect-gpus", 8, cwd=tmp_path)
    assert (done.returncode, done.stdout.split()) == (3, ["plan/t[gpu=0]", "plan/t[gpu=1]"])
    assert "--expect-gpus wants 8" in done.stderr


def test_no_slip_between_a_run_and_rerun_failed_loses_a_failure(tmp_path):
    first = cli.run_text(EACH_GPU % 0, *SIM, cwd=tmp_path)
    printed = re.search(r"rerun +(.*)", first.done.stdout)[1]
    assert subprocess.run(printed, shell=True, env=cli.environment()).returncode == 1
    assert cli.Results(first.out / "rerun").counts == {"failed": 1}

    assert cli.run("plna.yaml", *SIM, cwd=tmp_path).exit_code == 2
    forgetful = cli.run("plan.yaml", "--backend", "none", "--rerun-failed", cwd=tmp_path)
    assert (forgetful.exit_code, "would be lost" in forgetful.done.stderr) == (2, True)
    assert cli.run("plan.yaml", *SIM, "--rerun-failed", cwd=tmp_path).counts == {"failed": 2}
