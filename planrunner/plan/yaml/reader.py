"""Builds nodes from the parser's events, within limits."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from planrunner.core import limits
from planrunner.core.errors import InvalidInput, Position, Problem
from planrunner.core.text import shorten, unknown
from planrunner.plan.yaml import encoding, scalars, slips
from planrunner.plan.yaml.node import Node

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TEXT_TAG = "tag:yaml.org,2002:str"
_MERGE_KEY = "<<"
_CHARACTERS_PER_VALUE = 50
_MOST_PROBLEMS = 100


def read_file(path: Path) -> Node:
    return read_text(encoding.load(path), str(path))


def read_text(text: str, file: str) -> Node:
    """Raises `InvalidInput` with every slip up to the first that stops the parser."""
    return _Reader(encoding.normalise(text, file), file).read()


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self._file = file
        self._lines = text.split("\n")
        self._events: Iterator[Any] = yaml.parse(text, Loader=_PARSER)
        self._anchors: dict[str, Node] = {}
        self._problems: list[Problem] = []
        self._values = 0
        self._in_flow: tuple[Any, bool] | None = None
        """The last unquoted scalar inside brackets, and whether they are a mapping's."""

    def read(self) -> Node:
        try:
            root = self._document()
        except yaml.MarkedYAMLError as error:
            raise InvalidInput([*self._problems, self._diagnose(error)]) from None
        except (yaml.YAMLError, UnicodeError) as error:
            raise self._stop(Position(self._file), f"this is not valid YAML: {error}") from None
        if self._problems:
            raise InvalidInput(self._problems)
        return root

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
        if len(self._problems) == _MOST_PROBLEMS:
            raise InvalidInput(self._problems)
        self._problems.append(Problem(position, message))

    def _stop(self, position: Position, message: str) -> InvalidInput:
        return InvalidInput([*self._problems, Problem(position, message)])

    def _node(self, event: Any, depth: int, parent: Any) -> Node:
        position = self._position(event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._stop(position, unknown("anchor", event.anchor, self._anchors))
            node = self._anchors[event.anchor]
            self._count(node.size, depth + node.height, position)
            return node
        if event.tag not in (None, _TEXT_TAG):
            self._report(position, slips.tag(event.tag))
        before = self._values
        self._count(1 + len(getattr(event, "value", "")) // _CHARACTERS_PER_VALUE, depth, position)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, position, parent)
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
            message = f"this nests deeper than {limits.NESTING} levels; use a procedure"
            raise self._stop(position, message)
        if self._values > limits.VALUES_AFTER_ALIASES:
            raise self._stop(
                position,
                f"with its aliases expanded, this file has more than "
                f"{limits.VALUES_AFTER_ALIASES:,} values; split it, or use procedures",
            )

    def _scalar(self, event: Any, position: Position, parent: Any) -> Node:
        text = event.value
        if event.style in (">", "|") and not text.strip():
            self._report(position, slips.empty_block(event.style))
        if event.style or event.tag == _TEXT_TAG:
            return Node(text, position, text, quoted=True)
        if slip := slips.in_plain_scalar(text):
            self._report(position, slip)
        if parent and parent.flow_style:
            in_mapping = isinstance(parent, yaml.MappingStartEvent)
            self._in_flow = (event, in_mapping)
            if text.count("(") > text.count(")") and self._follower(event) in (",", "["):
                slip = slips.cut_at_comma(self._rest_of_line(position), in_mapping)
                raise self._stop(position, slip)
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
            key = self._node(event, depth, start)
            if not key.is_scalar:
                slip = slips.foreign_template(self._rest_of_line(position))
                raise self._stop(position, slip or "a key must be a word, not a list or mapping")
            if start.flow_style and self._follower(event) in (",", "}"):
                raise self._key_without_value(key, value)
            value = self._node(next(self._events), depth, start)
            self._add(mapping, key, value)
        if merged := mapping.value.pop(_MERGE_KEY, None):
            self._merge(mapping, merged)
        return mapping

    def _key_without_value(self, key: Node, previous: Node | None) -> InvalidInput:
        name, colon, value = key.typed.partition(":")
        if colon and name.isidentifier():
            return self._stop(key.position, f"a colon needs a space after it: {name}: {value}")
        if previous and previous.is_scalar and not previous.quoted:
            slip = slips.cut_at_comma(self._rest_of_line(previous.position), in_mapping=True)
            return self._stop(previous.position, slip)
        message = f"{shorten(key.typed, 60)} has no value; write {{key: value}}, or [] for a list"
        return self._stop(key.position, message)

    def _add(self, mapping: Node, key: Node, value: Node) -> None:
        name = key.value if type(key.value) is int else key.typed
        if first := mapping.key_positions.get(name):
            self._report(
                key.position,
                f"the key {shorten(repr(name), 60)} is on line {first.line} and again on line "
                f"{key.position.line}, and the first would be lost; keep one",
            )
        mapping.value[name] = value
        mapping.key_positions[name] = key.position

    def _merge(self, mapping: Node, merged: Node) -> None:
        """Merged keys come first, as axes in an id would if they were written out."""
        inherited: dict[Any, Node] = {}
        for source in merged.one_or_many:
            if not isinstance(source.value, dict):
                self._report(merged.position, "<< merges a mapping, or a list of mappings")
            inherited |= {key: v for key, v in source.entries.items() if key not in inherited}
            mapping.key_positions = source.key_positions | mapping.key_positions
        mapping.value = inherited | mapping.value

    def _diagnose(self, error: yaml.MarkedYAMLError) -> Problem:
        marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
        positions = [self._position(mark) for mark in marks] or [Position(self._file)]
        for position in positions:
            if slip := slips.in_unparsable_line(self._lines[position.line - 1]):
                return Problem(position, slip)
        here = positions[0]
        if self._in_flow:
            event, in_mapping = self._in_flow
            start = self._position(event.start_mark)
            if start.line == here.line and self._follower(event) in ("[", "{"):
                return Problem(start, slips.cut_at_comma(self._rest_of_line(start), in_mapping))
        if slip := slips.needs_quotes(self._lines[here.line - 1][:1000]):
            return Problem(here, slip)
        context = f" {error.context} that starts on line {positions[-1].line}" if marks[1:] else ""
        return Problem(
            here,
            f"this is not valid YAML: {error.problem}{context}; "
            "check the indentation, brackets and quotes",
        )
