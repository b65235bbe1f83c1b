"""What a fleet passes to its nodes, and which changes send it back to all of them."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.rule.world import command

ENTRY = "- {case: p/t, expect: skip, reason: %s}"


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """Gives the options of a fleet run, which is not started."""
    monkeypatch.chdir(tmp_path)
    Path("p.yaml").write_text("tests: [{name: t, tags: [x], steps: [assert: true]}]")
    Path("k.yaml").write_text(ENTRY % "old")
    asked = []

    def start(options, _folder):
        asked.append(options)
        return SimpleNamespace(run=lambda *_: (0, None))

    def fleet(*flags):
        done = command("fleet", "p.yaml", "--expectations=k.yaml", "--nodelist=n1", *flags)
        return asked.pop() if asked else done

    monkeypatch.setattr("planrunner.cli.commands.fleet.FleetRun", start)
    return fleet


def test_nodes_get_the_flags_and_one_seed(fleet):
    words = fleet("--exclude-tag=x", "--coverage=each", "--duration=1m", "--shuffle").run_arguments
    given = dict(zip(words[1::2], words[2::2], strict=True))
    assert given.pop("--shuffle").isdigit()
    assert given == {
        "--expectations": "k.yaml",
        "--exclude-tag": "x",
        "--coverage": "each",
        "--duration": "60s",
    }


def test_results_stand_under_another_order_and_no_other_change(fleet):
    digest = fleet().digest
    assert fleet("--shuffle").digest == digest
    for flag in ("--exclude-tag=x", "--coverage=full", "--duration=1m"):
        assert fleet(flag).digest != digest
    Path("k.yaml").write_text(ENTRY % "new")
    assert fleet().digest != digest


def test_a_bad_file_is_refused_before_any_job(fleet):
    Path("k.yaml").write_text(ENTRY % "")
    done = fleet()
    assert done.status == 2 and "k.yaml:1:" in done.text
