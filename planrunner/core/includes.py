"""Finds the headers that a kernel's source includes, without running a compiler."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_INCLUDE = re.compile(
    rb"""^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*(?:["<]([^">\n\0]+))?""", re.M
)
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".cuh", ".inc", ".inl")


def include_folders(options: Iterable[str], base: Path) -> list[Path]:
    """The folders that `-I` options name."""
    return [base / option[2:] for option in options if option.startswith("-I")]


def headers_of(source: bytes, folders: Sequence[Path]) -> dict[Path, bytes]:
    """Read every header that the source may include from these folders, ignoring `#if`.

    Where a macro gives the name, every header in the folders counts.
    """
    found: dict[Path, bytes] = {}
    unread = [(source, folders)]
    while unread:
        text, places = unread.pop()
        for name in _INCLUDE.findall(text):
            for path in _candidates(os.fsdecode(name), places):
                if path not in found and os.access(path, os.R_OK) and path.is_file():
                    found[path] = path.read_bytes()
                    unread.append((found[path], [path.parent, *folders]))
    return found


def _candidates(name: str, folders: Sequence[Path]) -> list[Path]:
    if name:
        return [Path(os.path.realpath(folder / name)) for folder in folders]
    nearby = (path.resolve() for folder in folders for path in sorted(folder.glob("*.*")))
    return [path for path in nearby if path.suffix in _HEADER_SUFFIXES]
