"""The C++ in `support/`, of which a program gets only the parts that it uses.

A part starts at a line such as `//: fill holds`, which lists the names that it defines.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

_FOLDER = Path(__file__).with_name("support")
_COMMENT_OR_TEXT = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"')
_INCLUDE = re.compile(r"^#include .*\n", re.M)


def names_in(source: str) -> list[str]:
    """The identifiers in C++ source, except the names of members."""
    return re.findall(r"(?<![\w.])(?<!->)(?<!::)[A-Za-z_]\w*", _COMMENT_OR_TEXT.sub("", source))


class Helpers:
    def __init__(self, files: Iterable[str]) -> None:
        """Read the parts. Where two files define a name, the later one wins."""
        self._parts: dict[str, str] = {}
        for file in files:
            text = (_FOLDER / file).read_text("utf-8")
            _, *pieces = re.split(r"^//: (.*)\n", text, flags=re.M)
            for names, part in zip(pieces[::2], pieces[1::2], strict=True):
                self._parts.update(dict.fromkeys(names.split(), part.strip()))

    @property
    def names(self) -> frozenset[str]:
        return frozenset(self._parts)

    def used_by(self, source: str) -> dict[str, str]:
        """The parts that the source needs, by name, each after those that it uses."""
        used: dict[str, str] = {}
        seen: set[str] = set()

        def visit(text: str) -> None:
            for name in names_in(text):
                if name in self._parts and (part := self._parts[name]) not in seen:
                    seen.add(part)
                    visit(part)
                    used.update({each: part for each, same in self._parts.items() if same == part})

        visit(source)
        return used

    def source_for(self, source: str) -> tuple[list[str], str]:
        """The `#include` lines that the parts need, and the rest of them."""
        whole = "\n\n".join(dict.fromkeys(self.used_by(source).values())) + "\n"
        includes = sorted({line.strip() for line in _INCLUDE.findall(whole)})
        return includes, re.sub(r"\n{3,}", "\n\n", _INCLUDE.sub("", whole)).strip()
