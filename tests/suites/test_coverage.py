"""`--coverage` thins a suite's other axes, and never drops one of its tests."""

from pathlib import Path

import pytest

from tests.rule.world import command
from tests.support.needs import need_program

PLAN = """
tests:
  - name: t
    matrix: {a: [0, 1], b: [0, 1], build: [one, two]}
    env: {A: $a, B: $b}
    suite: {kind: ctest, path: $build}
"""
TESTS = {"one": "xyz", "two": "xw"}


@pytest.mark.parametrize(("coverage", "most"), [("each", 4), ("pairwise", 12), ("full", 20)])
def test_every_inner_test_keeps_a_case(tmp_path, monkeypatch, coverage, most):
    need_program("ctest")
    monkeypatch.chdir(tmp_path)
    Path("p.yaml").write_text(PLAN)
    for build, names in TESTS.items():
        Path(build).mkdir()
        Path(build, "CTestTestfile.cmake").write_text(
            "".join(f"add_test({n} true)\n" for n in names)
        )
    done = command("list", "p.yaml", "--backend=none", "--coverage", coverage)
    ids = [word for word in done.text.split() if word.startswith("p/t[")]
    assert done.status == 0 and len(ids) <= most
    assert {each[-2] for each in ids} == set("wxyz")
