"""Which cases a command is about."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from planrunner.core.errors import CommandError, PlanMistake
from planrunner.core.expressions import Expression, Scope
from planrunner.core.records import id_of_test
from planrunner.core.text import unknown
from planrunner.plan.plan import Plan, Test


class Selection(NamedTuple):
    """A case must meet every kind of criterion: any one keyword, id and tag, and each condition."""

    keywords: Sequence[str] = ()
    ids: frozenset[str] = frozenset()
    """A test's id selects all of its cases."""
    tags: Sequence[str] = ()
    conditions: Sequence[Expression] = ()
    shard: tuple[int, int] | None = None

    def check_against(self, plans: list[Plan]) -> None:
        names = {"machine"}
        for plan in plans:
            names.update(param.name for param in plan.params)
            for test in plan.tests:
                names.update(test.matrix.names, (let.name for let in test.lets))
        for condition in self.conditions:
            if strangers := sorted(condition.names - names):
                raise CommandError(
                    f"--where: {unknown('name', strangers[0], names)} "
                    f"(text needs quotes, as in \"policy == 'bind'\")"
                )

    def admits_test(self, test: Test) -> bool:
        if self.tags and not set(self.tags).intersection(test.tags):
            return False
        return not self.ids or any(id_of_test(each) == test.id for each in self.ids)

    def admits_id(self, test: Test, case_id: str) -> bool:
        if self.ids and case_id not in self.ids and test.id not in self.ids:
            return False
        if self.keywords and not any(word.lower() in case_id.lower() for word in self.keywords):
            return False
        return self.shard is None or shard_of(case_id, self.shard[1]) == self.shard[0]

    def admits_values(self, scope: Scope) -> bool:
        """A case that lacks one of a condition's names does not meet it."""
        try:
            return all(c.names <= scope.keys() and c.holds(scope) for c in self.conditions)
        except PlanMistake as mistake:
            raise CommandError(f"--where: {mistake}") from None


def shard_of(case_id: str, shards: int) -> int:
    """From 1. A hash of the id, so that every machine agrees and an edit moves no other case."""
    return int.from_bytes(hashlib.sha256(case_id.encode()).digest()[:8], "big") % shards + 1
