"""A fleet's output folder: what moves to `previous/`, and what one run takes over from the last."""

from __future__ import annotations

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from planrunner.core.errors import InvalidInput
from planrunner.executor.folder import OutputFolder, writing_to
from planrunner.fleet.roster import ROSTER_FILE, Roster, is_fleet_folder
from planrunner.reports.write import REPORT_FILES


class FleetFolder:
    def __init__(self, folder: OutputFolder) -> None:
        self._folder = folder
        self.path = folder.path
        self.earlier: Roster | None = None
        """The run to resume, once `make_way` has kept it."""
        self.found: Roster | None = None
        """The last fleet run here, even if a plain run has followed it."""
        with suppress(InvalidInput):
            self.found = Roster.load(self.path)

    def make_way(self, is_resuming: bool) -> None:
        """Archive old results first, so that a run that cannot start leaves CI no old verdict."""
        if self.found and is_fleet_folder(self.path):
            self.earlier = self.found if is_resuming else None
            for name in REPORT_FILES:
                with suppress(OSError):
                    _move(self.path / name, _archived(self.found).home / name)
        self._folder.make_way(is_resuming=False)
        if self.found and not self.earlier:
            with writing_to(self.path):
                _move(self.path / ROSTER_FILE, _archived(self.found).home / ROSTER_FILE)
                _move(self.found.nodes_folder, _archived(self.found).nodes_folder)

    def begin(self, roster: Roster) -> None:
        """Save the new roster. The resumed run stays until then, so that a kill loses nothing."""
        with writing_to(self.path):
            for name in roster.members:
                roster.journal(name).parent.mkdir(parents=True, exist_ok=True)
            if self.earlier:
                _archived(self.earlier).save()
            roster.save()
            if self.earlier:
                _move(self.earlier.nodes_folder, _archived(self.earlier).nodes_folder)

    def take_over(self, source: Path, target: Path) -> None:
        with writing_to(self.path):
            if source.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                try:
                    target.hardlink_to(source)
                except OSError:
                    shutil.copyfile(source, target)


def _archived(roster: Roster) -> Roster:
    return replace(roster, home=roster.home / "previous" / roster.run_id)


def _move(source: Path, target: Path) -> None:
    if source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)
