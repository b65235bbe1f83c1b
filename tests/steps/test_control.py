"""Names, loops, procedures and the control of a case."""

import pytest

from planrunner.core.records import Status


def test_a_case_that_checks_nothing_is_an_error(run):
    run("- sleep: 0s").erred("checked nothing")


@pytest.mark.parametrize(
    "steps",
    [
        "- {assert: true, if: false}",
        "- repeat: {in: 0, steps: [assert: true]}",
        "- repeat: {in: [], steps: [assert: true]}",
    ],
)
def test_a_check_that_never_ran_does_not_count(run, steps):
    run(steps).erred("checked nothing")


def test_let_binds_in_order_and_a_name_can_be_bound_again(run):
    run("""
        - let: {a: 2, b: $(a * 3)}
        - let: {a: $(a + b)}
        - assert: [a == 8, b == 6]
    """).passed()


def test_repeat_gives_each_result_and_keeps_its_names_to_itself(run):
    run("""
        - let: {x: outer}
        - repeat:
            for: n
            in: [1, 2, 3]
            steps:
              - let: {x: $(n * n)}
            result: $x
          as: squares
        - assert: ["squares == [1, 4, 9]", x == 'outer']
    """).passed()


def test_repeat_for_a_duration_runs_at_least_once(run):
    run("""
        - repeat: {for: n, duration: 0s, steps: [sleep: 0s], result: $n}
          as: once
        - repeat: {for: n, duration: 200ms, steps: [sleep: 0s], result: $n}
          as: many
        - assert: ["once == [0]", "many[:2] == [0, 1]"]
    """).passed()


def test_timed_gives_seconds_and_shares_its_scope(run):
    run("""
        - timed:
            - sleep: 20ms
            - let: {inside: 1}
          as: seconds
        - assert: [seconds >= 15ms, inside == 1]
    """).passed()


def test_a_name_whose_step_was_left_out_is_an_error_only_if_it_is_reached(run):
    steps = """
        - {numa.current: , as: here, if: false}
        - assert: true or here.cpu == 0
    """
    run(steps).passed()
    run(steps + "    - assert: here.cpu == 0").erred("here has no value")


def test_a_procedure_sees_its_arguments_its_defaults_and_params_but_not_its_caller(run):
    run(
        """
        - let: {base: 1000}
        - call: {procedure: add, with: {a: 1}}
          as: total
        - assert: total == 111
        """,
        rest_of_plan="""
        params: {base: 100}
        procedures:
          add:
            params: {a: , b: $(base // 10)}
            steps: [let: {sum_: $(base + a + b)}]
            result: $sum_
        """,
    ).passed()


def test_a_failure_inside_nested_calls_names_the_step_of_that_call(run):
    ran = run(
        """
        - call: {procedure: outer, with: {n: 1}}
        - call: {procedure: outer, with: {n: 2}}
        """,
        rest_of_plan="""
        procedures:
          outer:
            params: [n]
            steps:
              - parallel: {in: 1, steps: [call: {procedure: inner, with: {n: $n}}]}
          inner:
            params: [n]
            steps: [sleep: 0s, assert: n == 1]
        """,
    ).failed("n is 2")
    # Each call is five steps of the outline: call, parallel, call, sleep and assert.
    assert (ran.record.failure.step, ran.record.failure.thread) == (9, "thread 0.0")


def test_skip_ends_the_case_with_its_reason_and_keeps_the_worker(run):
    ran = run("""
        - skip: $f"only {len(machine.gpus)} GPUs"
        - assert: false
    """).ended(Status.SKIPPED, "only 8 GPUs")
    assert ran.worker_is_fit


def test_a_label_starts_the_message(run):
    ran = run("""
        - sleep: 0s
        - {assert: 1 > 2, label: order}
    """)
    assert (ran.record.message, ran.failing_step) == ("order: `1 > 2` is false", 2)
    assert not ran.worker_is_fit


def test_a_bad_value_that_shows_only_at_run_time_is_an_error(run):
    run("""
        - numa.alloc: $(-1)
        - assert: true
    """).erred("numa.alloc: size: expected a number from 0")
