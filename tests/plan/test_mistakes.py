"""Each mistake gives one message, at its place, that names the cause."""

import pytest

from tests.plan.helpers import load, problems, with_plan_keys, with_steps, with_test_keys


def assert_one(text, place, fragment):
    found = problems(text)
    assert len(found) == 1, found
    assert found[0].startswith(f"{place}: "), found
    assert fragment in found[0]


@pytest.mark.parametrize(
    ("steps", "place", "fragment"),
    [
        ("- numa.run_on: {cpus: 0-3,8-11}", "5:25", 'in quotes: "0-3,8-11"'),
        ("- numa.run_on: {nodes: [$min(node, 1)]}", "5:27", 'in quotes: "$min(node, 1)"'),
        ("- numa.run_on: {nodes: $min(node, 1)}", "5:26", 'in quotes: "$min(node, 1)"'),
        ("- numa.run_on: {nodes: $d[0]}", "5:26", 'in quotes: "$d[0]"'),
        ("- assert: [node in [1, 2]]", "5:14", 'in quotes: "node in [1, 2]"'),
        ("- assert: 'a' in d", "5:17", "in quotes: \"'a' in d\""),
        ("- exec: [ls, *.txt]", "5:17", "put it in quotes"),
        ("- numa.run_on: {nodes:0}", "5:19", "needs a space after it: nodes: 0"),
        ("- numa.alloc:4MiB", "5:5", "needs a space after it"),
        ("-numa.alloc: 4MiB", "5:1", "dash needs a space"),
        ("- numa.alloc 4MiB", "5:5", "numa.alloc: 4MiB"),
        ("- numa.alloc:\n  size: 4MiB", "6:5", "indent it under numa.alloc"),
        ("- numa.alloc: 4MiB\n    as: b", "6:9", "align the two"),
        ("- numa.alloc: {size: 4MiB}\n    as: b", "6:7", "align the two"),
        ("- numa.alloc:\n    size: 1\n    as: b\n- numa.free: $b", "7:7", "level with numa.alloc"),
        ("- numa.alloc: 4MiB\n- as: b\n- numa.free: $b", "6:5", "remove its dash"),
        ("- numa.alloc: 4MiB\n  as: $b\n- numa.free: $b", "6:9", "without a $"),
        ("- numa.set_policy:\n    - mode: bind", "6:7", "remove their dashes"),
        ("- sleep: 1\n  barrier:", "6:5", "start barrier with a dash"),
        ("- sleep: 1\n  if: ! ready", "6:9", "write `not`"),
        ("- sleep: 1\n  if: !ready", "6:9", "write `not`"),
        ("- sleep: 1\n  if:", "6:8", "expected a condition"),
        ("- assert: >4", "5:13", "start of a block"),
        ("- numa.alloc: ${{ size }}", "5:17", "write $size"),
        ("- numa.alloc: {{ size }}", "5:17", "write $size"),
        ("- numa.alloc: {size: {{ params.size }}}", "5:24", "write $size"),
        ("- numa.alloc: {size: ${size}}", "5:24", "write $size"),
        ("- numa.alloc: ${size * 2}", "5:17", "write $(size * 2)"),
        ("- numa.alloc: size", "5:17", "write $size"),
        ("- numa.alloc: 2 * $size", "5:17", "write $(2 * size)"),
        ("- numa.alloc: 4 * MiB", "5:17", "write $(4 * MiB)"),
        ("- let: {half: size // 2}", "5:17", "warning: size // 2 is only text"),
        ("- let: {node: node}", "5:17", "write $node"),
        ("- exec: [echo, $HOME]", "5:18", "$machine.env.HOME"),
        ("- exec: [echo, at $node]", "5:18", 'write $f"...{node}..."'),
        ("- numa.alloc: 4M", "5:17", "4MB or 4MiB?"),
        ("- assert: size == 4Gi", "5:13", "4GB or 4GiB?"),
        ("- numa.alloc: 2s", "5:17", "expected a size"),
        ("- numa.set_policy: \u2018bind\u2019", "5:22", "curly quotes"),
        ("- numa.alloc: 4\u00a0MiB", "5:17", "no-break space"),
        ("- assert: 4 \u2013 node > 0", "5:13", "long dash"),
        ("- asert: true", "5:5", "did you mean 'assert'?"),
        ("- hipHostMalloc: 1", "5:5", "did you mean 'hip.host_malloc'?"),
        ("- numa.alloc: {sise: 1}", "5:18", "did you mean 'size'?"),
        ("- numa.alloc: $sise", "5:17", "did you mean 'size'?"),
        ("- hip.host_malloc: {size: 1, flags: [maped]}", "5:39", "did you mean 'mapped'?"),
        ("- hip.malloc: 1\n  expect_status: InvalidValue", "6:20", "'hipErrorInvalidValue'?"),
        ("- numa.alloc: 1\n  as: b\n- assert: b.sise > 0", "7:13", "did you mean 'size'?"),
        ("- hip.host_free: {buffer: }", "5:21", "needs a value for 'buffer'"),
        ("- numa.run_on: {}", "5:5", "exactly one of nodes, cpus"),
        ("- sleep: 1\n  as: x", "6:9", "gives no result"),
        ("- sleep: 1\n  expect_status: EINVAL", "6:20", "has no status"),
        ("- repeat: 3", "5:13", "name the arguments"),
        ("- repeat: {for: $i, in: 3, steps: [assert: i > 0]}", "5:19", "without a $"),
        ("- repeat: {for: i, in: 1, steps: [barrier]}\n- assert: i > 0", "6:13", "unknown name"),
        ("- assert: []", "5:13", "could not fail"),
        ("- assert: len(d)", "5:13", "never true or false"),
        ("- assert: \"'node == 0'\"", "5:13", "remove one pair of quotes"),
        ("- assert: (n > 0 for n in d)", "5:13", "all(...)"),
        ("- assert: node = 0", "5:13", "write `==`"),
        ("- assert: node == bind", "5:13", "text needs quotes: 'bind'"),
        ("- assert: >-\n    ready  # why\n    and node > 9", "5:13", "cannot hold a # comment"),
        ("- call: nope", "5:11", "unknown procedure 'nope'"),
    ],
)
def test_a_mistake_in_a_step(steps, place, fragment):
    assert_one(with_steps(steps), place, fragment)


