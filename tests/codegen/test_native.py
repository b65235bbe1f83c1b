"""`repeat: {native: true}`, on the real runtime over the emulator."""

import re
from pathlib import Path

import pytest

from tests.support import cli
from tests.support.needs import need_program
from tests.support.rocm import faulty, faulty_runtime

PLAN = Path(__file__).with_name("native.yaml")
RACE = Path(__file__).with_name("racy_runtime.c")


def line_of(mark):
    (number,) = (
        n for n, text in enumerate(PLAN.read_text().splitlines(), 1) if f"# {mark}" in text
    )
    return number


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    need_program("c++")
    return cli.run(PLAN, "--backend", "hip", cwd=tmp_path_factory.mktemp("native"), env=faulty())


@pytest.mark.parametrize(
    "test",
    [
        "does-the-work[native=false]",
        "does-the-work[native=true]",
        "threads-meet",
        "gives-its-passes",
    ],
)
def test_it_passes(results, test):
    assert results[test]["status"] == "passed", results[test]["message"]


@pytest.mark.parametrize("test", ["bad-status", "other-status"])
def test_a_bad_status_reads_as_it_does_in_an_interpreted_loop(results, test):
    native, interpreted = (results[f"{test}[native={each}]"] for each in ("true", "false"))
    assert native["status"] == "failed"
    assert (native["message"], native["failure"]) == (
        interpreted["message"],
        interpreted["failure"],
    )
    assert (native["steps_run"].count("n"), interpreted["steps_run"].count("n")) == (1, 0)


def test_a_false_check_names_its_thread_step_and_passes_and_stops_the_siblings(results):
    case = results["false-check"]
    assert case["message"].splitlines() == [
        "inner: too many: thread * i + j < 2001 is false",
        "  thread * i + j is 2001",
        "In the 1,000th pass (i is 999), the 4th pass of 4.",
    ]
    assert (case["failure"]["thread"], case["failure"]["line"]) == ("thread 2", line_of("false"))
    assert sorted(thread["state"] for thread in case["threads"]) == ["cancelled"] * 2 + ["failed"]


def test_wrong_data_is_found(results):
    assert results["wrong-data"]["message"].startswith("element 63 is 0, wanted 7")


@pytest.mark.parametrize(("what", "cause"), [("segfault", "SIGSEGV"), ("hang", "timed out")])
def test_a_crash_or_a_hang_names_its_thread_step_and_pass(results, what, cause):
    case = results[f"dies[what={what}]"]
    assert case["status"] == "error"
    assert cause in case["message"]
    assert f"thread 0 in hip.memset (line {line_of('dies')}) in pass 701" in case["message"]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("leaks", "hip.malloc: a native loop cannot have a step whose result the same pass never"),
        ("frees-from-outside", "hip.free: a native loop may free only what the same pass has made"),
        ("uses-what-it-freed", "hip.event_query: event was already freed"),
        ("overruns", "hip.memset: a span of 65 bytes overruns the 64 of buffer"),
        ("reads-device-memory", "buffer.expect: a native loop cannot have the contents of a GPU's"),
        ("deserted", "barrier: a sibling thread ended without reaching this barrier"),
        ("checks-nothing", "the case checked nothing"),
    ],
)
def test_a_mistake_is_an_error_and_not_the_drivers_crash(results, test, message):
    assert results[test]["status"] == "error"
    assert results[test]["message"].startswith(message)


def test_a_check_that_would_prove_less_is_refused_as_in_an_interpreted_loop(results):
    cases = [case for case in results.cases if "/proves-less[" in case["id"]]
    messages = {(case["params"]["mistake"], case["message"].splitlines()[0]) for case in cases}
    assert ([case["status"] for case in cases], len(messages)) == (["error"] * 10, 5)
    message = results["part-of-an-element-in-one-pass"]["message"]
    assert "no whole number of float32 elements\nIn the 2nd pass" in message


def test_without_a_compiler_the_case_skips_with_the_remedy(results):
    assert results["no-compiler"]["status"] == "skipped"
    assert "apt install g++" in results["no-compiler"]["message"]


def test_validate_names_each_step_that_cannot_be_native(tmp_path):
    plan = """\
        procedures:
          look:
            steps:
              - hip.device_synchronize:
              - numa.current:
        tests:
          - name: t
            steps:
              - assert: len(machine.gpus) > 0
              - repeat:
                  in: 3
                  native: true
                  result: 1
                  steps:
                    - call: look
                    - when: {condition: len(machine.gpus) > 1, steps: [hip.device_reset: ]}
    """
    done = cli.planrunner("validate", cli.write_plan(tmp_path, plan).name, cwd=tmp_path)
    assert done.returncode == 2
    assert re.findall(r"^plan.yaml:(\d+):\d+: (\S+)", done.stderr, re.M) == [
        ("5", "numa.current"),
        ("13", "result:"),
        ("16", "hip.device_reset"),
    ]


def test_the_stress_plan_catches_a_race_of_a_microsecond(tmp_path):
    need_program("c++")
    env = faulty() | {"LD_LIBRARY_PATH": faulty_runtime(RACE)}
    flags = ("--set", "duration=60s", "--set", "threads=[4]", "-k", "events[gpu=0")
    results = cli.run(cli.PLANS / "stress.yaml", "--backend", "hip", *flags, cwd=tmp_path, env=env)
    (case,) = results.cases
    assert case["status"] == "failed"
    assert re.match(r"hipEventCreate gave hipErrorIllegalState\nIn the \S+ pass", case["message"])
