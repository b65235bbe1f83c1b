"""Tells GPUs apart by address and serial, since their numbers shift when one is lost."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from planrunner.core.machine import Device
from planrunner.core.records import CaseRecord, TestOutline
from planrunner.reports.analysis.merge import Host
from planrunner.reports.analysis.results import case_id


class Part(NamedTuple):
    """One of a host's GPUs."""

    number: int
    device: Device

    def __str__(self) -> str:
        return self.device.named(self.number)


def gpus_in(case: CaseRecord, host: Host) -> list[Part]:
    """The GPUs that a case is about: those of its row, or else those that its failure names."""
    named = case.failure.gpus if case.failure else ()
    return gpus_labelled(case.test, case.labels.items(), host) or [
        Part(number, gpu) for number, gpu in enumerate(gpus_of(host)) if gpu.pci in named
    ]


def gpus_labelled(test: str, labels: Iterable[tuple[str, str | None]], host: Host) -> list[Part]:
    """The GPUs that these pairs of an axis and a label stand for."""
    axes, gpus = gpu_axes(host.outlines.get(test)), gpus_of(host)
    numbers = {str(number): number for number in range(len(gpus))}
    found = (numbers[label] for axis, label in labels if axis in axes and label in numbers)
    return [Part(number, gpus[number]) for number in dict.fromkeys(found)]


def whereabouts(parts: Iterable[Part]) -> str:
    """The GPUs' addresses and serials. Empty if none is known."""
    return ", ".join(str(part) for part in parts if part.device.where)


def with_gpus(text: str, parts: Iterable[Part]) -> str:
    where = whereabouts(parts)
    return f"{text} on {where}" if where else text


def gpu_axes(outline: TestOutline | None) -> Sequence[str]:
    return ("gpu",) if outline is None or outline.gpu_axes is None else outline.gpu_axes


def gpus_of(host: Host) -> Sequence[Device]:
    return host.header.machine.gpus if host.header else ()


def counterparts(reference: Sequence[Device], gpus: Sequence[Device]) -> list[int | None]:
    """For each GPU, its number among the reference's, or None if that has no such GPU.

    Machines with few addresses in common are of different makes, and are matched by number.
    """
    fewer = min(len(gpus), len(reference))
    # The firmware may number the buses afresh once a card is gone, so UUIDs come first.
    found = _by("uuid", reference, gpus)
    if len(gpus) != len(reference) and 0 < len(found) - found.count(None) == fewer:
        return found
    found = _by("pci", reference, gpus)
    if 2 * (len(found) - found.count(None)) > fewer:
        return found
    return [number if number < len(reference) else None for number in range(len(gpus))]


def _by(attribute: str, reference: Sequence[Device], gpus: Sequence[Device]) -> list[int | None]:
    """Match GPUs by an attribute. Empty unless it is unique among each side's GPUs."""
    known, wanted = ([getattr(gpu, attribute) for gpu in side] for side in (reference, gpus))
    if any(None in side or len(set(side)) < len(side) for side in (known, wanted)):
        return []
    return [known.index(value) if value in known else None for value in wanted]


def fullest(machines: Iterable[Sequence[Device]]) -> Sequence[Device]:
    """The GPUs of the first machine that has the most, to number the others' by."""
    return max(machines, key=len, default=())


class Numbering:
    """Gives a host's cases the ids that they would have on a reference machine."""

    def __init__(self, reference: Sequence[Device], host: Host) -> None:
        self._host = host
        gpus = gpus_of(host)
        self._labels = {
            str(number): (gpus[number].pci or f"+{number}") if other is None else str(other)
            for number, other in enumerate(counterparts(reference, gpus))
            if other != number
        }

    def labels(self, test: str, labels: dict[str, str]) -> dict[str, str]:
        axes = gpu_axes(self._host.outlines.get(test)) if self._labels else ()
        return labels | {a: self._labels.get(labels[a], labels[a]) for a in axes if a in labels}

    def case_id(self, case: CaseRecord) -> str:
        if not (self._labels and case.params):
            return case.id
        return case_id(case.test, self.labels(case.test, case.labels))
