"""What a run is asked to do, beyond which cases it has."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from planrunner.executor.discovery import MachineRequest
from planrunner.executor.resume import ResumeRequest
from planrunner.executor.supervisor import Policy
from planrunner.plan.expectations import Entry

if TYPE_CHECKING:
    from planrunner.reports.baseline import Baseline


@dataclass(frozen=True, slots=True)
class RunOptions:
    machine: MachineRequest
    policy: Policy
    resumption: ResumeRequest
    rerun_command: list[str]
    export_command: list[str] = field(default_factory=list)
    plugins: list[Path] = field(default_factory=list)
    repeat: int = 1
    shuffle: int | None = None
    expectations: list[Entry] = field(default_factory=list)
    baseline: Baseline | None = None
