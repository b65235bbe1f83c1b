"""A difference from the baseline, or from the other hosts, that a site accepts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from planrunner.core.globs import Glob
from planrunner.core.records import id_of_test


@dataclass(frozen=True, slots=True)
class Waiver:
    what: str
    """A glob over the names of facts, and the ids of cases and tests. Letter case is ignored."""
    reason: str
    hosts: tuple[str, ...] = ("*",)
    match: str = ""
    """Text that the difference's message must have."""

    def covers(self, host: str, subject: str, message: str) -> bool:
        what = Glob(self.what.lower())
        return (
            any(what.matches(name.lower()) for name in (subject, id_of_test(subject)))
            and any(Glob(pattern).matches(host) for pattern in self.hosts)
            and self.match in message
        )


def reason_to_waive(waivers: Iterable[Waiver], host: str, subject: str, message: str) -> str | None:
    """The reason of the first waiver that applies. `subject` is a fact's name or a case's id."""
    return next((each.reason for each in waivers if each.covers(host, subject, message)), None)