@pytest.mark.parametrize(
    ("keys", "place", "fragment"),
    [
        ("timout: 1s", "3:3", "did you mean 'timeout'?"),
        ("timeout: 0:30", "3:12", "expected a duration"),
        ("exclusive: yes", "3:14", "expected true or false"),
        ("tags: host, slow", "3:9", "[host, slow]"),
        ("env: {V: 0,1}", "3:12", 'in quotes: "0,1"'),
        ("skip: not today", "3:9", "{reason: ...}"),
        ("skip: {if: , reason: r}", "3:14", "expected a condition"),
        ("requires: {gpu: 1}", "3:14", "did you mean 'gpus'?"),
        ("matrix: {gpu: $machine.gpus}\ndevice: gpu", "4:11", "write $gpu"),
        ("matrix: {gpu: machine.gpus}\ndevice: $gpu", "3:17", "write $machine.gpus"),
        ("matrix: {gpu: $machine.gpu}\ndevice: $gpu", "3:17", "or gpus for the list"),
        ("matrix:\n  n: 1, 2\nthreads: $n", "4:8", "write [1, 2]"),
        ("matrix:\n  n: 1, 2\nenv: {N: $n}", "4:8", "warning: this is one value"),
        ("matrix: {n: []}\nthreads: $n", "3:12", "has no values"),
        ("matrix: {n: [6.1, 6.10]}\nenv: {N: $n}", "3:15", "would both be n=6.1"),
        ("matrix: {n: $m, m: 1}\nthreads: $n", "3:15", "only the axes above it"),
        ("matrix: {n: 1, exclude: [{n: 1}]}\nthreads: $n", "3:18", "level with `matrix`"),
        ("matrix: {n: 1}\nlet: {m: $n}\nexclude: m == 1", "5:12", "use `skip`"),
        ("matrix: {n: [1, 2]}", "3:12", "warning: nothing uses the axis n"),
        ("matrix: {n: 1}\nthreads: $n\nexclude: {n: 3}", "5:12", "warning: this exclude matches"),
        ("matrix: {n: 1}\nthreads: $n\nexclude: n > 3", "5:12", "warning: this exclude matches"),
        ("matrix: {n: 1}\nthreads: $n\nexclude: {m: 3}", "5:13", "unknown axis 'm'"),
        ("let: {thread: 1}", "3:9", "choose another name"),
        ("steps: [assert: false]", "4:3", "on line 3 and again on line 4"),
    ],
)
def test_a_mistake_in_a_test(keys, place, fragment):
    assert_one(with_test_keys(keys), place, fragment)


