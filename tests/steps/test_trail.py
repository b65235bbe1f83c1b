"""A failure's message starts with its labels, and ends with the passes that it was in."""

import pytest


def test_a_label_is_worked_out_in_the_failing_pass(run):
    ran = run("""
        - repeat:
            for: i
            in: 5
            steps: [{assert: i != 3, label: '$f"try {i}"'}]
    """)
    assert ran.record.message == "try 3: `i != 3` is false: i is 3\nIn the 4th pass of 5 (i is 3)."


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        *((text, text) for text in ("$5", "$HOME", "$HOME is set", "costs $5", "$", "${x}")),
        ("$$thread", "$thread"),
        ("$thread", "0"),
        ("$machine.gpu(99).name", "$machine.gpu(99).name"),
    ],
)
def test_a_dollar_in_a_label_never_changes_the_verdict(run, label, shown):
    ran = run(f"- {{assert: true, label: '{label}'}}\n- {{assert: false, label: '{label}'}}")
    assert ran.failed("").record.message == f"{shown}: `false` is false"


def test_nested_loops_threads_and_calls_are_all_named(run):
    ran = run(
        """
        - repeat:
            for: kind
            in: [a, b]
            steps:
              - parallel:
                  for: gpu
                  in: [4, 5]
                  steps: [{call: {procedure: p, with: {bad: $kind == 'b' and gpu == 5}}}]
          label: outer
        """,
        rest_of_plan="""
        procedures:
          p:
            params: [bad]
            steps: [repeat: {duration: 0s, steps: [{assert: not bad, label: inner}]}]
        """,
    )
    assert ran.record.message.splitlines()[:2] == [
        "outer: inner: `not bad` is false: bad is true",
        "In the 2nd pass of 2 (kind is 'b'), the 2nd thread of 2 (gpu is 5), the 1st pass.",
    ]


def test_finished_loops_and_steps_are_not_named(run):
    ran = run("""
        - {repeat: {in: 2, steps: [{assert: true, label: inner}]}, label: outer}
        - assert: false
    """)
    assert ran.record.message == "`false` is false"


def test_a_metric_out_of_bounds_has_its_label_but_no_one_pass(run):
    ran = run("""
        - repeat:
            in: 3
            steps: [{metric: {name: m, value: 1, min: 2}, label: '$f"thread {thread}"'}]
    """)
    assert ran.record.message == "thread 0: m is 1, wanted at least 2"
