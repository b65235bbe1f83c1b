"""The real command line on Windows CPython. Wine has one node, and so proves no placement."""

import json
import shutil
from pathlib import Path

import pytest

from tests.gpu import stub
from tests.support import wine
from tests.support.cli import PLANS, Results, write_plan
from tests.support.junit import assert_valid_junit
from tests.support.wine import windows_path

pytestmark = pytest.mark.usefixtures("wine_server")

HERE = Path(__file__).parent
PLUGIN = ("--plugin", windows_path(HERE / "steps.py"), "--backend", "none")
SEM_NOGPFAULTERRORBOX = 2
HANGING_PLAN = """
    tests:
      - {name: first, steps: [assert: 1 < 2]}
      - {name: hangs, timeout: 5m, steps: [probe.hang: , assert: 1 < 2]}
"""


def assert_valid_reports(results):
    assert assert_valid_junit(results.out / "junit.xml")["tests"] >= len(results.cases) > 0
    assert results.header["machine"]["os"] == "windows"
    assert results.lines[-1]["type"] == "end"
    assert b"\r" not in (results.out / "results.jsonl").read_bytes()
    page = (results.out / "report.html").read_text(encoding="utf-8")
    assert results.header["run_id"] in page
    assert page.rstrip().endswith("</html>")


def test_the_dependencies_install_without_hip_python():
    installed = {path.name.partition("-")[0] for path in wine.SITE_PACKAGES.glob("*.dist-info")}
    assert {"numpy", "pydantic"} <= installed
    assert not [name for name in installed if name.startswith(("hip", "rocm"))]


def test_topology_leaves_unknown_what_the_system_does_not_implement(tmp_path):
    done = wine.planrunner("topology", "--json", "--backend", "none", cwd=tmp_path)
    machine = json.loads(done.stdout)
    assert (done.returncode, machine["os"], machine["cpu_group_size"]) == (0, "windows", 64)
    (node,) = machine["nodes"]
    assert node["cpus"].startswith("0")
    assert node["total_bytes"] > 1 << 28
    assert node["free_bytes"] is None


def test_doctor_explains_what_is_missing_for_gpus(tmp_path):
    done = wine.planrunner("doctor", cwd=tmp_path)
    assert done.returncode == 0
    assert "(amdhip64.dll) or a part of it was not found; install AMD's HIP SDK" in done.stdout
    assert (
        "(nvcuda.dll) or a part of it was not found; install NVIDIA's display driver" in done.stdout
    )


def test_validate_accepts_the_shipped_plans_and_places_a_mistake(tmp_path):
    assert wine.planrunner("validate", windows_path(PLANS), cwd=tmp_path).returncode == 0
    text = "tests:\r\n  - name: a\r\n    steps:\r\n      - numa.curent:\r\n"
    (tmp_path / "bad.yaml").write_bytes(text.encode("utf-16"))  # as PowerShell writes it
    done = wine.planrunner("validate", "bad.yaml", cwd=tmp_path)
    assert done.returncode == 2
    assert "bad.yaml:4:9: unknown step 'numa.curent'" in done.stdout + done.stderr


