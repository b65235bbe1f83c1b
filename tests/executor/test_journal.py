"""Journals stay readable: old ones, torn ones, and those with keys that we do not know."""

import json
import os

import pytest

from planrunner.core.errors import InvalidInput
from planrunner.core.records import Status
from planrunner.executor import journal
from planrunner.executor.journal import Journal, read_run
from tests.executor.helpers import assert_reports
from tests.support import cli
from tests.support.needs import ROOT

FORMAT_1 = ROOT / "tests/fixtures/journal-1.jsonl"
"""Written by a real run of version 0.1.0. Users keep such files, so never change it."""
TRACED = ROOT / "tests/fixtures/journal-1-traced.jsonl"
"""The same, from a later release, whose journals also have traces and methods."""
LINES = [json.loads(line) for line in FORMAT_1.read_text(encoding="utf-8").splitlines()]


def lines_of(run):
    records = [run.header, *run.cases, *filter(None, [run.end])]
    return json.loads(json.dumps([record.to_json() for record in records]))


def assert_holds(read, written):
    """Later versions may add keys, and may lose none."""
    if isinstance(written, dict):
        for key, value in written.items():
            assert_holds(read[key], value)
    elif isinstance(written, list):
        for pair in zip(read, written, strict=True):
            assert_holds(*pair)
    else:
        assert read == written


def test_format_1_opens_whole():
    run = read_run(FORMAT_1)

    assert_holds(lines_of(run), LINES)
    assert {case.status for case in run.cases} == set(Status)


def test_format_1_gives_reports(tmp_path):
    assert cli.planrunner("report", FORMAT_1, "--out", tmp_path, cwd=tmp_path).returncode == 1
    assert assert_reports(tmp_path) == {"tests": 15, "failures": 3, "errors": 3, "skipped": 4}


def test_format_1_with_later_keys_opens_whole_and_gives_reports(tmp_path):
    written = [json.loads(line) for line in TRACED.read_text(encoding="utf-8").splitlines()]
    assert any(line.get("trace") for line in written)
    assert_holds(lines_of(read_run(TRACED)), written)

    assert cli.planrunner("report", TRACED, "--out", tmp_path, cwd=tmp_path).returncode == 1
    assert assert_reports(tmp_path) == {"tests": 5, "failures": 1, "errors": 0, "skipped": 2}


def test_a_journal_cut_anywhere_gives_its_whole_lines_and_no_end(tmp_path):
    data, cut = FORMAT_1.read_bytes(), tmp_path / "results.jsonl"
    for size in range(data.index(b"\n") + 1, len(data) - 1, 97):
        cut.write_bytes(data[:size])
        assert_holds(lines_of(read_run(tmp_path)), LINES[: data[: size + 1].count(b"\n")])


def test_unknown_keys_and_records_are_passed_over(tmp_path):
    lines = [line | {"added": "later"} for line in (LINES[0], {"type": "novel"}, *LINES[1:])]
    (tmp_path / "results.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))

    assert lines_of(read_run(tmp_path)) == lines_of(read_run(FORMAT_1))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not the first line"),
        ("[1]", "not the first line"),
        (json.dumps(LINES[1]), "not the first line"),
        (json.dumps(LINES[0] | {"format": 2}), "upgrade planrunner"),
    ],
    ids=["empty", "a list", "no header", "newer"],
)
def test_what_is_not_a_journal_is_refused(tmp_path, text, words):
    (tmp_path / "results.jsonl").write_text(text)

    with pytest.raises(InvalidInput, match=words):
        read_run(tmp_path)


def test_each_line_is_written_at_once_and_synced_once_a_second(tmp_path, monkeypatch):
    run, syncs, now = read_run(FORMAT_1), [], 0.0
    monkeypatch.setattr(journal.time, "monotonic", lambda: now)
    writer = Journal(tmp_path / "results.jsonl", run.header, [])
    monkeypatch.setattr(os, "fsync", lambda _: syncs.append(now))

    for written, case in enumerate(run.cases, 1):
        now += 0.25
        writer.write(case)
        writer.sync_if_due()
        assert len(list(read_run(tmp_path).cases)) == written
    writer.close()

    assert syncs == [1.0, 2.0, 3.0, 3.5]
