"""fleet.json: which nodes a fleet run is about, so that none can go missing from its reports.

It is written before the first job is submitted, and again whenever there is news.
"""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from planrunner.core.errors import InvalidInput, Position
from planrunner.core.records import Run
from planrunner.core.waivers import Waiver
from planrunner.executor.journal import JOURNAL_FILE, read_run
from planrunner.reports.files import replacing

ROSTER_FILE = "fleet.json"
_FORMAT = 1
_SAFE_NAME = re.compile(r"\w[\w.-]*")


@dataclass(slots=True)
class Member:
    """One node of the roster. Its fields are fleet.json's keys, so cannot be renamed."""

    name: str
    cpus: int = 0
    gpus: int = 0
    """What Slurm says that the node has."""
    slurm_options: list[str] = field(default_factory=list)
    """The Slurm options that request this node."""
    inherited: str | None = None
    """The run id of an earlier journal that was put in its folder to carry results over from."""
    fate: str | None = None
    """How its job ended, or why it never had one. None until then."""


@dataclass(slots=True)
class Roster:
    home: Path
    run_id: str
    digest: str
    """A digest of the plans and flags. Results carry over to the next run only if it matches."""
    whole_nodes: bool
    counts_gpus: bool
    """Whether the plans need real GPUs, and the user has not said how many."""
    members: dict[str, Member] = field(default_factory=dict)
    finished: bool = False
    fail_outliers: bool = False
    waivers: list[Waiver] = field(default_factory=list)

    @property
    def nodes_folder(self) -> Path:
        """The nodes' folder. Each run has its own, so stragglers and NFS caches cannot mix runs."""
        return self.home / "nodes" / self.run_id

    def journal(self, name: str) -> Path:
        return self.nodes_folder / name / JOURNAL_FILE

    def log(self, name: str) -> Path:
        return self.nodes_folder / name / "slurm.log"

    def any_run(self, name: str) -> Run | None:
        """The journal in the node's folder, whichever run wrote it."""
        with suppress(OSError, InvalidInput):
            # Opening a folder makes NFS ask the server again what is in it.
            os.scandir(self.journal(name).parent).close()
            return read_run(self.journal(name))
        return None

    def own_run(self, name: str) -> Run | None:
        run = self.any_run(name)
        is_own = run and run.header.run_id != self.members[name].inherited
        return run if is_own else None

    def save(self) -> None:
        data = asdict(self)
        del data["home"]
        data |= {"format": _FORMAT, "members": list(data["members"].values())}
        with replacing(self.home / ROSTER_FILE) as file:
            file.write(json.dumps(data, indent=1).encode() + b"\n")

    @classmethod
    def load(cls, home: Path) -> Roster:
        path = home / ROSTER_FILE
        try:
            data = json.loads(path.read_bytes())
            if data.pop("format") != _FORMAT:
                raise ValueError
            members = {member["name"]: Member(**member) for member in data.pop("members")}
            if not all(map(_SAFE_NAME.fullmatch, [data["run_id"], *members])):
                raise ValueError
            waivers = [Waiver(**waiver) for waiver in data.pop("waivers", ())]
            return cls(home, members=members, waivers=waivers, **data)
        except OSError as error:
            message = f"cannot read this list of nodes: {error.strerror}"
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            message = "this list of nodes is damaged, or is from a newer planrunner"
        raise InvalidInput.at(Position(str(path)), message)


def is_fleet_folder(folder: Path) -> bool:
    """Whether a fleet ran here last. A fleet archives any journal, so one here is newer."""
    return (folder / ROSTER_FILE).is_file() and not (folder / JOURNAL_FILE).exists()
