"""A bad case's last calls, from the raw entries that its worker left to its record's `trace`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from planrunner.core.records import NEVER_RETURNED, SUCCESS, StepOutline, TracedCall
from planrunner.core.units import KiB, Size
from planrunner.engine.breadcrumbs import Breadcrumbs
from planrunner.engine.kinds import Form
from planrunner.engine.step import STEPS
from planrunner.gpu.trace import RUNNER, Entry
from planrunner.hip import kinds
from planrunner.hip.table import CALLS, snake_case
from planrunner.steps.basic import load_the_rest

_MOST_CALLS = 32
_KEPT_FOR_THE_BLAMED = 16
_LOWEST_ADDRESS = 1 << 32
"""A larger number of no known kind is taken for an address."""


def last_calls(
    entries: Sequence[Entry], blamed: str | None, room: int = _MOST_CALLS
) -> list[Entry]:
    """Choose the calls to keep: first the failing thread's, and any that never returned."""
    entries = _without_preparations(entries)
    newest_first = sorted(range(len(entries)), key=lambda at: -entries[at].time)
    # A metric is judged after the clean-up, whose many frees would hide the plan's own calls.
    newest_first.sort(key=lambda at: _is_routine(entries[at]))
    own = [at for at in newest_first if entries[at].thread == blamed][:_KEPT_FOR_THE_BLAMED]
    open_ = [at for at in newest_first if entries[at].status == NEVER_RETURNED]
    open_.sort(key=lambda at: entries[at].name == "barrier")
    chosen = list(dict.fromkeys([*own, *open_, *newest_first]))[:room]
    return sorted((entries[at] for at in chosen), key=lambda entry: entry.time)


def _without_preparations(entries: Sequence[Entry]) -> list[Entry]:
    """Drop the runner threads' successful calls, except those of the clean-up."""
    end = max((entry.time for entry in entries if entry.thread != RUNNER.name), default=0.0)
    return [entry for entry in entries if not _is_routine(entry) or entry.time > end]


def _is_routine(entry: Entry) -> bool:
    return entry.thread == RUNNER.name and entry.status == SUCCESS


def read_trace(
    breadcrumbs: Breadcrumbs, outline: Sequence[StepOutline], blamed: str | None
) -> list[TracedCall]:
    load_the_rest()
    names, trace = _Names(), []
    for entry in last_calls(breadcrumbs.calls(), blamed):
        # A crashing runtime may have overwritten the entry.
        with suppress(LookupError, TypeError, ValueError):
            trace.append(_describe(entry, outline, names, breadcrumbs.began))
    return trace


def _describe(
    entry: Entry, outline: Sequence[StepOutline], names: _Names, began: float
) -> TracedCall:
    step = None if entry.step is None else outline[entry.step]
    parameters = _parameters(entry.name)
    given = [name for name in (*parameters, *entry.values) if name in entry.values]
    arguments = {n: names.spell(parameters.get(n), entry.values[n], entry.values) for n in given}
    own_step = f"hip.{snake_case(entry.name)}"
    namers = (entry.name, own_step, own_step.removesuffix("_with_flags"), "hip.call")
    return TracedCall(
        thread=entry.thread,
        call=entry.name,
        arguments=arguments,
        status=entry.status,
        result=_result(entry, parameters, names),
        line=step.line if step else None,
        at_s=round(entry.time - began, 6),
        by_runner=not (step and step.name in namers),
    )


def _parameters(name: str) -> Mapping[str, kinds.Kind]:
    """The kinds of a call's or step's parameters, so that steps are shown as calls are."""
    if name in CALLS:
        return CALLS[name].parameters
    known = STEPS[name].parameters.values() if name in STEPS else ()
    return {
        p.python_name: kinds.Resource(p.name)
        if p.form is Form.HANDLE
        else (kinds.Size if p.name == "size" else kinds.Kind())
        for p in known
    }


