"""What junit.xml says about each case, rationed so that the file stays within GitLab's 30 MB."""

from __future__ import annotations

from typing import NamedTuple

from planrunner.core.records import CaseRecord, Status
from planrunner.core.text import printable, shorten
from planrunner.reports.analysis.explain import Explanation
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.realism import Realism, unreal
from planrunner.reports.size_budget import Reserve
from planrunner.reports.wording import first_line

# Each case has an even share of the room, and what one leaves passes to the rest. The first
# failures also draw on a reserve, to be told in full.
_RESERVE = 4_000_000
_TAG = 50
"""The bytes of one element's markup."""
_SHORTEST_MESSAGE = 16
_LONGEST_MESSAGE = 300
_LONGEST_BODY = 16_000
_OUTPUT_LINES = 100
_NOT_REAL = {
    Realism.EMULATED: "In this run the runtime was real and the GPUs were emulated.",
    Realism.SIMULATED: "This run was simulated.",
}


class CaseText(NamedTuple):
    """A case's text. GitLab shows only the body and Azure the message, so both have the reason."""

    message: str = ""
    body: str = ""
    output: str = ""
    attempts: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        tags = bool(self.message) + bool(self.output) + len(self.attempts)
        return _TAG * tags + _size("".join((self.message, self.body, self.output, *self.attempts)))


_NOTHING = CaseText()


class CaseFormatter:
    def __init__(self, cases: int, room: int) -> None:
        self._cases_left = cases
        self._room = room - _RESERVE
        self._reserve = Reserve(_RESERVE)

    def tell(self, case: CaseRecord, host: Host, names: str) -> CaseText:
        """As much text for a case as fits in its share of the room, after its names."""
        self._room -= _TAG + _size(names)
        self._cases_left -= 1
        notable = case.status is not Status.PASSED or bool(case.attempts)
        if not (notable or case.output or case.metrics):
            return _NOTHING
        # Assume that the cases to come have names like this one.
        room = self._room // max(self._cases_left, 1) - _TAG - _size(names)
        about, kind = Explanation(case, host), (host.name, case.test, case.status)
        favoured = notable and self._reserve.is_open_to(kind)
        may_fit = room > 2 * _TAG + min(len(case.message), _LONGEST_BODY)
        case_text = _in_full(about) if favoured or may_fit else None
        if case_text and favoured and case_text.size > room:
            self._reserve.spend(kind, case_text.size)
            return case_text
        if not case_text or case_text.size > room:
            case_text = _in_brief(about, room)
        self._room -= case_text.size
        return case_text


def of_many(fold: CaseRecord, room: int) -> CaseText:
    """The text of an entry that stands for many cases."""
    text = _clip(printable(fold.message), room)
    if fold.status is Status.PASSED:
        return CaseText(output=text)
    prefix = "expected failure: " * (fold.status is Status.XFAILED)
    return CaseText(prefix + _clip(first_line(text), room // 2), text)


def _in_full(about: Explanation) -> CaseText:
    case = about.case
    attempts = tuple(_headline(attempt.message) for attempt in case.attempts)
    output = about.output_tail(_OUTPUT_LINES)
    if case.status is Status.PASSED:
        flaky = [f"flaky: passed on try {len(attempts) + 1}"] if attempts else []
        return CaseText(output="\n".join(flaky + about.metrics() + output), attempts=attempts)
    lines = [shorten(about.message, _LONGEST_BODY)]
    if case.status is not Status.SKIPPED:
        lines += [f"{name}: {text}" for name, text in about.fields()]
        lines += [f"rerun: {about.rerun}"] if about.rerun else []
        lines += [f"export: {about.export}"] if about.export else []
        lines += [_NOT_REAL[realism] for realism in unreal([about.host])]
        lines += ["last calls:", *(f"  {line}" for line in about.trace())] if case.trace else []
    return CaseText(_reason(about), "\n".join(lines), "\n".join(output), attempts)


def _in_brief(about: Explanation, room: int) -> CaseText:
    """A shortened text, which always keeps some of the reason, and a flaky case's mark."""
    mark = ("",) if about.case.flaky else ()
    if about.case.status is Status.PASSED:
        case_text = CaseText(output="\n".join(about.metrics()), attempts=mark)
        return case_text if case_text.size <= room else CaseText(attempts=mark)
    reason = _clip(_reason(about), max((room - _TAG) // 2, _SHORTEST_MESSAGE))
    return CaseText(reason, reason, attempts=mark)


def _reason(about: Explanation) -> str:
    prefix = "expected failure: " if about.case.status is Status.XFAILED else ""
    gpus = about.gpus if about.case.status.is_bad else ""
    return (
        prefix
        + _headline(about.message)
        + (f"; on {shorten(gpus, _LONGEST_MESSAGE)}" if gpus else "")
    )


def _headline(message: str) -> str:
    return printable(shorten(first_line(message), _LONGEST_MESSAGE))


def _size(text: str) -> int:
    """An upper bound on the bytes that the text takes once escaped."""
    count = text.count
    return len(text.encode()) + 5 * (
        count("&") + count("<") + count(">") + count('"') + count("\t")
    )


def _clip(text: str, room: int) -> str:
    while (size := _size(text)) > room:
        text = shorten(text, max(len(text) * room // size, 3))
    return text