def test_a_host_plan_runs_and_resumes_in_a_folder_with_an_awkward_name(tmp_path):
    folder = tmp_path / "my plans" / "résumé 测试"
    folder.mkdir(parents=True)
    plan = """
        tests:
          - name: threads-inherit
            matrix: {cpu: "$machine.cpus[:2]"}
            steps:
              - numa.run_on: {cpus: $cpu}
              - parallel:
                  in: 4
                  steps: [{numa.current: , as: here}, assert: [here.cpu == cpu, here.node == 0]]
          - name: pages
            matrix: {mode: [bind, preferred, interleave]}
            steps:
              - {numa.alloc: {size: 1MiB, mode: $mode, nodes: 0}, as: buffer}
              - {numa.pages: $buffer, as: untouched}
              - assert: untouched.unknown == 256
              - buffer.fill: {buffer: $buffer, seed: 7}
              - buffer.expect: {buffer: $buffer, seed: 7}
              - numa.expect: {buffer: $buffer, nodes: 0}
          - name: no-such-node
            steps: [{numa.alloc: {size: 1MiB, nodes: 9}, expect_status: EINVAL}]
          - name: policy
            steps: [numa.set_policy: {mode: bind, nodes: 0}, assert: 1 < 2]
          - name: move
            steps: [{numa.alloc: 4KiB, as: b}, numa.move: {buffer: $b, node: 0}, assert: 1 < 2]
          - name: programs
            steps:
              - {exec: {argv: [cmd, /c, echo, hello]}, as: echo}
              - {process.usage: , as: usage}
              - assert: ["echo.stdout == 'hello\\\\n'", usage.rss_bytes > 0]
          - name: environment
            env: {Colour: 红, temp: null}
            steps:
              - {probe.environment: COLOUR, as: colour}
              - {probe.environment: TEMP, as: temp}
              - assert: ["colour == ['venv', '红']", "temp[1] == 'unset'"]
              - skip: 跳过 é
    """
    write_plan(folder, plan)
    results = wine.run("plan.yaml", *PLUGIN, cwd=folder)
    assert results.exit_code == 0, results.done.stdout + results.done.stderr
    assert {case["id"]: case["message"] for case in results.having("skipped")} == {
        "plan/pages[mode=interleave]": "Windows has only bind and preferred, each on one node",
        "plan/policy": results.header["machine"]["blocked"]["thread memory policies"],
        "plan/move": "Windows cannot move pages between nodes",
        "plan/environment": "跳过 é",
    }
    assert "跳过 é" in results.done.stdout
    assert_valid_reports(results)

    resumed = wine.run("plan.yaml", *PLUGIN, "--resume", cwd=folder)
    assert (resumed.exit_code, resumed.counts) == (0, results.counts)
    assert Results(results.out / "previous" / results.header["run_id"]).lines == results.lines
    assert_valid_reports(resumed)


def test_crashes_and_a_timeout_are_errors_and_each_costs_its_worker(tmp_path):
    plan = """
        tests:
          - {name: crash, steps: [probe.say: é测, probe.crash: , assert: 1 < 2]}
          - {name: caught, steps: [probe.say: x, probe.crash_in_a_call: , assert: 1 < 2]}
          - {name: abort, steps: [probe.say: x, probe.abort: , assert: 1 < 2]}
          - {name: hang, timeout: 2s, steps: [probe.say: x, sleep: 10m, assert: 1 < 2]}
          - {name: after, steps: [probe.say: x, assert: 1 < 2]}
    """
    write_plan(tmp_path, plan)
    results = wine.run("plan.yaml", *PLUGIN, cwd=tmp_path)
    assert (results.exit_code, results.counts) == (1, {"error": 4, "passed": 1})
    crash = results["crash"]
    assert crash["message"] == (
        "the worker crashed with an access violation (0xc0000005), "
        "with thread 0 in probe.crash (line 3)"
    )
    workers = [case["output"].split()[1] for case in results.cases]
    assert crash["output"].startswith(f"é测 {workers[0]}\na\x1ab\nlast words\n")
    assert "access violation" in results["caught"]["message"]
    assert "abort" in results["abort"]["message"].partition(", with thread")[0]
    assert results["hang"]["message"] == "timed out after 2s, with thread 0 in sleep (line 6)"
    assert len(set(workers)) == 5
    assert_valid_reports(results)


def test_a_crash_at_exit_is_an_error_and_a_timeout_keeps_what_there_was(tmp_path):
    plan = """
        tests:
          - {name: exit, isolation: process, steps: [probe.abort_at_exit: , assert: 1 < 2]}
          - name: slow
            timeout: 8s
            steps:
              - metric: {name: m, value: 4}
              - {probe.python: , as: python}
              - exec: [$python, -c, 'import time; print("so far", flush=True); time.sleep(600)']
    """
    write_plan(tmp_path, plan)
    results = wine.run("plan.yaml", *PLUGIN, cwd=tmp_path)
    assert "abort" in results["exit"]["message"].partition(" while exiting")[0]
    assert results["exit"]["message"].endswith(" while exiting")
    assert results["slow"]["metrics"]["m"]["value"] == 4
    assert "so far\n" in results["slow"]["output"]


