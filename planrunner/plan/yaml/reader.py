"""Builds nodes from the parser's events, within limits."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from planrunner.core import limits
from planrunner.core.errors import InvalidInput, Position, Problem
from planrunner.core.text import shorten, unknown
from planrunner.plan.yaml import encoding, scalars, syntax_hints
from planrunner.plan.yaml.node import Node

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TEXT_TAG = "tag:yaml.org,2002:str"
_MERGE_KEY = "<<"
_CHARACTERS_PER_VALUE = 50
_PROSE_KEYS = frozenset({"description", "label", "message", "reason", "skip"})
"""Keys whose values are only shown to people, and so may hold any character."""


class Document(NamedTuple):
    root: Node
    slips: list[Problem]
    """Mistakes that spoil only their own line, so the rest of the file can still be checked."""


def read_file(path: Path) -> Document:
    return read_text(encoding.load(path), str(path))


def read_text(text: str, file: str) -> Document:
    """Parse YAML. Raises `InvalidInput` if a mistake leaves the file's structure in doubt."""
    return _Reader(encoding.normalise(text, file), file).read()


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self._file = file
        self._lines = text.split("\n")
        self._events: Iterator[Any] = yaml.parse(text, Loader=_PARSER)
        self._anchors: dict[str, Node] = {}
        self._slips: dict[int, Problem] = {}
        """The first mistake on each line. A second tends to follow from the first."""
        self._has_doubtful_key = False
        self._values = 0
        self._in_flow: tuple[Any, bool] | None = None
        """The last unquoted scalar inside brackets, and whether they are a mapping's."""

    def read(self) -> Document:
        try:
            root = self._document()
        except yaml.MarkedYAMLError as error:
            raise self._stop(*self._diagnose(error)) from None
        except (yaml.YAMLError, UnicodeError) as error:
            raise self._stop(Position(self._file), f"this is not valid YAML: {error}") from None
        if self._has_doubtful_key:
            raise InvalidInput(self._slips.values())
        return Document(root, list(self._slips.values()))

    def _document(self) -> Node:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            raise self._stop(Position(self._file), "this file is empty, or has only comments")
        root = self._node(next(self._events), depth=0, parent=None)
        next(self._events)
        if isinstance(event := next(self._events), yaml.DocumentStartEvent):
            message = "a second YAML document starts here; remove the ---, or use two files"
            raise self._stop(self._position(event.start_mark), message)
        return root

    def _position(self, mark: Any) -> Position:
        return Position(self._file, min(mark.line + 1, len(self._lines)), mark.column + 1)

    def _rest_of_line(self, position: Position) -> str:
        return self._lines[position.line - 1][position.column - 1 : position.column + 500]

    def _report(self, position: Position, message: str) -> None:
        self._slips.setdefault(position.line, Problem(position, message))
        if len(self._slips) == limits.PROBLEMS:
            raise InvalidInput(self._slips.values())

    def _stop(self, position: Position, message: str) -> InvalidInput:
        self._slips.setdefault(position.line, Problem(position, message))
        return InvalidInput(self._slips.values())

    def _node(self, event: Any, depth: int, parent: Any, is_prose: bool = False) -> Node:
        position = self._position(event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._stop(position, unknown("anchor", event.anchor, self._anchors))
            node = self._anchors[event.anchor]
            self._count(node.size, depth + node.height, position)
            return node
        if event.tag not in (None, _TEXT_TAG):
            self._report(position, syntax_hints.tag(event.tag))
        before = self._values
        self._count(1 + len(getattr(event, "value", "")) // _CHARACTERS_PER_VALUE, depth, position)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, position, parent, is_prose)
        else:
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = (self._list if is_list else self._mapping)(event, position, depth + 1)
            children = node.items or node.entries.values()
            node.height = 1 + max((child.height for child in children), default=0)
        node.size = self._values - before
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _count(self, values: int, depth: int, position: Position) -> None:
        self._values += values
        if depth > limits.NESTING:
            raise self._stop(position, syntax_hints.TOO_DEEP)
        if self._values > limits.VALUES_AFTER_ALIASES:
            raise self._stop(
                position,
                f"with its aliases expanded, this file has more than "
                f"{limits.VALUES_AFTER_ALIASES:,} values; split it, or use procedures",
            )

    def _scalar(self, event: Any, position: Position, parent: Any, is_prose: bool) -> Node:
        text = event.value
        if event.style in (">", "|") and not text.strip():
            self._report(position, syntax_hints.empty_block(event.style))
        if event.style or event.tag == _TEXT_TAG:
            return Node(text, position, text, quoted=True)
        if not is_prose and (slip := syntax_hints.in_plain_scalar(text)):
            self._report(position, slip)
        if parent and parent.flow_style:
            in_mapping = isinstance(parent, yaml.MappingStartEvent)
            self._in_flow = (event, in_mapping)
            is_cut = text.count("(") > text.count(")") and self._follower(event) in (",", "[")
            if is_cut and not is_prose:
                self._report(
                    position, syntax_hints.cut_at_comma(self._rest_of_line(position), in_mapping)
                )
        return Node(scalars.resolve(text), position, text)

    def _follower(self, event: Any) -> str:
        return self._rest_of_line(self._position(event.end_mark)).lstrip()[:1]

    def _list(self, start: Any, position: Position, depth: int) -> Node:
        items = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._node(event, depth, start))
        return Node(items, position)

    def _mapping(self, start: Any, position: Position, depth: int) -> Node:
        mapping = Node({}, position)
        value = None
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._key(event, depth, start)
            is_alone = start.flow_style and self._follower(event) in (",", "}")
            previous = value
            value = self._node(next(self._events), depth, start, key.typed in _PROSE_KEYS)
            if is_alone:
                self._key_without_value(key, previous)
            else:
                self._add(mapping, key, value)
        if merged := mapping.value.pop(_MERGE_KEY, None):
            self._merge(mapping, merged)
        return mapping

    def _key(self, event: Any, depth: int, start: Any) -> Node:
        is_nested = isinstance(event, yaml.CollectionStartEvent)
        if is_nested or not (key := self._node(event, depth, start)).is_scalar:
            position = self._position(start.start_mark)
            slip = syntax_hints.foreign_template(self._rest_of_line(position))
            raise self._stop(position, slip or "a key must be a word, not a list or mapping")
        self._has_doubtful_key |= not key.quoted and bool(syntax_hints.in_plain_scalar(key.typed))
        return key

    def _key_without_value(self, key: Node, previous: Node | None) -> None:
        name, colon, value = key.typed.partition(":")
        if colon and name.isidentifier():
            self._has_doubtful_key = True
            self._report(key.position, f"a colon needs a space after it: {name}: {value}")
        elif previous and previous.is_scalar and not previous.quoted:
            slip = syntax_hints.cut_at_comma(self._rest_of_line(previous.position), in_mapping=True)
            self._report(previous.position, slip)
        else:
            advice = "write {key: value}, or [] for a list"
            self._report(key.position, f"{shorten(key.typed, 60)} has no value; {advice}")

    def _add(self, mapping: Node, key: Node, value: Node) -> None:
        name = key.value if type(key.value) is int else key.typed
        if first := mapping.key_positions.get(name):
            self._report(
                key.position,
                f"the key {shorten(repr(name), 60)} is on line {first.line} and again on line "
                f"{key.position.line}, and the first would be lost; keep one",
            )
            value = _joined(mapping.value[name], value)
        mapping.value[name] = value
        mapping.key_positions[name] = key.position

    def _merge(self, mapping: Node, merged: Node) -> None:
        """Apply a `<<` merge. Merged keys come first, as they would if written out."""
        inherited: dict[Any, Node] = {}
        for source in merged.one_or_many:
            if not isinstance(source.value, dict):
                self._report(merged.position, "<< merges a mapping, or a list of mappings")
            inherited |= {key: v for key, v in source.entries.items() if key not in inherited}
            mapping.key_positions = source.key_positions | mapping.key_positions
        mapping.value = inherited | mapping.value

    def _line_before(self, position: Position) -> Position:
        """The nearest earlier line that is neither empty nor a comment."""
        numbers = range(position.line - 1, 0, -1)
        written = (n for n in numbers if self._lines[n - 1].lstrip(" ")[:1] not in ("", "#"))
        return Position(self._file, next(written, position.line))

    def _diagnose(self, error: yaml.MarkedYAMLError) -> tuple[Position, str]:
        marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
        positions = [self._position(mark) for mark in marks] or [Position(self._file)]
        here = positions[0]
        if self._in_flow:
            event, in_mapping = self._in_flow
            start = self._position(event.start_mark)
            if start.line == here.line and self._follower(event) in ("[", "{"):
                rest = self._rest_of_line(start)
                return start, syntax_hints.foreign_template(rest) or syntax_hints.cut_at_comma(
                    rest, in_mapping
                )
        # The parser often gives up one line after the cause, or well after a bad first line.
        for position in (*positions, self._line_before(here), Position(self._file)):
            if slip := syntax_hints.in_unparsable_line(self._lines[position.line - 1][:1000]):
                return position, slip
        if slip := syntax_hints.needs_quotes(self._lines[here.line - 1][:1000]):
            return here, slip
        above = self._lines[self._line_before(here).line - 1]
        if syntax_hints.is_under_a_value(self._lines[here.line - 1][:1000], above[:1000]):
            return here, syntax_hints.UNDER_A_VALUE
        context = f" {error.context} that starts on line {positions[-1].line}" if marks[1:] else ""
        return here, syntax_hints.from_parser(str(error.problem), context)


def _joined(first: Node, second: Node) -> Node:
    """Join the values of a repeated key, so that both are checked and no names go missing."""
    if first.items and second.items:
        return Node(first.items + second.items, first.position)
    if first.entries and second.entries:
        positions = first.key_positions | second.key_positions
        return Node(first.entries | second.entries, first.position, key_positions=positions)
    return second
