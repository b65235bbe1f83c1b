"""The flags that the runner and the simulator test and set themselves."""

from enum import IntFlag


class HostMallocFlag(IntFlag):
    PORTABLE = 0x1
    MAPPED = 0x2
    WRITE_COMBINED = 0x4
    NUMA_USER = 0x2000_0000
    COHERENT = 0x4000_0000
    NON_COHERENT = 0x8000_0000


class HostRegisterFlag(IntFlag):
    PORTABLE = 0x1
    MAPPED = 0x2
    IO_MEMORY = 0x4
    COARSE_GRAINED = 0x8


class StreamFlag(IntFlag):
    NON_BLOCKING = 0x1


class EventFlag(IntFlag):
    BLOCKING_SYNC = 0x1
    DISABLE_TIMING = 0x2
    INTERPROCESS = 0x4
    DISABLE_SYSTEM_FENCE = 0x2000_0000
    RELEASE_TO_DEVICE = 0x4000_0000
    RELEASE_TO_SYSTEM = 0x8000_0000


def declare(bits: type[IntFlag], **in_cuda: int | None) -> dict[str, tuple[int, int | None]]:
    """The values of a `Flags` kind. `in_cuda` gives those that differ there."""
    values = {name.lower(): int(bit) for name, bit in bits.__members__.items()}
    return {name: (bit, in_cuda.get(name, bit)) for name, bit in values.items()}
