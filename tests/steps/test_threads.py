"""Threads start together, inherit from their parent, and fail as one."""

import os
from threading import Event

from planrunner.core.errors import CallFailed
from planrunner.engine import case


def test_each_of_a_tests_threads_has_its_number(run):
    ran = run("- metric: {name: number, value: $thread}", threads=5).passed()
    assert (ran.record.metrics["number"].value, ran.record.metrics["number"].samples) == (2, 5)


def test_parallel_gives_results_in_the_order_of_its_items(run):
    run("""
        - parallel:
            for: delay
            in: [30ms, 0s, 10ms]
            steps: [sleep: $delay]
            result: $delay
          as: delays
        - assert: delays == [30ms, 0s, 10ms]
    """).passed()


def test_no_threads_is_never_a_pass(run):
    run("""
        - assert: true
        - parallel: {in: "$[]", steps: [assert: true]}
    """).erred("would start 0 threads")


def test_a_thread_starts_with_its_parents_policy_cpus_and_device_and_changes_only_its_own(run):
    run("""
        - numa.set_policy: {mode: bind, nodes: 2}
        - numa.run_on: {nodes: 3}
        - hip.set_device: 5
        - parallel:
            in: 2
            steps:
              - {numa.get_policy: , as: policy}
              - {numa.current: , as: here}
              - {hip.get_device: , as: gpu}
              - assert: ["policy.nodes == [2]", here.node == 3, gpu == 5]
              - numa.set_policy: default
        - {numa.get_policy: , as: policy}
        - assert: policy.mode == 'MPOL_BIND'
    """).passed()


def test_a_barrier_holds_every_thread_until_the_last_has_come_round_after_round(run):
    run("""
        - {numa.alloc: 32, as: marks}
        - parallel:
            for: me
            in: 8
            steps:
              - repeat:
                  for: round
                  in: 20
                  steps:
                    - buffer.fill: {buffer: "$marks.slice(4 * me, 4)", value: $round}
                    - barrier:
                    - buffer.expect: {buffer: $marks, value: $round}
                    - barrier:
    """).passed()


def test_the_first_failure_is_the_one_reported_and_frees_every_waiting_sibling(run):
    ran = run(
        """
        - {sleep: 1h, if: thread == 0}
        - {barrier: , if: thread == 1}
        - {exec: [sleep, 3600], if: thread == 2}
        - sleep: 50ms
        - assert: thread != 3
        """,
        threads=4,
    ).failed("thread is 3")
    assert ran.record.failure.thread == "thread 3"
    assert [thread.state for thread in ran.record.threads] == [*["cancelled"] * 3, "failed"]


def test_a_thread_that_ends_before_a_barrier_is_an_error_at_once(run):
    run("- {barrier: , if: thread == 0}\n- assert: true", threads=2).erred(
        "thread 1 ended without reaching this barrier"
    )


def test_threads_at_two_barriers_are_an_error_at_once(run):
    run("- barrier: $f'b{thread}'\n- assert: true", threads=2).erred("so neither can open")


def test_a_sibling_that_is_stuck_does_not_hide_the_failure(run, bench, monkeypatch):
    stuck, unstick = Event(), Event()
    monkeypatch.setattr(case, "_SECONDS_TO_CANCEL", 0.05)
    monkeypatch.setattr(bench.host, "current", lambda: (stuck.set(), unstick.wait()))
    monkeypatch.setattr(bench.host, "usage", stuck.wait)
    ran = run("- {numa.current: , if: thread == 0}\n- process.usage\n- assert: false", threads=2)
    unstick.set()
    ran.failed("is false\nStill running, and perhaps hung: thread 0.")
    assert [thread.state for thread in ran.record.threads] == ["running", "failed"]
    assert not ran.worker_is_fit


def test_a_skip_does_not_hide_a_failure_that_a_sibling_was_already_meeting(run, bench, monkeypatch):
    entered = Event()

    def fail_late():
        entered.set()
        Event().wait(0.2)
        raise CallFailed("getcpu", "EIO")

    monkeypatch.setattr(bench.host, "current", fail_late)
    monkeypatch.setattr(bench.host, "usage", entered.wait)
    run("- {numa.current: , if: thread == 0}\n- process.usage\n- skip: no", threads=2).failed(
        "getcpu gave EIO"
    )


def test_too_many_threads_at_once_is_an_error(run):
    run("- parallel: {in: 1024, steps: [assert: true]}").erred("at most 1,024 threads")


def test_threads_start_with_every_real_cpu_and_the_worker_keeps_them_too(run, bench, monkeypatch):
    allowed, seen = os.sched_getaffinity(0), []
    monkeypatch.setattr(bench.host, "usage", lambda: seen.append(os.sched_getaffinity(0)))
    run("- process.usage\n- assert: true", threads=3).passed()
    assert [*seen, os.sched_getaffinity(0)] == [allowed] * 4


def test_a_skip_waits_for_a_slow_sibling_so_that_a_hang_cannot_pass(run, bench, monkeypatch):
    entered = Event()
    monkeypatch.setattr(case, "_SECONDS_TO_CANCEL", 0.01)
    monkeypatch.setattr(bench.host, "current", lambda: (entered.set(), Event().wait(0.3)))
    monkeypatch.setattr(bench.host, "usage", entered.wait)
    ran = run("- {numa.current: , if: thread == 0}\n- process.usage\n- skip: no", threads=2)
    assert ran.ended("skipped", "no").worker_is_fit


def test_threads_that_have_finished_are_not_counted(run):
    run("""
        - repeat:
            in: 200
            steps:
              - {process.usage: , as: before}
              - parallel: {in: 4, steps: [sleep: 0s]}
              - {process.usage: , as: after}
              - assert: after.threads <= before.threads
    """).passed()


def test_only_a_case_of_one_thread_is_started_on_the_warm_cpu(run, monkeypatch):
    confined = []
    monkeypatch.setattr(case, "stay_on_this_cpu", lambda: confined.append(True))

    run("- assert: 1 < 2", threads=2).passed()
    run("- parallel: {in: 2, steps: [assert: 1 < 2]}").passed()
    assert not confined
    run("- assert: 1 < 2").passed()
    assert confined


def test_a_miss_is_spelled_apart_from_its_bound(run):
    run("- metric: {name: m, value: 24.9999999, min: 25}").failed("24.9999999, wanted at least 25")