def _result(entry: Entry, parameters: Mapping[str, kinds.Kind], names: _Names) -> str:
    if entry.result is None:
        return ""
    if entry.name in STEPS:
        return names.add("buffer", *entry.result)
    outputs = [kind for kind in parameters.values() if isinstance(kind, kinds.Out)]
    if len(outputs) > 1:
        pairs = zip(outputs, entry.result, strict=True)
        return ", ".join(_output(kind, value, entry.values, names) for kind, value in pairs)
    if outputs:
        return _output(outputs[0], entry.result, entry.values, names)
    return names.spell(CALLS[entry.name].returns if entry.name in CALLS else None, entry.result, {})


def _output(kind: kinds.Out, value: Any, given: Mapping[str, Any], names: _Names) -> str:
    is_new = isinstance(kind, kinds.Creates)
    if not isinstance(kind.of, kinds.Resource) or not value or (not is_new and names.find(value)):
        return names.spell(kind.of, value, given)
    size = given.get(kind.size) if isinstance(kind.size, str) else None
    noun = "buffer" if isinstance(kind.of, kinds.Memory) else kind.of.noun
    return names.add(noun, value, size if isinstance(size, int) else 0)


class _Names:
    """Names what the traced calls created: `stream1`, `buffer2`. Older ones stay addresses."""

    def __init__(self) -> None:
        self._made: list[tuple[int, int, str]] = []
        self._counts: Counter[str] = Counter()
        self._unused: dict[int, str] = {}
        """A step and the call inside it give the same buffer. A reused address is a new one."""

    def add(self, noun: str, value: int, size: int) -> str:
        if not (name := self._unused.get(value)):
            self._counts[noun] += 1
            name = self._unused[value] = f"{noun}{self._counts[noun]}"
            self._made.append((value, size or 1, name))
        return f"{name} ({value:#x})" if noun == "buffer" else name

    def find(self, address: int) -> str | None:
        for start, size, name in reversed(self._made):
            if 0 <= (offset := address - start) < size:
                self._unused.pop(start, None)
                return f"{name}+{offset}" if offset else name
        return None

    def spell(self, kind: kinds.Kind | None, value: Any, siblings: Mapping[str, Any]) -> str:
        while isinstance(kind, kinds.Frees | kinds.Out | kinds.Ref):
            kind = kind.of
        if isinstance(kind, kinds.Choice):
            kind = kind.chosen(siblings) if kind.by in siblings else None
        if isinstance(value, dict):
            fields = kind.fields if isinstance(kind, kinds.Struct) else {}
            pairs = (f"{n}={self.spell(fields.get(n), v, value)}" for n, v in value.items())
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, list | tuple):
            of = kind.of if isinstance(kind, kinds.Array | kinds.List) else None
            return "[" + ", ".join(self.spell(of, item, siblings) for item in value) + "]"
        if isinstance(value, bytes):  # A kernel's argument, whose type is not known here.
            number = int.from_bytes(value, "little")
            return self.find(number) or f"{number:#x}"
        if value is None or isinstance(value, bool):
            return {None: "null", True: "true", False: "false"}[value]
        return self._number(kind, value) if isinstance(value, int) else str(value)

    def _number(self, kind: kinds.Kind | None, value: int) -> str:
        if isinstance(kind, kinds.Flags):
            return _flags(kind, value)
        if isinstance(kind, kinds.Bytes):
            return str(Size(value) if value and not value % KiB else value)
        if isinstance(kind, kinds.Resource):
            named = {0: "null"} | {number: name for name, number in kind.named.items()}
            return named.get(value) or self.find(value) or f"{value:#x}"
        return self.find(value) or f"{value:#x}" if value >= _LOWEST_ADDRESS else str(value)


def _flags(kind: kinds.Flags, bits: int) -> str:
    words = []
    for name, bit in kind.values.items():
        if bit and bits & bit == bit:
            words.append(name)
            bits &= ~bit
    return "+".join([*words, *([f"{bits:#x}"] if bits else [])]) or "0"
