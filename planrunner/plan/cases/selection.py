"""Which cases a command selects."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from planrunner.core.errors import CommandError, PlanMistake
from planrunner.core.records import id_of_test
from planrunner.core.text import unknown
from planrunner.expressions import Expression, Scope
from planrunner.plan.checking.bindings import Binding
from planrunner.plan.plan import Plan, Test


class Selection(NamedTuple):
    """A case must meet every kind of criterion: any one keyword, id and tag, and each condition."""

    keywords: Sequence[str] = ()
    ids: frozenset[str] = frozenset()
    """A test's id selects all of its cases."""
    tags: Sequence[str] = ()
    conditions: Sequence[Expression] = ()
    shard: tuple[int, int] | None = None
    excluded_tags: Sequence[str] = ()
    coverage: str | None = None
    """`pairwise` or `each`: select only enough of each matrix's rows for that coverage."""

    @property
    def flags(self) -> list[str]:
        """The selection as flags, sorted so that equal ones compare equal. The shard is omitted."""
        given = {
            "-k": self.keywords,
            "--case": self.ids,
            "--tag": self.tags,
            "--exclude-tag": self.excluded_tags,
            "--coverage": [self.coverage] if self.coverage else [],
            "--where": [condition.source for condition in self.conditions],
        }
        return [w for flag, values in given.items() for v in sorted({*values}) for w in (flag, v)]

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
        if set(self.excluded_tags).intersection(test.tags):
            return False
        return not self.ids or any(id_of_test(each) == test.id for each in self.ids)

    def admits_id(self, test: Test, case_id: str) -> bool:
        if self.ids and case_id not in self.ids and test.id not in self.ids:
            return False
        if self.keywords and not any(word.lower() in case_id.lower() for word in self.keywords):
            return False
        return self.shard is None or shard_of(case_id, self.shard[1]) == self.shard[0]

    def admits_values(self, scope: Scope, lets: Iterable[Binding] = ()) -> bool:
        """Whether a case meets every `--where`.

        One that lacks a condition's name does not. One whose `let` cannot be evaluated is selected,
        so that its error shows.
        """
        broken = {let.name for let in lets} - scope.keys()
        return all(_may_hold(condition, scope, broken) for condition in self.conditions)


def _may_hold(condition: Expression, scope: Scope, broken: set[str]) -> bool:
    try:
        return condition.names - broken <= scope.keys() and condition.holds(scope)
    except PlanMistake as mistake:
        if condition.names & broken:
            return True
        raise CommandError(f"--where: {mistake}") from None


def shard_of(case_id: str, shards: int) -> int:
    """A case's shard, from 1. It hashes the id, so machines agree and edits move no other case."""
    return int.from_bytes(hashlib.sha256(case_id.encode()).digest()[:8], "big") % shards + 1
