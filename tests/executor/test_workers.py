"""Which worker a case gets, and what it finds there."""

from itertools import groupby

from tests.executor.helpers import (
    linux_only,
    logged,
    run_lab,
    shell,
    statuses,
)
from tests.support import cli
from tests.support.rocm import preloaded

pytestmark = linux_only


def by_worker(results):
    """The names of the cases, in groups that ran in one process. Each printed its process id."""
    groups = groupby(results.cases, lambda case: int(case["output"]))
    return [[case["id"].removeprefix("plan/") for case in group] for _, group in groups]


def test_a_worker_is_kept_until_a_case_leaves_it_in_doubt(tmp_path):
    plan = """
        tests:
          - {name: pass, steps: [lab.pid: ]}
          - {name: skip, steps: [lab.pid: , skip: not here]}
          - {name: leak, steps: [lab.pid: , hip.malloc: 4KiB]}
          - {name: fail, steps: [lab.pid: , assert: 1 > 2]}
          - {name: xfail, xfail: {reason: known}, steps: [lab.pid: , assert: 1 > 2]}
          - name: stale
            steps: [lab.pid: , {hip.free: {handle: 64}, expect_status: hipErrorInvalidValue}]
          - {name: peers, steps: [lab.pid: , hip.device_enable_peer_access: 1]}
          - name: pool
            steps:
              - lab.pid:
              - {hip.device_get_default_mem_pool: , as: pool}
              - hip.mem_pool_set_attribute: {pool: $pool, attribute: release_threshold, value: 1}
          - {name: fresh, steps: [lab.pid: ]}
          - {name: alone, isolation: process, matrix: {n: [1, 2]}, steps: [lab.pid: ]}
          - {name: env, env: {A: b}, matrix: {n: [1, 2]}, steps: [lab.pid: ]}
          - {name: last, steps: [lab.pid: ]}
        """
    results = run_lab(plan, "--backend", "sim", cwd=tmp_path)

    assert results.counts == {"passed": 11, "skipped": 1, "failed": 1, "xfailed": 1}
    assert by_worker(results) == [
        ["pass", "skip", "leak", "fail"],
        *(["xfail"], ["stale"], ["peers"], ["pool"], ["fresh"], ["alone[n=1]"], ["alone[n=2]"]),
        ["env[n=1]", "env[n=2]"],
        ["last"],
    ]


def test_env_reaches_the_worker_and_its_programs_and_no_later_case(tmp_path):
    plan = """
        tests:
          - name: changed
            env: {ADDED: 6.10, GIVEN: null}
            steps:
              - assert: ['machine.env["ADDED"] == "6.10"', '"GIVEN" not in machine.env']
              - exec: [sh, -c, 'test "$ADDED/${GIVEN-unset}" = 6.10/unset']
          - name: as-given
            steps: [assert: ['machine.env["GIVEN"] == "secret"', '"ADDED" not in machine.env']]
        """
    results = run_lab(plan, cwd=tmp_path, env={"GIVEN": "secret"})

    assert results.counts == {"passed": 2}


def test_variables_read_at_start_up_get_a_spawned_worker_with_all_that_a_forked_one_has(tmp_path):
    plan = """\
        params: {size: 8KiB}
        procedures:
          twice: {params: [x], steps: [let: {y: $(2 * x)}], result: $y}
        tests:
          - name: t
            matrix: {byte: [1, 2], how: [none, segfault]}
            let: {card: $machine.gpu(0), node: '$machine.node(machine.nodes[0])', rig: $machine}
            env: {MALLOC_PERTURB_: $byte}
            threads: 2
            steps:
              - {lab.perturbed: , as: found}
              - {call: {procedure: twice, with: {x: $size}}, as: doubled}
              - {hip.host_malloc: {size: $doubled, flags: [mapped]}, as: buf}
              - assert: [found == 255 - byte, buf.size == 16384, card.name == rig.gpu(0).name]
              - exec: ["true"]
              - barrier:
              - {lab.fault: $how, if: thread == 1 and len(node.cpus) > 0}
        """
    results = run_lab(plan, "--backend", "sim", cwd=tmp_path)

    assert [case["status"] for case in results.cases] == ["passed", "error"] * 2
    for case in results.having("error"):
        assert "SIGSEGV" in case["message"] and "1 in lab.fault (line 17)" in case["message"]
        assert case["output"] == "about to segfault"


