"""Reserved addresses, and what is mapped at them. A GPU that touches any other part faults."""

from __future__ import annotations

from planrunner.core.errors import PlanMistake
from planrunner.engine.handles import Allocation, Buffer, Handle


class Mapping(Handle):
    def __init__(self, allocation: Allocation, address: int, size: int) -> None:
        super().__init__("mapping", address, parent=allocation)
        self.size = size
        self.gpus: set[int] = set()
        """The GPUs that have access."""


class Reservation:
    def __init__(self) -> None:
        self.mappings: list[Mapping] = []

    def overlapping(self, address: int, size: int) -> list[Mapping]:
        live = (each for each in list(self.mappings) if each.live)
        return [m for m in live if m.value < address + size and address < m.value + m.size]

    def covering(self, address: int, size: int) -> list[Mapping]:
        """The mappings that cover a range, or an empty list if any of it is unmapped."""
        found = self.overlapping(address, size)
        parts = (min(m.value + m.size, address + size) - max(m.value, address) for m in found)
        return found if sum(parts) == size else []

    def admit(self, name: str, buffer: Buffer) -> None:
        """Check that a buffer is mapped and accessible, and assign it a GPU that can reach it."""
        mappings = self.covering(buffer.address, buffer.size)
        if not mappings:
            raise PlanMistake(
                f"{name} has addresses with no memory; use hip.mem_map first, or a slice of it"
            )
        if not (gpus := set.intersection(*(mapping.gpus for mapping in mappings))):
            raise PlanMistake(f"no GPU has access to all of {name}; use hip.mem_set_access first")
        if buffer.device not in gpus:
            buffer.device = min(gpus)
