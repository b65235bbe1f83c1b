"""Asks the programs that `suite` names for their tests, which are the values of the axis `test`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from planrunner.core.errors import PlanMistake
from planrunner.expressions import Scope
from planrunner.plan.cases.fingerprint import digest_of_program, digest_of_set
from planrunner.plan.matrix import Matrix
from planrunner.plan.models import SuiteKeys
from planrunner.plan.plan import InnerSuite
from planrunner.steps.other_programs import environment_with

if TYPE_CHECKING:
    from planrunner.steps.suites.framework import Listing

Changes = Mapping[str, str | None]


class Lister:
    """Lists each program's tests once, so that all the expansions in one command agree."""

    def __init__(self, complete: Callable[[Changes], Changes] = dict) -> None:
        """`complete` adds to a test's `env` what the backend gives every worker."""
        self._complete = complete
        self._answers: dict[str, Listing] = {}
        self._digests: dict[Path, str] = {}

    def digest_of(self, file: Path) -> str:
        if file not in self._digests:
            self._digests[file] = digest_of_program(file)
        return self._digests[file]

    def listing(self, suite: SuiteKeys, env: Changes) -> Listing:
        question = repr((suite, env))
        if question not in self._answers:
            self._answers[question] = _ask(suite, environment_with(self._complete(env)))
        return self._answers[question]


def _ask(suite: SuiteKeys, env: dict[str, str]) -> Listing:
    from planrunner.steps.suites.running import FRAMEWORKS

    if not Path(suite.path).exists():
        raise PlanMistake(
            f"there is no {suite.path}; build it, or give its path from the folder where "
            "planrunner is started"
        )
    if suite.cwd and not Path(suite.cwd).is_dir():
        raise PlanMistake(f"cwd: {suite.cwd} is not a folder")
    framework = FRAMEWORKS[suite.kind](suite.path, suite.cwd, suite.args, env)
    listing = framework.list_tests(suite.filter)
    if not listing.names:
        which = f" that matches the filter {suite.filter!r}" if suite.filter else ""
        raise PlanMistake(f"{suite.path} has no test{which}, so nothing would be checked")
    # Some frameworks list in a random order.
    return listing._replace(names=sorted(set(listing.names)))


class InnerTests:
    """The inner tests of one test, whose program may differ from row to row."""

    def __init__(self, suite: InnerSuite, lister: Lister) -> None:
        self._keys, self._env = suite
        self._lister = lister
        self._listings: dict[int, Listing] = {}

    def digest(self) -> str:
        """Digest every row's programs and scripts. Call this after iterating over the rows."""
        listings = self._listings.values()
        files = sorted({file for listing in listings for file in listing.files})
        parts = [self._lister.digest_of(file) for file in files]
        return digest_of_set([*parts, *(listing.definitions for listing in listings)])

    def added_to(self, matrix: Matrix) -> Matrix:
        *others, last = matrix.axes
        return replace(matrix, axes=[*others, last._replace(ask=self._names)])

    def _names(self, scope: Scope) -> list[str]:
        try:
            listing = self._lister.listing(self._keys.resolve(scope), self._env.resolve(scope).env)
        except (PlanMistake, OSError) as mistake:
            raise PlanMistake(f"suite: {mistake}") from None
        self._listings[id(listing)] = listing
        return list(listing.names)
