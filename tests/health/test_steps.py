"""`system.read` on real files, `gpu.health` under `visible_gpus`, and health in topology files."""

import json
import os
import sys

import pytest

import planrunner.steps.builtin  # noqa: F401
from planrunner.core.errors import InvalidInput
from planrunner.plan.cases.gpu_axes import gpu_axes
from planrunner.plan.loader import load_plans
from planrunner.plan.topology import load_topology
from tests.support import cli

NODES = "nodes: [{id: 0, cpus: 0-3, total_bytes: 8GiB}]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads procfs")
def test_real_files_are_read_without_blocking_or_resetting_any(tmp_path):
    folder = tmp_path / "card"
    (folder / "power").mkdir(parents=True)
    (folder / "count").write_text("12\n")
    (folder / "xgmi_error").write_text("1\n")
    os.mkfifo(folder / "pipe")
    plan = f"""
    tests:
      - name: read
        steps:
          - system.read: {folder}/*
            as: files
          - assert: "sorted(files) == ['{folder}/' + n for n in ['count', 'pipe', 'xgmi_error']]"
          - assert: "[files[path] for path in sorted(files)] == ['12', null, null]"
          - system.read: /proc/sys/kernel/ostyp?
            as: system
          - assert: system['/proc/sys/kernel/ostype'] == 'Linux'
      - name: no-gpu
        steps:
          - gpu.health: 0
            as: health
          - assert: health.faults == null
    """
    results = cli.run_text(plan, "--backend", "none", cwd=tmp_path)
    assert [case["status"] for case in results.cases] == ["passed", "skipped"], results.done.stdout


def test_a_gpus_number_is_the_workers_own(tmp_path):
    plan = """
    tests:
      - name: renumbered
        visible_gpus: [7]
        steps:
          - gpu.health: 0
            as: health
          - assert: health.pci == '0000:de:00.0'
      - name: loops
        visible_gpus: [6, 7]
        steps:
          - parallel: {for: gpu, in: $machine.gpus, steps: [assert: gpu != 1]}
    """
    results = cli.run_text(plan, "--topology", "mi250x-nps4", cwd=tmp_path)
    assert results["renumbered"]["status"] == "passed"
    assert results["loops"]["failure"]["gpus"] == ["0000:de:00.0"]
    assert "1 failure  mi250x-nps4: GPU 7 (0000:de:00.0, serial SIM250003)" in results.done.stdout


@pytest.mark.parametrize(
    ("keys", "axes"),
    [
        ({"matrix": {"a": "$machine.gpus", "b": "$[g for g in machine.gpus[1:] if g != a]"}}, "ab"),
        ({"matrix": {"a": "$[machine.gpu(g).node for g in machine.gpus]", "b": [0]}}, ""),
        ({"matrix": {"a": [0], "b": [0]}, "device": "$a"}, "a"),
        ({"matrix": {"a": [0], "b": "$machine.gpus"}, "device": "$a", "visible_gpus": ["$b"]}, "b"),
    ],
)
def test_which_axes_are_gpus(tmp_path, keys, axes):
    test = {"name": "t", "steps": [{"assert": "a >= b"}], **keys}
    (plan,) = load_plans([cli.write_plan(tmp_path, json.dumps({"tests": [test]}))])
    assert gpu_axes(plan.tests[0]) == list(axes)


def test_described_health_survives_being_printed_and_read_again(tmp_path):
    health = "{temperature: , used_bytes: 81 MiB, pcie: [{port: 'B0:01.1', width: 8}]}"
    text = f"{NODES}gpus: [{{node: 0, serial: 0012, health: {health}}}]\nfiles: {{/sys/a: 0x10}}\n"
    machine = load_topology(str(cli.write_plan(tmp_path, text + "kernel_log: |\n  a: 1\n  b\n")))
    assert machine.kernel_log == ("a: 1", "b")
    assert (machine.gpus[0].serial, machine.files) == ("0012", {"/sys/a": "0x10"})
    assert machine.gpus[0].health == {
        "temperature": None,
        "used_bytes": 81 << 20,
        "pcie": [{"port": "0000:b0:01.1", "width": 8}],
    }
    assert load_topology(str(cli.write_plan(tmp_path, json.dumps(machine.to_json())))) == machine


@pytest.mark.parametrize(
    ("health", "complaint"),
    [
        ("{ecc_uncorected: 1}", "did you mean 'ecc_uncorrected'"),
        ("{ecc_uncorrected: -1}", "ecc_uncorrected: "),
        ("{throttling: [thermall]}", "did you mean 'thermal'"),
        ("{pcie: [{widht: 8}]}", "did you mean 'width'"),
        ("{pcie: {width: 8}}", "pcie: "),
        ("{rising: {temperature: 1}}", "unknown counter"),
        ("bad", "must be a mapping"),
        ("false", "must be a mapping"),
    ],
)
def test_a_mistake_in_described_health_has_its_line(tmp_path, health, complaint):
    path = cli.write_plan(tmp_path, f"{NODES}gpus: [{{node: 0, health: {health}}}]")
    with pytest.raises(InvalidInput) as raised:
        load_topology(str(path))
    (problem,) = raised.value.problems
    assert complaint in problem.message
    assert problem.position.line == 2
