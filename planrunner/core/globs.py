"""Globs over case ids, in which only `*` is special, and an index to match thousands at once."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

_SET_BYTE = re.compile(rb"[^\0]")


def _with_commas(text: str) -> str:
    """Replace brackets with commas, so that commas separate the test's id and each `axis=label`.

    Labels escape brackets and commas, so this is unambiguous.
    """
    return text.replace("[", ",").replace("]", ",")


class Glob:
    def __init__(self, text: str) -> None:
        self.text = text
        self._pieces = text.split("*")
        self.is_literal = len(self._pieces) == 1
        parts = _with_commas(text).replace(",", ",*,").split("*")
        self.fragments = {part for part in parts if part.strip(",")}
        """Literal parts, each within one word of any matching id. A comma marks a word's edge."""

    def matches(self, text: str) -> bool:
        """Match the whole text. A regular expression could backtrack badly with many stars."""
        if self.is_literal:
            return text == self.text
        first, *middle, last = self._pieces
        start, stop = len(first), len(text) - len(last)
        if start > stop or not (text.startswith(first) and text.endswith(last)):
            return False
        for piece in middle:
            if (found := text.find(piece, start, stop)) < 0:
                return False
            start = found + len(piece)
        return True

    def may_match_in(self, test_id: str) -> bool:
        """Whether a case of this test could match, judging by the text before the first star."""
        start, prefix = f"{test_id}[", self._pieces[0]
        return prefix.startswith(start) or (not self.is_literal and start.startswith(prefix))


class IdIndex:
    """An index from each word to the ids that contain it, stored as the bits of an integer.

    A matrix has many ids and few words, so a glob is tried only on the ids with all its fragments.
    """

    def __init__(self, ids: Sequence[str]) -> None:
        self._ids = ids
        self._places = {case_id: place for place, case_id in enumerate(ids)}
        self._with_word: dict[str, int] = defaultdict(int)
        self._with_fragment: dict[str, int] = {}
        for place, case_id in enumerate(ids):
            bit = 1 << place
            for word in _with_commas(case_id).split(","):
                self._with_word[word] |= bit
        self._vocabulary = f",{','.join(self._with_word)},"

    def find(self, glob: Glob) -> list[int]:
        """The indexes of the ids that match."""
        if glob.is_literal:
            return [self._places[glob.text]] if glob.text in self._places else []
        candidates = (1 << len(self._ids)) - 1
        for fragment in glob.fragments:
            if not (candidates := candidates & self._having(fragment)):
                return []
        return [place for place in _bits(candidates) if glob.matches(self._ids[place])]

    def _having(self, fragment: str) -> int:
        if fragment not in self._with_fragment:
            text, ids, end = self._vocabulary, 0, 0
            while (found := text.find(fragment, end)) >= 0:
                start, end = text.rindex(",", 0, found + 1) + 1, text.index(",", found + 1)
                ids |= self._with_word[text[start:end]]
            self._with_fragment[fragment] = ids
        return self._with_fragment[fragment]


def _bits(number: int) -> Iterator[int]:
    data = number.to_bytes((number.bit_length() + 7) // 8, "little")
    for found in _SET_BYTE.finditer(data):
        byte = found[0][0]
        while byte:
            yield 8 * found.start() + (byte & -byte).bit_length() - 1
            byte &= byte - 1
