"""Reads `--waivers` files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from planrunner.core.errors import InvalidInput
from planrunner.core.waivers import Waiver
from planrunner.engine.arguments import Text
from planrunner.plan.checking.checker import Checker
from planrunner.plan.expectations import entry_keys, read_list
from planrunner.plan.models import Keys, Title
from planrunner.plan.yaml import Node


class _WaiverKeys(Keys):
    what: Title
    reason: Title
    hosts: list[Text] | Text = "*"
    match: Text = ""


def load_waivers(paths: Sequence[Path]) -> list[Waiver]:
    waivers = []
    for path in paths:
        checker, nodes = read_list(path, "- {what: Driver, reason: TEXT}")
        waivers += [waiver for node in nodes if (waiver := _waiver(checker, node))]
        if checker.errors:
            raise InvalidInput(checker.errors)
    return waivers


def _waiver(checker: Checker, written: Node) -> Waiver | None:
    node = entry_keys(checker, _WaiverKeys, written, "a waiver")
    keys = node.entries
    texts = node.only(("what", "reason", "match"))
    if checker.values(_WaiverKeys, texts, texts.data()) or {"what", "reason"} - {*keys}:
        return None
    return Waiver(
        what=keys["what"].typed.strip(),
        reason=" ".join(keys["reason"].typed.split()),
        hosts=_hosts(checker, keys["hosts"]) if "hosts" in keys else ("*",),
        match=keys["match"].typed if "match" in keys else "",
    )


def _hosts(checker: Checker, node: Node) -> tuple[str, ...]:
    names = tuple(each.typed.strip() for each in node.one_or_many)
    if not names or any(not name or set(name).intersection("[], ") for name in names):
        example = 'as in [gpu001, "gpu1*"]'
        checker.error(node, f"hosts is a name or a list of names, {example}, and has no ranges")
    return names