def test_a_report_that_is_held_open_stops_the_run_before_it_starts(tmp_path):
    write_plan(tmp_path, "tests: [{name: a, steps: [assert: 1 < 2]}]")
    (tmp_path / "results").mkdir()
    code = "from planrunner.cli import main; held = open('results/junit.xml', 'w'); main()"
    done = wine.python("-c", code, "run", "plan.yaml", cwd=tmp_path)
    assert done.returncode == 4
    assert "cannot write to results" in done.stderr
    assert not (tmp_path / "results/results.jsonl").exists()


def stop_a_run(how, folder):
    write_plan(folder, HANGING_PLAN)
    script = windows_path(HERE / "stop_a_run.py")
    assert wine.python(script, how, "plan.yaml", *PLUGIN, cwd=folder).returncode == 0
    facts = json.loads((folder / "facts.json").read_text())
    assert (facts["before"], facts["after"]) == ([True, True], [False, False])
    assert facts["error_mode"] & SEM_NOGPFAULTERRORBOX
    return facts


def test_a_killed_supervisor_leaves_no_process_and_no_lock(tmp_path):
    assert stop_a_run("kill", tmp_path)["rival"] == 4
    results = wine.run("plan.yaml", *PLUGIN, "--resume", "-k", "first", cwd=tmp_path)
    assert (results.exit_code, results.counts) == (0, {"passed": 1})
    assert_valid_reports(results)


def test_ctrl_c_writes_the_reports_and_blames_no_case(tmp_path):
    facts = stop_a_run("interrupt", tmp_path)
    assert facts["status"] == 130
    assert facts["pids"][0] in facts["on_console"]
    assert facts["supervisor"] not in facts["on_console"], "Ctrl-C would reach the worker too"
    results = Results(tmp_path / "results")
    assert results.counts == {"passed": 1}
    assert_valid_reports(results)


def test_gpu_locality_passes_on_simulated_gpus(tmp_path):
    results = wine.run(windows_path(PLANS / "gpu-locality.yaml"), "--backend", "sim", cwd=tmp_path)
    assert (results.exit_code, results.counts) == (0, {"passed": 1})
    assert_valid_reports(results)


def test_gpu_locality_needs_only_the_libraries_of_the_hip_sdk(tmp_path):
    sdk = tmp_path / "Program Files/ROCm/6.2"
    (sdk / "bin").mkdir(parents=True)
    dlls = [sdk / "bin/amdhip64_6.dll", sdk / "bin/hiprtc0602.dll"]
    for dll in dlls:
        shutil.copy(stub.build("amd", "x86_64-w64-mingw32-gcc", "stub.dll"), dll)
    env = {"HIP_PATH": windows_path(sdk) + "\\", "ROCM_PATH": None}
    results = wine.run(windows_path(PLANS / "gpu-locality.yaml"), cwd=tmp_path, env=env)
    assert (results.exit_code, results.counts) == (0, {"passed": 1}), results.done.stdout
    machine = results.header["machine"]
    assert (machine["backend"], [gpu["name"] for gpu in machine["gpus"]]) == ("hip", ["Stub GPU"])
    assert [each["path"] for each in machine["libraries"]] == list(map(windows_path, dlls))


def test_more_workers_can_be_awaited_than_windows_waits_for_at_once(tmp_path):
    code = """if True:
        from multiprocessing import Pipe
        from planrunner.executor.processes.windows import wait
        ours, theirs = zip(*(Pipe() for _ in range(130)))
        print(wait(ours, 0.01))
        theirs[3].send(1), theirs[129].close()
        print([ours.index(each) for each in wait(ours, 10)])
    """
    assert wine.python("-c", code, cwd=tmp_path).stdout.splitlines() == ["[]", "[3, 129]"]
