"""Which release of ROCm the simulator imitates."""

from __future__ import annotations

from dataclasses import dataclass

from planrunner.core.machine import Machine


@dataclass(frozen=True, slots=True)
class Release:
    hip: tuple[int, ...]
    rocm: tuple[int, ...] | None

    @classmethod
    def of(cls, machine: Machine) -> Release:
        """The release that a simulated machine states, or else the default."""
        if machine.runtime_version:
            return cls(machine.runtime_version, machine.rocm_version)
        if machine.rocm_version:
            return cls(machine.rocm_version[:2], machine.rocm_version)
        return DEFAULT

    @property
    def is_7_or_later(self) -> bool:
        return self.hip >= (7,)


DEFAULT = Release(hip=(6, 3, 42134), rocm=(6, 3, 3))
"""The release that the tests compare the simulator with."""
