"""Machines to simulate, by name. Each file says where its figures are from."""

import json
from pathlib import Path

from planrunner.core.errors import CommandError
from planrunner.core.machine import Machine
from planrunner.core.text import unknown

_FOLDER = Path(__file__).parent


def topology_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.json"))


def named_topology(name: str) -> Machine:
    if name not in topology_names():
        raise CommandError(unknown("topology", name, topology_names()))
    return Machine.from_json(json.loads((_FOLDER / f"{name}.json").read_bytes()))
