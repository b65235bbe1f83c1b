"""exec's folder, environment and exit statuses."""

import pytest

from planrunner.core.errors import InvalidInput
from planrunner.plan.cases.fingerprint import surroundings
from tests.plan.helpers import load


def test_it_starts_in_cwd_and_finds_its_program_there(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sub").mkdir()
    (script := tmp_path / "sub/where").write_text('#!/bin/sh\nbasename "$(pwd)"\n')
    script.chmod(0o755)
    run("""
        - exec: {argv: [./where], cwd: sub}
          as: done
        - assert: done.stdout == 'sub\\n'
    """).passed()
    run("- exec: {argv: ['true'], cwd: nowhere}").erred("cwd: nowhere is not a folder")


def test_env_changes_one_programs_environment(run, monkeypatch):
    monkeypatch.setenv("KEPT", "kept")
    monkeypatch.setenv("GONE", "here")
    run("""
        - exec: {argv: &show [sh, -c, 'printf "%s" "$KEPT $GONE $NEW"'], env: {GONE: , NEW: 6.10}}
          as: changed
        - exec: *show
          as: after
        - assert: [changed.stdout == 'kept  6.10', after.stdout == 'kept here ']
    """).passed()


def test_any_of_a_list_of_statuses_will_do(run):
    run("- exec: {argv: [sh, -c, exit 3], exit_code: [0, 3]}").passed()
    run("- exec: {argv: ['true'], exit_code: [1, 3]}").failed("status 0, wanted status 1 or 3")
    with pytest.raises(InvalidInput, match="empty list of statuses"):
        run("- exec: {argv: ['true'], exit_code: []}")


@pytest.mark.parametrize("cwd", ["sub", "$folder"])
def test_a_script_in_cwd_counts_for_staleness(tmp_path, monkeypatch, cwd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sub").mkdir()
    step = f"exec: {{argv: [sh, check.sh], cwd: {cwd}}}"
    (test,) = load(f"params: {{folder: sub}}\ntests: [{{name: t, steps: [{step}]}}]").tests
    digests = set()
    for text in ("true", "false"):
        (tmp_path / "sub/check.sh").write_text(text)
        digests.add(surroundings(test, {"folder": "sub"}, "salt"))
    assert len(digests) == 2
