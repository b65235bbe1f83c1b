"""The error that the simulator's parts raise. The HIP call that they serve adds its name."""

from enum import IntFlag

INVALID_VALUE = "hipErrorInvalidValue"
INVALID_DEVICE = "hipErrorInvalidDevice"
INVALID_HANDLE = "hipErrorInvalidHandle"
INVALID_CONFIGURATION = "hipErrorInvalidConfiguration"
DESTROYED = "hipErrorContextIsDestroyed"
ILLEGAL_ADDRESS = "hipErrorIllegalAddress"
NOT_FOUND = "hipErrorNotFound"
NOT_READY = "hipErrorNotReady"
OUT_OF_MEMORY = "hipErrorOutOfMemory"

REMEDY = "--backend emulated runs AMD's real runtime"
"""The advice for a feature that the simulator does not have."""


class HipError(Exception):
    def __init__(self, status: str, detail: str = "") -> None:
        super().__init__(status, detail)
        self.status = status
        self.detail = detail


def check_known(flags: int, known: type[IntFlag]) -> None:
    if unknown := flags & ~sum(known):
        raise HipError(INVALID_VALUE, f"the flags {unknown:#x} mean nothing here")


def check_at_most_one(flags: int, rivals: int) -> None:
    if (given := int(flags & rivals)).bit_count() > 1:
        raise HipError(INVALID_VALUE, f"the flags {given:#x} contradict each other")
