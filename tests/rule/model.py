"""The truth about each output folder, and what the rule then demands of each command."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from planrunner.core.records import Status
from planrunner.plan.cases.selection import shard_of
from tests.rule.world import SELECTIONS, command

GOOD = ("passed", "skipped")


@dataclass
class Request:
    selection: tuple = ()
    shard: tuple | None = None
    resume: bool = False
    rerun_failed: bool = False
    repeat: int = 1
    expect_gpus: int | None = None
    others: tuple = ()

    def flags(self):
        yield from (*self.selection, *self.others, "--repeat", self.repeat)
        yield from ["--resume"] * self.resume + ["--rerun-failed"] * self.rerun_failed
        yield from ("--shard", "{}/{}".format(*self.shard)) if self.shard else ()
        yield from ("--expect-gpus", self.expect_gpus) if self.expect_gpus else ()


@dataclass
class Folder:
    name: str
    failures: set = field(default_factory=set)
    """Each case and round that has gone wrong, and not passed since."""
    suspects: list = field(default_factory=list)
    """For each bad exit, its tests that have not run since."""
    owed: set = field(default_factory=set)
    """Cases that a run was cut short of."""
    unmet_gpus: int | None = None
    records: dict = field(default_factory=dict)
    """As the journal has them."""
    is_cut_short: bool = False
    host: str = ""
    shard: tuple | None = None
    plan: tuple = ()
    left_out: set = field(default_factory=set)
    status: int | None = None

    @property
    def is_bad(self):
        return bool(self.failures or any(self.suspects) or self.unmet_gpus or self.is_cut_short)

    @property
    def passes(self):
        statuses = {(case, record["status"]) for (case, _), record in self.records.items()}
        others = {case for case, status in statuses if status != "passed"}
        return {case for case, _ in statuses} - others

    def read_journal(self):
        lines = map(json.loads, Path(self.name, "results.jsonl").read_text().splitlines())
        cases = [line for line in lines if line["type"] == "case" and line["id"][:2] == "p/"]
        self.records = {(case["id"], case.get("repetition", 1)): case for case in cases}
        assert len(self.records) == len(cases), "a case is recorded twice"


class Model:
    def __init__(self, world, seen):
        self.world = world
        self.folders = {}
        self.seen = seen
        """Counts what the sequences came to, so that the test can show that they came to enough."""

    def run(self, name, request):
        world, earlier = self.world, self.folders.get(name)
        done = world.run(*request.flags(), "--out", name)
        self.seen[f"run: {done.status}"] += 1
        if done.status in (2, None):
            assert not Path(name, "junit.xml").exists(), "an earlier verdict stayed"
        assert not Path(name, "compare.html").exists(), "an earlier comparison stayed"
        whole = {c for c in world.cases() if is_in(c, request.shard)}
        if done.status == 2:
            vanished = earlier and {case for case, _ in earlier.failures} - whole
            assert request.rerun_failed and not request.resume and (vanished or not earlier), done
            return done
        is_carried = earlier and (request.resume or request.rerun_failed)
        folder = self.folders[name] = earlier if is_carried else Folder(name)
        before = folder.records
        folder.read_journal()
        folder.status = done.status
        self._note_the_machine(folder, request)
        if "nothing ran, since" in Path(name, "results.jsonl").read_text():
            assert not world.ran and folder.records == before and done.status != 0
            folder.is_cut_short = True
            return done
        selected = set(filter(SELECTIONS[request.selection], whole))
        self._note_the_run(folder, request, whole, selected)
        self._check_results(folder, request, before, selected)
        if done.status is not None:
            self._check_verdict(folder, done, selected)
        return done

    def _note_the_machine(self, folder, request):
        wanted = request.expect_gpus or folder.unmet_gpus
        folder.unmet_gpus = None if wanted == self.world.gpus else wanted

    def _note_the_run(self, folder, request, whole, selected):
        world = self.world
        for record in world.ran:
            if record.suspects:
                folder.suspects.append(set(record.suspects))
            elif record.status.is_bad:
                folder.failures.add((record.id, record.repetition))
            elif record.status is Status.PASSED:
                folder.failures.discard((record.id, record.repetition))
            for tests in folder.suspects if record.status is not Status.SKIPPED else ():
                tests.discard(record.test)
        recorded = {case for case, _ in folder.records}
        was_to_run_all = request.resume or not request.rerun_failed
        is_stopped_by_a_fault = folder.status == 3 and "--fail-fast" in request.others
        folder.is_cut_short = world.was_stopped
        if world.was_stopped or is_stopped_by_a_fault:
            folder.owed |= selected if was_to_run_all else set()
        else:
            due = selected if was_to_run_all else selected & folder.owed
            assert due <= recorded, "a case was forgotten"
        folder.owed = (folder.owed - recorded) & whole
        folder.host, folder.shard, folder.plan = world.host, request.shard, world.plan()
        folder.left_out = whole - recorded

    def _check_results(self, folder, request, before, selected):
        world = self.world
        for key, record in folder.records.items():
            if record["status"] in GOOD:
                assert record["output"] == world.stamp(key[0]), f"{key} is stale"
                assert key not in folder.failures, f"the failure of {key} was cleared"
        if not world.was_stopped and folder.status != 3:
            assert folder.failures <= folder.records.keys(), "a failure was lost"
        if not folder.suspects:
            ran = {(record.id, record.repetition) for record in world.ran}
            for key, record in before.items():
                is_fresh = key[0] in world.cases() and record["output"] == world.stamp(key[0])
                if is_fresh and record["status"] == "passed" and is_in(key[0], request.shard):
                    assert key in folder.records and key not in ran, f"{key} was not kept"

    def _check_verdict(self, folder, done, selected):
        if done.status == 0:
            assert not folder.is_bad, "a false green"
            assert left_out_by(done.text) == len(folder.left_out)
            in_junit = re.search(
                r'"left_out" value="(\d+)', Path(folder.name, "junit.xml").read_text()
            )
            assert int(in_junit[1] if in_junit else 0) == len(folder.left_out)
            self.seen["green, in part" if folder.left_out else "green, whole"] += 1
        elif selected and folder.passes and not (folder.is_bad or folder.suspects):
            assert "lost hardware" in done.text, "a false alarm"

    def merge(self, names, some_shards=False):
        folders = [self.folders[name] for name in names if name in self.folders]
        done = command("report", *names, "--out", "merged", *["--some-shards"] * some_shards)
        self.seen[f"report: {done.status}"] += 1
        if done.status == 2:
            assert not Path("merged/junit.xml").exists(), "an earlier verdict stayed"
        if done.status != 0:
            return done
        assert not any(folder.is_bad for folder in folders), "a false green"
        assert len(folders) == len(names) and any(folder.passes for folder in folders)
        assert left_out_by(done.text) == sum(len(folder.left_out) for folder in folders)
        for folder in (each for each in folders if each.shard):
            partners = [f for f in folders if f.shard and f.plan == folder.plan]
            accounted = {case for f in partners for case in (*f.left_out, *dict(f.records.keys()))}
            if not accounted >= set(folder.plan[0]):
                assert some_shards and re.search(r"ran shards? .* only", done.text), "a hole"
            assert folder.passes or not folder.records, "a shard that skipped everything"
        return done

    def compare(self, old, new):
        done = command("compare", old, new)
        self.seen[f"compare: {done.status}"] += 1
        assert Path(new, "compare.html").exists() == (done.status != 2)
        if done.status == 0:
            assert self.folders[old].passes <= self.folders[new].passes, "a lost pass"
            assert not self.folders[new].is_cut_short and not self.folders[new].unmet_gpus


def is_in(case, shard):
    return shard is None or shard_of(case, shard[1]) == shard[0]


def left_out_by(text):
    verdict = re.search(r"PASSED(?:, WITH (\d+) CASES? LEFT OUT)?", text)
    return int(verdict[1] or 0)
