"""How much of a run was real, and how every report says so."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import TYPE_CHECKING

from planrunner.core.records import RunHeader

if TYPE_CHECKING:
    from planrunner.reports.analysis.merge import Host


class Realism(Enum):
    REAL = "real"
    EMULATED = "emulated"
    """The real runtime, over emulated GPUs."""
    SIMULATED = "simulated"

    @classmethod
    def of_run(cls, header: RunHeader) -> Realism:
        if header.backend == "emulated":
            return cls.EMULATED
        return cls.SIMULATED if header.simulated else cls.REAL

    @classmethod
    def of_host(cls, host: Host) -> Realism:
        """A host's realism. One shard that was not real is enough to mark it."""
        return next(iter(unreal([host])), cls.REAL)

    @property
    def has_judged_figures(self) -> bool:
        """False if emulated, since such timings measure the emulator and are never judged."""
        return self is not Realism.EMULATED

    @property
    def remark(self) -> str:
        """What to say beside a verdict or a machine."""
        return _REMARKS[self]

    @property
    def figure_remark(self) -> str:
        """What to say beside a figure."""
        return self.remark if self.has_judged_figures else "emulated, timings not judged"


_REMARKS = {
    Realism.REAL: "",
    Realism.EMULATED: "real runtime, emulated GPUs",
    Realism.SIMULATED: "simulated",
}


def unreal(hosts: Iterable[Host]) -> list[Realism]:
    """The ways in which any of the hosts was not real."""
    found = {Realism.of_run(run.header) for host in hosts for run in host.runs}
    return [realism for realism in Realism if realism in found - {Realism.REAL}]


def by_realism(hosts: Sequence[Host]) -> dict[Realism, dict[int, str]]:
    """Group the hosts whose figures can be compared, as their indexes and names."""
    groups: dict[Realism, dict[int, str]] = {realism: {} for realism in Realism}
    for index, host in enumerate(hosts):
        groups[Realism.of_host(host)][index] = host.name
    return {realism: group for realism, group in groups.items() if group}


def aside(remark: str) -> str:
    return remark and f" ({remark})"


def mark(hosts: Iterable[Host]) -> str:
    """What follows a verdict on these hosts: nothing, or a remark such as ` (simulated)`."""
    return aside("; ".join(realism.remark for realism in unreal(hosts)))


def warning(header: RunHeader) -> str:
    """What a run that was not real does not prove."""
    if Realism.of_run(header) is Realism.EMULATED:
        return (
            "The runtime is real and the GPUs are not. These results say nothing about real GPUs "
            "or their driver, and timings are not judged."
        )
    what = f"The whole machine ({header.topology}) is" if header.topology else "The GPUs are"
    faults = f" Injected faults: {', '.join(header.sim_faults)}." if header.sim_faults else ""
    hardware = "hardware" if header.topology else "GPUs"
    return f"{what} simulated. These results say nothing about real {hardware}.{faults}"
