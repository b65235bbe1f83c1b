"""Random sequences of commands and changes never get a green report that the rule forbids.

RULE_SEQUENCES sets how many there are, and RULE_SEED the first one's seed.
"""

import os
import random
import shutil
from collections import Counter
from pathlib import Path

from planrunner.cli import inputs
from planrunner.core.records import Status
from planrunner.plan import topology
from planrunner.reports.page import rendering, report
from tests.rule.model import Model, Request
from tests.rule.world import SELECTIONS, TESTS, World

SEQUENCES = int(os.environ.get("RULE_SEQUENCES", 200))
SEED = int(os.environ.get("RULE_SEED", 0))
FOLDERS = ("x", "y", "z")


class Sequence:
    def __init__(self, seed, world, seen):
        self.rng, self.world, self.model = random.Random(seed), world, Model(world, seen)
        self.log = []

    def play(self):
        moves = [self.start, self.carry_on, self.edit, self.break_or_mend]
        moves += [self.shard, self.merge, self.compare]
        if self.rng.random() < 0.6:
            self.break_or_mend()
        self.world.save()
        self.start("x")
        for move in self.rng.choices(moves, [1, 8, 4, 4, 1, 1, 1], k=self.rng.randint(3, 8)):
            self.log.append(move.__name__)
            move()

    def sometimes(self, chance, *choices, otherwise=None):
        return self.rng.choice(choices) if self.rng.random() < chance else otherwise

    def folder(self):
        return self.sometimes(0.25, *FOLDERS, otherwise="x")

    def start(self, name=None):
        self.run(name or self.folder(), self.request())

    def carry_on(self):
        name, request = self.folder(), self.request()
        request.resume, request.rerun_failed = self.rng.choice([(1, 0), (0, 1), (0, 1), (1, 1)])
        if name in self.model.folders and self.rng.random() < 0.9:
            request.shard = self.model.folders[name].shard
        self.run(name, request)

    def request(self):
        return Request(
            selection=self.sometimes(0.35, *SELECTIONS, otherwise=()),
            shard=self.sometimes(0.08, (1, 2), (2, 2), (2, 3)),
            repeat=self.sometimes(0.12, 2, 3, otherwise=1),
            expect_gpus=self.sometimes(0.08, 2, 3),
            others=self.sometimes(0.2, ("--fail-fast",), ("--no-skips",), otherwise=())
            + self.sometimes(0.25, ("--shuffle=1",), ("--shuffle=2",), otherwise=()),
        )

    def run(self, name, request, may_stop=True):
        how = self.sometimes(0.2 * may_stop, "kill", "term")
        self.world.stop = (how, self.rng.randrange(5))
        self.log.append(f"{name}: {request} in {self.world}")
        return self.model.run(name, request)

    def edit(self):
        world, rng = self.world, self.rng
        match rng.choice(
            ["test", "test", "drop", "sizes", "script", "level", "timeout", "machine"]
        ):
            case "test":
                test = rng.choice(list(TESTS))
                world.edits[test] = world.edits.get(test, -1) + 1
            case "drop":
                world.edits.pop(rng.choice("gs"), None)
            case "sizes":
                world.sizes = rng.choice([(1,), (1, 2), (1, 2, 3), (2, 3)])
            case "script":
                world.script ^= 1
            case "level":
                world.level ^= 1
            case "timeout":
                world.timeout = rng.choice([None, "5s", "1m"])
            case "machine":
                self.change_machine()
        world.save()

    def change_machine(self):
        name, values = self.rng.choice(
            [("host", ["h1", "h2"]), ("gpus", [2, 3]), ("kernel", [0, 1])]
        )
        values.remove(getattr(self.world, name))
        setattr(self.world, name, values[0])

    def break_or_mend(self):
        world, rng = self.world, self.rng
        world.crashes_at_exit = rng.random() < 0.1
        if world.outcomes and rng.random() < 0.8:
            world.outcomes = (
                dict.fromkeys(world.outcomes, Status.SKIPPED) if rng.random() < 0.35 else {}
            )
        else:
            for case in rng.sample(sorted(world.cases()), rng.randint(1, 2)):
                world.outcomes[case] = rng.choice([Status.FAILED, Status.ERROR, Status.SKIPPED])

    def shard(self):
        """Every shard of a run, which merge as green unless something came between them."""
        total, selection = self.rng.choice([2, 2, 3]), self.request().selection
        statuses, is_disturbed = [], False
        for index, name in enumerate(FOLDERS[:total], 1):
            if index > 1 and (slip := self.sometimes(0.4, "edit", "gpus", "selection", "host")):
                is_disturbed |= slip != "host"
                selection = self.disturb(slip, selection)
            self.run(name, Request(selection, (index, total)), may_stop=False)
            folder = self.model.folders[name]
            statuses += [folder.status] if folder.records else []
        done = self.model.merge(FOLDERS[:total])
        assert done.status == 0 or is_disturbed or set(statuses) != {0}, f"a false alarm: {done}"

    def disturb(self, slip, selection):
        if slip == "edit":
            self.edit()
        elif slip != "selection":
            self.world.host = "h2" if self.world.host == "h1" else "h1"
            self.world.gpus ^= slip == "gpus"
            self.world.save()
        return self.rng.choice(list(SELECTIONS)) if slip == "selection" else selection

    def merge(self):
        known = sorted(self.model.folders)
        names = self.rng.sample(known, self.rng.randint(1, len(known)))
        self.model.merge(names, some_shards=self.rng.random() < 0.3)

    def compare(self):
        known = sorted(self.model.folders)
        self.model.compare(self.rng.choice(known), self.rng.choice(known))


def test_no_sequence_breaks_the_rule(tmp_path, monkeypatch):
    for name in ("LEVEL", "SLURMD_NODENAME"):
        monkeypatch.setenv(name, "")  # so that they are restored
    speed_up(monkeypatch)
    monkeypatch.chdir(tmp_path)
    seen = Counter()
    for seed in range(SEED, SEED + SEQUENCES):
        world = World()
        monkeypatch.setattr("planrunner.executor.run.Supervisor", world.supervisor)
        sequence = Sequence(seed, world, seen)
        try:
            sequence.play()
        except Exception:
            print(f"RULE_SEED={seed} RULE_SEQUENCES=1", *sequence.log, sep="\n")
            raise
        for name in (*FOLDERS, "merged"):
            shutil.rmtree(name, ignore_errors=True)
    print(dict(sorted(seen.items())))
    if SEQUENCES >= 100:
        assert {"green, whole", "green, in part", "run: None", "report: 0", "compare: 0"} <= {*seen}


def speed_up(monkeypatch):
    """Pages are left blank, no text is parsed twice, and nothing waits for the disk."""
    for module in (report, rendering):
        monkeypatch.setattr(module, "render", lambda _template, path, **_: path.touch())
    monkeypatch.setattr(inputs, "load_plans", once_for_each_text("p.yaml", inputs.load_plans))
    load_topology = once_for_each_text("machine.json", topology.load_topology)
    monkeypatch.setattr(topology, "load_topology", load_topology)
    monkeypatch.setattr(os, "fsync", lambda _: None)


def once_for_each_text(file, load):
    loaded = {}

    def remembering(*arguments):
        if (text := Path(file).read_text()) not in loaded:
            loaded[text] = load(*arguments)
        return loaded[text]

    return remembering
