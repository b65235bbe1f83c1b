"""`--expectations` on real workers: what it excuses, what the reports say, and the draft."""

import pytest
import yaml

from tests.executor.helpers import linux_only, run_lab
from tests.support import cli

pytestmark = linux_only

FAILS = "{assert: {that: false, message: bug-123}}"
CRASHES, PASSES, ERRS = "lab.fault: abort", "assert: true", "assert: 1 / zero > 0"
MISSES = "{metric: {name: bw, value: 0, min: 20}}"
TESTS = {
    "fail": (FAILS, {"expect": "fail", "match": "bug-123"}, "xfailed"),
    "fail-otherwise": (FAILS, {"expect": "fail", "match": "bug-9"}, "failed"),
    "fail-twice": (f"{MISSES}, {FAILS}", {"expect": "fail", "match": "bug-123"}, "failed"),
    "fail-crashes": (f"{CRASHES}, {PASSES}", {"expect": "fail"}, "error"),
    "fail-passes": (PASSES, {"expect": "fail"}, "failed"),
    "error": (f"{CRASHES}, {PASSES}", {"expect": "error"}, "xfailed"),
    "error-fails": (FAILS, {"expect": "error"}, "failed"),
    "error-in-the-plan": (ERRS, {"expect": "error"}, "error"),
    "flaky-fails": (FAILS, {"expect": "flaky"}, "xfailed"),
    "flaky-passes": (PASSES, {"expect": "flaky"}, "passed"),
    "flaky-crashes": (f"{CRASHES}, {PASSES}", {"expect": "flaky"}, "error"),
    "flaky-crash": (f"{CRASHES}, {PASSES}", {"expect": "flaky", "match": "SIGABRT"}, "xfailed"),
    "skip": (f"{CRASHES}, {PASSES}", {"expect": "skip"}, "skipped"),
    "if-true": (FAILS, {"expect": "fail", "if": "zero == 0 and machine.gpus == []"}, "xfailed"),
    "if-false": (FAILS, {"expect": "fail", "if": "zero == 1"}, "failed"),
    "if-misspelt": (FAILS, {"expect": "fail", "if": "zeroo == 0"}, "failed"),
    "if-broken": (FAILS, {"expect": "fail", "if": "machine.gpu(0).arch == 'gfx942'"}, "failed"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expectations")
    tests = "".join(f"\n  - {{name: {name}, steps: [{each[0]}]}}" for name, each in TESTS.items())
    entries = [{"case": f"*/{name}", "reason": f"why <{name}>", **TESTS[name][1]} for name in TESTS]
    entries.append({"case": "*/gone[*]", "expect": "fail", "reason": "old"})
    (folder / "known.yaml").write_text(yaml.safe_dump(entries, default_flow_style=None, width=999))
    flags = ("--backend", "none", "--expectations", "known.yaml")
    return run_lab(f"params: {{zero: 0}}\ntests:{tests}", *flags, cwd=folder)


def test_an_entry_excuses_only_what_it_says(results):
    found = {name: results[name]["status"] for name in TESTS}
    assert found == {name: status for name, (_, _, status) in TESTS.items()}
    assert results["fail"]["message"].startswith("why <fail>\nbug-123")
    assert results["fail-twice"]["message"].startswith("bw is 0")
    assert results["skip"]["message"] == "why <skip>"


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("fail-otherwise", "lacks its `match`"),
        ("fail-crashes", "takes `expect: error`"),
        ("error-fails", "it expects an error"),
        ("error-in-the-plan", "only with `match`"),
        ("flaky-crashes", "only with `match`"),
    ],
)
def test_a_case_says_why_its_entry_does_not_excuse_it(results, name, why):
    assert why in results[name]["message"].splitlines()[-1]


def test_an_entry_that_leaves_out_an_axis_is_shown_a_whole_id(tmp_path):
    (tmp_path / "known.yaml").write_text("- {case: 'plan/t[b=2]', expect: fail, reason: bug}")
    plan = "tests: [{name: t, matrix: {a: 1, b: 2}, steps: [assert: a < b]}]"
    ran = cli.run_text(plan, "--backend", "none", "--expectations", "known.yaml", cwd=tmp_path)
    assert "no case has such an id; this test's look like plan/t[a=1,b=2]" in ran.done.stdout


@pytest.mark.parametrize("report", ["terminal", "report.html", "junit.xml"])
def test_every_report_has_reasons_and_the_entries_to_tidy(results, report):
    if report == "terminal":
        text = results.done.stdout
    else:
        text = (results.out / report).read_text(encoding="utf-8")
        assert "<fail>" not in text
        text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&#39;", "'")
    for words in (
        *("why <fail>", "why <skip>", "why <fail-passes>", "known.yaml:5"),
        *("known.yaml:18", "no case has such an id", "did you mean 'zero'", "there is no GPU 0"),
    ):
        assert words in text
    assert "known.yaml:15" not in text
    totals = "18 entries: 14 applied (1 now passing), 1 with a false condition, 3 unmatched"
    assert report == "junit.xml" or totals in text


DRAFTED = """
    params: {zero: 0}
    tests:
      - name: grid
        matrix: {gpu: $machine.gpus, n: [1, 2, 3], k: [1, 2]}
        steps: [assert: gpu == 0 or n + 0 * k < 3]
      - {name: star, matrix: {t: ['a*b', axb]}, steps: [assert: t == 'axb']}
      - {name: crash, steps: [lab.fault: abort, assert: true]}
      - {name: two, steps: [{metric: {name: bw, value: 0, min: 20}}, assert: zero == 1]}
      - {name: mistake, steps: [assert: 1 / zero > 0]}
    """


def test_a_draft_excuses_the_failures_of_its_run_and_no_mistake(tmp_path):
    run_lab(DRAFTED, "--backend", "sim", cwd=tmp_path)
    done = cli.planrunner("report", "results", "--draft-expectations", "k.yaml", cwd=tmp_path)
    assert done.returncode == 1 and "Drafted 4 entries in k.yaml" in done.stdout
    text = (tmp_path / "k.yaml").read_text()
    first = yaml.safe_load(text)[0]
    assert first["case"].endswith("/grid[gpu=1,n=3,k=*]")
    assert first["match"] == "`gpu == 0 or n + 0 * k < 3` is false"
    assert "/mistake: this is no crash" in text

    again = run_lab(DRAFTED, "--backend", "sim", "--expectations", "k.yaml", cwd=tmp_path)
    assert again.counts == {"passed": 11, "xfailed": 5, "error": 1}
    done = cli.planrunner("report", "results", "--draft-expectations", "k.yaml", cwd=tmp_path)
    assert done.returncode == 2 and (tmp_path / "k.yaml").read_text() == text
