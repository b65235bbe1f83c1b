"""The lines of a C++ function, and the names in it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from planrunner.codegen.helpers import names_in
from planrunner.core.text import shorten

_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit
    continue decltype default delete do double dynamic_cast else enum explicit export extern false
    float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
    operator or or_eq private protected public register reinterpret_cast requires return short
    signed sizeof static static_assert static_cast struct switch template this thread_local throw
    true try typedef typeid typename typeof union unsigned using virtual void volatile while xor
    xor_eq"""
_FROM_HEADERS = (
    "assert dim3 errno linux main memcpy std stderr stdin stdout strcmp strlen strstr unix"
)
_LONGEST_COMMENT = 200
_MAYBE_UNUSED = "[[maybe_unused]] "
_DECLARATION = re.compile(re.escape(_MAYBE_UNUSED) + r"([\w*& ]+) (\w+)(\[| = {}|)")


@dataclass(eq=False)
class Line:
    """A line of C++. Its text may be changed or emptied later, as more becomes known."""

    text: str
    depth: int
    comment: str = ""
    only_with: str = ""
    """The name of a helper. The line is left out unless the program uses that helper anyway."""


def comment(text: str) -> str:
    """A one-line comment, with no trailing backslash that would join the next line to it."""
    words = "".join(each if each.isprintable() else " " for each in text).split()
    return "// " + shorten(" ".join(words), _LONGEST_COMMENT).rstrip("\\/ ")


class Writer:
    def __init__(self, reserved: Iterable[str]) -> None:
        self.lines: list[Line] = []
        self.names = {*_KEYWORDS.split(), *_FROM_HEADERS.split(), *reserved}
        self._depth = 1

    def add(self, text: str = "", note: str = "", only_with: str = "") -> Line:
        self.lines.append(Line(text, self._depth, note, only_with))
        return self.lines[-1]

    def name(self, wanted: str) -> str:
        """A unique variable name like the wanted one, in lower case to avoid macros."""
        stem = re.sub(r"[^a-z0-9]+", "_", wanted.lower()).strip("_").removesuffix("_t") or "value"
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        name = next(each for each in names if each not in self.names)
        self.names.add(name)
        return name

    @contextmanager
    def block(self, opening: str, note: str = "", closing: str = "}") -> Iterator[Line]:
        line = self.add(opening, note)
        self._depth += 1
        try:
            yield line
        finally:
            self._depth -= 1
        self.add(closing)

    def text(self, helpers: Iterable[str] = ()) -> str:
        wanted, rows = {"", *helpers}, []
        uses = Counter(names_in("\n".join(line.text for line in self.lines)))

        def only_if_needed(declaration: re.Match[str]) -> str:
            is_read = uses[declaration[2]] > 1 + (declaration[3] in ("[", " = {}"))
            return declaration[0].removeprefix(_MAYBE_UNUSED) if is_read else declaration[0]

        for line in self.lines:
            if line.only_with in wanted and (line.text or line.comment):
                parts = _DECLARATION.sub(only_if_needed, line.text).splitlines() or [""]
                if line.comment:
                    parts[-1] = f"{parts[-1]}  {comment(line.comment)}".lstrip()
                rows += ["  " * line.depth + part for part in parts]
        return "\n".join(rows)