@pytest.mark.parametrize(
    ("text", "place", "fragment"),
    [
        ("", "1:1", "empty"),
        ("- name: t", "1:1", "{tests: ...}"),
        ("tests:", "1:1", "needs a value for 'tests'"),
        ("tests:\n  name: t", "2:3", "start each item with a dash"),
        ("tests:\n\t- name: t", "2:1", "indented with a tab"),
        ("tests: [{name: t, steps: [barrier]}]", "1:9", "warning: this test has no check"),
        ("tests: []\n---\ntests: []", "2:1", "a second YAML document"),
        ("version: 2\nsuites: []", "1:10", "plans of version 1, not 2"),
        (with_plan_keys("description: Checks: a thing"), "1:20", '"Checks: a thing"'),
        (with_plan_keys("description: it\u2019s: so"), "1:18", "put it in quotes"),
        (with_plan_keys("params: {machine: 1}"), "1:10", "reserved"),
        (with_plan_keys("params: {a: *b}"), "1:13", "unknown anchor"),
        (with_plan_keys("procedures: {p: {steps: [asert: true]}}"), "1:26", "unknown step"),
    ],
)
def test_a_mistake_in_a_plan(text, place, fragment):
    assert_one(text, place, fragment)


def test_every_error_of_a_file_comes_at_once_with_its_yaml_slips():
    found = problems("""
        params: {a: 1}
        params: {b: 2}
        tests:
          - name: t
            steps:
              - asert: a == b
            steps:
              - numa.run_on: {cpus: 0-3,8-11}
              - assert: a == b
                if: ! a
              - numa.alloc: 4M
          - {name: t, steps: [assert: true]}
        """)
    assert [int(each.partition(":")[0]) for each in found] == [2, 6, 7, 8, 10, 11, 12]


def test_a_mistake_in_an_anchor_is_reported_once():
    text = """
        tests:
          - {name: a, steps: &shared [asert: true]}
          - {name: b, steps: *shared}
        """
    assert_one(text, "2:31", "unknown step")


FED = """
    params: {modes: [bind]}
    procedures:
      set: {params: [how], steps: [numa.set_policy: $how]}
    tests:
      - name: t
        matrix: {mode: $modes}
        let: {chosen: $mode}
        steps:
          - call: {procedure: set, with: {how: $chosen}}
          - assert: true
    """


def test_a_word_is_checked_where_it_is_written_however_far_it_travels():
    assert problems(FED) == []
    assert_one(FED.replace("[bind]", "[bind, prefered]"), "1:24", "did you mean 'preferred'?")


@pytest.mark.parametrize(
    ("call", "fragment"),
    [
        ("with: {hwo: $chosen}", "unknown param 'hwo'"),
        ("with: {}", "needs `with` to give how"),
        ("with: {how: chosen}", "write $chosen"),
    ],
)
def test_a_call_must_give_the_procedures_params(call, fragment):
    (found,) = problems(FED.replace("with: {how: $chosen}", call))
    assert fragment in found


def test_a_procedure_does_not_see_its_callers_names():
    assert_one(FED.replace("$how]", "$chosen]"), "3:49", "unknown name 'chosen'")


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        (FED.replace("call: {procedure: set, with: {how: $chosen}}", "set: bind"), "write `call:"),
        (with_steps("- when: {if: ready, steps: [sleep: 0]}"), "calls this argument `condition`"),
        (with_test_keys("when: true"), "unknown key 'when'; choose from coverage, description"),
        (with_steps("- buffer.expect: {equals: 1}"), "'equals'; choose from buffer, by, byte"),
        ("- {case: a/b, expect: fail, reason: bug}", "give it to --expectations"),
        (with_plan_keys("params: {a: 1, b: '$a[0]'}"), "`buffer.read` gives"),
    ],
)
def test_a_newcomers_guess_is_told_what_to_write(text, fragment):
    assert any(fragment in each for each in problems(text)), problems(text)


def test_a_declaration_in_the_short_form_of_params_gets_a_warning():
    (warning,) = load(with_plan_keys("params: {n: {type: count, default: 4}}")).warnings
    assert "write the params as a list" in warning.message
    assert not load(with_plan_keys("params: {n: {default: 4, gfx942: 8}}")).warnings
