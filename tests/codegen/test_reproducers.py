"""A reproducer builds, passes where its case passes, and fails at the line where its case fails.

Here every shipped test is exported, many are compiled, and a few are run. `sweep.py` runs them all.
"""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from planrunner.gpu import contents
from tests.codegen import sweep
from tests.codegen.hip_header import include_folder
from tests.support.needs import CACHE, need

LANGUAGE = Path(__file__).with_name("language.yaml")
CUDA_HEADERS = CACHE / "cuda/nvidia/cu13/include"
SAMPLE = (
    "known-defects/",
    "numa/bind-and-locate",
    "hip-streams/per-thread-work-outlives-its-thread",
)
REFUSED_FOR_THEIR_EXPRESSIONS = {"hip-devices/identity"}


def with_every_call(programs):
    """The fewer of them that, between them, still call each function and each helper."""
    calls = {each.name: set(re.findall(r"(\w+)[(<]", each.source)) for each in programs}
    chosen, missing = [], set().union(*calls.values())
    while missing:
        chosen.append(max(programs, key=lambda each: len(calls[each.name] & missing)))
        missing -= calls[chosen[-1].name]
    return chosen


def assert_they_agree(cases, found, folder, plans):
    programs, refusals = sweep.export_all(cases, found, "amd")
    assert not refusals
    ran = sweep.run_cases(programs, found, folder, plans=plans)
    sweep.build(ran, folder / "programs", sweep.hip_compiler(include_folder()))
    assert sweep.disagreements(ran, found) == {}
    return {each.case.test.test.id: each.record["status"] for each in ran}


def test_shipped_tests_end_as_their_cases_do(found, tmp_path):
    cases = [each for each in sweep.one_case_of_each_test(found) if each.id.startswith(SAMPLE)]
    statuses = assert_they_agree(cases, found, tmp_path, sweep.SHIPPED)
    defects = [status for test, status in statuses.items() if test.startswith("known-defects/")]
    assert defects.count("xfailed") == len(defects) - 1 >= 7


def test_the_language_means_the_same_in_cpp(found, tmp_path):
    cases = sweep.one_case_of_each_test(found, [LANGUAGE])
    statuses = assert_they_agree(cases, found, tmp_path, [LANGUAGE])
    assert statuses == {case.id: "failed" if "/fails-" in case.id else "passed" for case in cases}


def test_a_reproducer_makes_the_runners_bytes(found, tmp_path):
    """The last word and byte lie in the second page of random data, which has a key of its own."""
    makes = [({"seed": -5}, contents.seeded(-5))] + [
        ({"pattern": name, "round": 70, "inverted": flip}, contents.pattern(name, 70, flip))
        for name in contents.PATTERNS
        for flip in (False, True)
    ]
    steps = []
    for size, width in ((300_000, 8), (300_003, 1)):
        steps.append({"numa.alloc": size, "as": "pages"})
        for arguments, wanted in makes:
            wanted.write(0, data := memoryview(bytearray(size)))
            last = {"buffer": "$pages", "index": size // width - 1, "type": f"uint{8 * width}"}
            steps += [
                {"buffer.fill": {"buffer": "$pages", **arguments}},
                {"buffer.read": last, "as": "last"},
                {"assert": f"last == {int.from_bytes(data[-width:], 'little')}"},
            ]
    plan = tmp_path / "bytes.yaml"
    plan.write_text(yaml.safe_dump({"tests": [{"name": "t", "steps": steps}]}))
    cases = sweep.one_case_of_each_test(found, [plan])
    assert assert_they_agree(cases, found, tmp_path, [plan]) == {"bytes/t": "passed"}


def test_a_value_of_the_wrong_type_is_refused_at_its_step(found, tmp_path):
    steps = [{"assert": each} for each in ("[two]['a'] == 1", "two in 'abc'", "1.5 << two == 6")]
    steps += [{"numa.expect": {"buffer": "$two", "nodes": 0}}, {"stream.release": "$(1)"}]
    first = {"hip.get_device_count": {}, "as": "two"}
    tests = [
        {"name": f"t{number}", "steps": [first, step, {"assert": "two > 0"}]}
        for number, step in enumerate(steps)
    ]
    (plan := tmp_path / "plan.yaml").write_text(json.dumps({"tests": tests}))
    _, refusals = sweep.export_all(sweep.one_case_of_each_test(found, [plan]), found, "amd")
    assert [why.partition(":")[0] for why in refusals.values()] == [next(iter(s)) for s in steps]


def as_nvidias(found):
    machine = replace(found.machine, vendor="nvidia", backend="cuda", runtime_version=(13, 0))
    return replace(found, machine=machine)


@pytest.mark.parametrize(
    ("test", "wanted"),
    [
        ("hip-managed/a-prefetch-is-recorded", r"type = .*place == -1 \? cudaMemLocationTypeHost"),
        ("hip-graph-nodes/any-type", r"< 13010\) skip(.*\n){2,4}.*= cudaGraphNodeTypeKernel"),
        ("hip-contexts/stack", r"cuCtxDestroy\(second\).*\n *forget_what_was_made\(\);"),
    ],
)
def test_a_program_for_cuda_allows_for_how_it_differs(found, test, wanted):
    """CI cannot run these programs. Without these lines they fail on an H100."""
    found = as_nvidias(found)
    cases = [each for each in sweep.one_case_of_each_test(found) if each.id.startswith(test)]
    programs, _ = sweep.export_all(cases, found, "nvidia")
    assert re.search(wanted, programs[0].source)


@pytest.mark.parametrize("vendor", ["amd", "nvidia"])
def test_every_shipped_test_is_exported_or_is_refused_by_name(found, tmp_path, vendor):
    headers = include_folder()
    if vendor == "nvidia":
        need(CUDA_HEADERS.exists(), "CUDA's headers")
        found, headers = as_nvidias(found), CUDA_HEADERS
    cases = sweep.one_case_of_each_test(found)
    programs, refusals = sweep.export_all(cases, found, vendor)
    sweep.build(
        with_every_call(programs), tmp_path / "all", sweep.hip_compiler(headers), only_check=True
    )
    assert len(programs) > 230
    unexplained = {
        test
        for test, why in refusals.items()
        if test.startswith(("hip-", "numa/", "mempool/", "module-load/", "stress/"))
        and not why.startswith(("spawn: ", "exec: ", "skip: "))
        and "CUDA has nothing like it" not in why
    }
    assert unexplained == REFUSED_FOR_THEIR_EXPRESSIONS