def test_a_spawned_worker_that_cannot_start_costs_one_case(tmp_path):
    plan = """
        tests:
          - {name: broken, env: {LD_BIND_NOW: 1, PYTHONHOME: /nowhere}, steps: [assert: 1 < 2]}
          - {name: next, steps: [assert: 1 < 2]}
        """
    results = run_lab(plan, cwd=tmp_path)

    assert statuses(results) == {"broken": "error", "next": "passed"}
    assert "while starting up" in results["broken"]["message"]
    assert "Fatal Python error" in results["broken"]["output"]


def test_visible_gpus_narrows_what_this_process_was_given(tmp_path):
    plan = """
        tests:
          - name: one
            matrix: {gpu: $machine.gpus}
            let: {pci: $machine.gpu(gpu).pci}
            visible_gpus: [$gpu]
            steps:
              - {hip.get_device_count: , as: seen}
              - assert: [seen == 1, len(machine.gpus) == 1, machine.gpu(0).pci == pci]
          - {name: absent, visible_gpus: [2], steps: [assert: 1 < 2]}
          - {name: both, steps: [{hip.get_device_count: , as: seen}, assert: seen == 2]}
        """
    for backend, env in (("sim", {}), ("hip", preloaded(HIP_VISIBLE_DEVICES="1,0"))):
        results = run_lab(plan, "--backend", backend, cwd=tmp_path, env=env)

        assert [case["status"] for case in results.cases] == ["passed", "passed", "error", "passed"]
        assert "visible_gpus names GPU 2" in results["absent"]["message"]


def test_a_worker_is_the_oom_killers_first_choice_and_the_supervisor_loads_no_runtime(tmp_path):
    plan = """
        tests:
          - name: t
            device: 0
            steps:
              - exec: [sh, -c, 'grep -qx 1000 /proc/$PPID/oom_score_adj']
              - exec: [sh, -c, 'grep -q libamdhip64 /proc/$PPID/maps']
              - exec:
                  argv: [sh, -c, 'grep -q libamdhip64 /proc/$(cut -d" " -f4 /proc/$PPID/stat)/maps']
                  exit_code: 1
        """
    results = run_lab(plan, "--backend", "hip", cwd=tmp_path, env=preloaded())

    assert results.counts == {"passed": 1}, results.cases


def test_the_supervisor_that_workers_fork_from_has_one_thread(tmp_path):
    script = 'test $(ls /proc/$(cut -d" " -f4 /proc/$PPID/stat)/task | wc -l) = 1'
    cli.write_plan(tmp_path, f"tests: [{{name: t, steps: [exec: [sh, -c, '{script}']]}}]")
    results = cli.run("plan.yaml", "--backend", "sim", cwd=tmp_path)

    assert results["t"]["status"] == "passed"


def test_jobs_run_together_and_an_exclusive_case_runs_alone(tmp_path):
    plan = """
        tests:
          - name: t
            matrix: {n: $range(12)}
            exclusive: $(n in [4, 5, 9])
            steps:
              - lab.log: $f"+{n}"
              - exec: [sh, -c, 'until [ $(grep -c + log) -ge 3 ]; do sleep 0.01; done']
              - sleep: 20ms
              - lab.log: $f"-{n}"
        """
    assert run_lab(plan, "--jobs", 3, cwd=tmp_path).counts == {"passed": 12}

    now, moments = set(), []
    for event in logged(tmp_path):
        now = now ^ {int(event[1:])}
        moments.append(now)
    assert max(map(len, moments)) == 3
    assert [moment for moment in moments if moment & {4, 5, 9}] == [{4}, {5}, {9}]


def test_large_values_reach_a_busy_worker(tmp_path):
    plan = """
        tests:
          - name: t
            matrix: {n: [1, 300, 200000, 2, 1000, 1001]}
            let: {numbers: '$[i for i in range(n)]'}
            steps: [assert: len(numbers) == n]
        """
    assert run_lab(plan, cwd=tmp_path).counts == {"passed": 6}


def test_a_launcher_that_ignores_sigchld_cannot_make_a_program_pass(tmp_path):
    cli.write_plan(tmp_path, "tests: [{name: t, steps: [exec: [sh, -c, exit 3]]}]")
    shell("trap '' CHLD; planrunner run plan.yaml --backend none", tmp_path)

    assert "exited with status 3" in cli.Results(tmp_path / "results")["t"]["message"]


def test_a_spawned_worker_imports_nothing_that_reads_plans_or_writes_reports(tmp_path):
    plan = """
        tests:
          - {name: t, env: {LD_BIND_NOW: 1}, steps: [lab.imported: , sleep: 1ms, assert: 1 < 2]}
        """
    modules = set(run_lab(plan, cwd=tmp_path)["t"]["output"].split())

    assert "planrunner.steps" in modules
    assert not modules & {"yaml", "click", "jinja2", "numpy", "planrunner.plan"}
