"""Each test of a real framework's program gets the outcome that it earned."""

import pytest

from tests.suites.samples import by_test, configure_ctest, copy_of, line_of, ran
from tests.support import cli

NO_GPU = ("--backend", "none")


def having(cases, status):
    return {name for name, case in cases.items() if case["status"] == status}


@pytest.mark.parametrize("version", [2, 3])
def test_catch2(tmp_path, version):
    copy_of(f"catch2-{version}", tmp_path)
    plan = """
        tests:
          - name: t
            suite: {kind: catch2, path: tests, filter: "~[process]~[.]", skip_if_output: HIP_SKIP}
          - name: by-tag
            suite: {kind: catch2, path: tests, filter: "[slow]"}
    """
    cases = by_test(cli.run_text(plan, *NO_GPU, cwd=tmp_path))
    passes = {"passes", "passes too", "pass*", "*too", 'a, b [c] "d" \\e <f&g>', "-x", "~x"}
    passes |= {"#1 größe", "exclude:this", "may fail", "hidden"}
    only_in_3 = {"skips", "skips one section"} if version == 3 else set()
    assert having(cases, "passed") == passes
    assert ran(tmp_path) == sorted(passes | only_in_3 - {"skips"}), "each ran alone, and once"
    assert having(cases, "skipped") == {"says that it skipped"} | only_in_3
    assert having(cases, "failed") == {"fails twice", "throws", "fails and says that it skipped"}
    assert having(cases, "error") == {"crashes", "exits early", "crashes at exit"}

    def at(text):
        return line_of(text, "catch2.cpp")

    messages = {name: case["message"] for name, case in cases.items()}
    assert messages["fails twice"].splitlines() == [
        f"{at('pages == 4')}: CHECK(pages == 4) failed, with 3 == 4; in when mapped; on node 1",
        f"{at('gave up')}: failed: gave up; in when plain",
    ]
    assert messages["throws"] == f"{at('out of memory')}: threw: out of memory"
    assert messages["crashes"].startswith(
        f"the test program was killed by SIGSEGV\n{at('SIGSEGV')}"
    )
    assert "exited with status 0 before it reported" in messages["exits early"]
    assert "killed by SIGABRT" in messages["crashes at exit"]
    assert messages["says that it skipped"] == "HIP_SKIP_THIS_TEST: one GPU"
    assert all(messages[name] == "needs two GPUs" for name in only_in_3)


def test_gtest(tmp_path):
    copy_of("gtest", tmp_path)
    plan = """
        tests:
          - name: t
            timeout: $1s if test == 'Slow.Hangs' else 60s
            env: {SAMPLE_NO_GPU: "$1 if test == 'Process.Describes' else null"}
            suite: {kind: gtest, path: ./tests, skip_if_output: [other, HIP_SKIP]}
    """
    inherited = {"GTEST_FILTER": "Bad.*", "GTEST_TOTAL_SHARDS": 9, "GTEST_SHARD_INDEX": 8}
    cases = by_test(cli.run_text(plan, *NO_GPU, cwd=tmp_path, env=inherited))
    named = ["a-b:c", "a, b [c]", "wild*", "wildest"]
    assert having(cases, "passed") == {
        *("Good.Passes", "Good.PassesToo", "Good/Sized.Copies/0", "Good/Sized.Copies/1"),
        *(f"Named.{name}" for name in named),
    }
    assert ran(tmp_path) == sorted(["Passes", "PassesToo", "a, b", "[c] # d", *named])
    assert {name: cases[name]["message"] for name in having(cases, "skipped")} == {
        "Good.DISABLED_NotYet": "the test is disabled",
        "Skip.Skips": "needs two GPUs",
        "Skip.SaysSo": "HIP_SKIP_THIS_TEST: one GPU",
        "Process.Describes": "the program's global set-up skipped every test",
    }
    assert having(cases, "failed") == {"Bad.FailsTwice", "Bad.Throws", "Bad.FailsAndSkips"}
    errors = {"Bad.Crashes", "Bad.ExitsEarly", "Bad.CrashesAtExit", "Slow.Hangs"}
    assert having(cases, "error") == errors
    message = cases["Bad.FailsTwice"]["message"]
    place = line_of("on node 1", "gtest.cpp")
    assert message.startswith(f"{place}: Expected equality of pages (3) and 4\n")
    assert f"on node 1\n{line_of('gave up', 'gtest.cpp')}: Failed\ngave up" in message
    assert cases["Bad.FailsTwice"]["trace"][-1]["status"] == "failed"
    assert "waiting for the GPU" in cases["Slow.Hangs"]["output"]


def test_ctest(tmp_path):
    configure_ctest(tmp_path)
    plan = "tests: [{name: t, suite: {kind: ctest, path: build}}]"
    log = {"SAMPLE_LOG": tmp_path / "ran.log"}
    cases = by_test(cli.run_text(plan, *NO_GPU, "--jobs", "2", cwd=tmp_path, env=log))
    noting = ["passes", "passes too", "pass.*", "a, b [c] (d) +e?", "-x"]
    others = {"script", "should fail", "good setup", "after good setup"}
    assert having(cases, "passed") == {*noting, *others}
    assert ran(tmp_path) == sorted(noting)
    assert having(cases, "skipped") == {"skips", "disabled"}
    assert having(cases, "failed") == {"fails", "bad setup"}
    assert having(cases, "error") == {"crashes", "times out", "not built", "after bad setup"}
    for name, text in {
        "skips": "needs two GPUs",
        "fails": "the test failed\ncopy.cpp:12: 3 pages, wanted 4",
        "crashes": "the test program crashed: Exception: SegFault",
        "times out": "timed out",
        "not built": "Unable to find executable",
        "after bad setup": "Failed test dependencies: bad setup",
    }.items():
        assert text in cases[name]["message"]
