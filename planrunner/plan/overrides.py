"""`--params` and `--set`: YAML, read with the same care as a plan."""

from collections.abc import Sequence
from pathlib import Path

from planrunner.core.errors import CommandError, InvalidInput, Position
from planrunner.core.values import describe
from planrunner.plan.yaml import Node, read_file, read_text


def read_overrides(files: Sequence[Path], settings: Sequence[str]) -> Node:
    """One mapping, in which a later value replaces an earlier one and `--set` comes last."""
    merged = Node({}, Position("--set"))
    for mapping in (*map(_read_params, files), *map(_read_setting, settings)):
        merged.value |= mapping.entries
        merged.key_positions |= mapping.key_positions
    return merged


def _read_params(path: Path) -> Node:
    root = read_file(path)
    if not isinstance(root.value, dict):
        found = describe(root.data())
        raise InvalidInput.at(root.position, f"expected `name: value` lines, not {found}")
    return root


def _read_setting(setting: str) -> Node:
    name, equals, text = (part.strip() for part in setting.partition("="))
    if not (name and equals and text):
        raise CommandError(
            f"--set {setting}: write NAME=VALUE, as in --set size=1GiB; for empty text, NAME=\"''\""
        )
    source = f"--set {name}"
    return Node(
        {name: read_text(text, source)}, Position(source), key_positions={name: Position(source)}
    )
