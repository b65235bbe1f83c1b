"""The journal has a test's steps as written, and says which of them a case ran."""

import pytest

from tests.executor.test_traces import PLUGIN
from tests.support import cli

PLAN = """
    procedures:
      pick:
        params: [first]
        steps:
          - when: {condition: first, steps: [sleep: 0s], else: [sleep: 0s]}
    tests:
      - name: rows
        matrix: {ending: [pass, skip, fail]}
        steps:
          - skip: not this one
            if: ending == 'skip'
          - hip.set_device: 99
            expect_status: [hipErrorInvalidDevice, hipErrorInvalidValue]
            if: ending == 'pass'
          - hip.get_device:
            as: device
            label: $ending
          - assert: ending == 'pass'
          - sleep: 0s
      - name: threads-and-calls
        threads: 2
        steps:
          - sleep: 0s
            if: thread == 1
          - call: {procedure: pick, with: {first: true}}
          - call: {procedure: pick, with: {first: false}}
          - barrier:
          - assert: thread < 0
      - name: crashes
        steps:
          - skip: never
            if: 1 > 2
          - spawn: {steps: [sleep: 0s, {sleep: 0s, if: 1 > 2}]}
          - test.crash: 11
          - assert: 1 < 2
      - name: crashes-in-a-spawn
        steps:
          - spawn: {steps: [test.crash: 11, sleep: 0s]}
          - assert: 1 < 2
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    (folder / "crash.py").write_text(PLUGIN)
    flags = "--topology", "mi250x-nps4", "--plugin", "crash.py", "--jobs", 1
    return cli.run_text(PLAN, *flags, cwd=folder)


def test_the_outline_has_the_keys_beside_each_step(results):
    assert [step["options"] for step in results.header["tests"][0]["steps"]] == [
        {"if": "ending == 'skip'"},
        {
            "expect_status": "[hipErrorInvalidDevice, hipErrorInvalidValue]",
            "if": "ending == 'pass'",
        },
        {"as": "device", "label": "$ending"},
        {},
        {},
    ]


def test_each_case_that_did_not_pass_has_its_own_marks(results):
    assert {case["id"]: case.get("steps_run") for case in results.cases} == {
        "plan/rows[ending=pass]": None,
        "plan/rows[ending=skip]": "r----",
        "plan/rows[ending=fail]": "iirr-",
        "plan/threads-and-calls": "r" + "rrr--" + "rr--r" + "rr",
        "plan/crashes": "irrir-",
        "plan/crashes-in-a-spawn": "rr--",
    }
