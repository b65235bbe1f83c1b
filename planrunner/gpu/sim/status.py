"""How the simulator's parts say no. The call that they serve adds its own name."""

from enum import IntFlag

INVALID_VALUE = "hipErrorInvalidValue"
INVALID_DEVICE = "hipErrorInvalidDevice"
INVALID_HANDLE = "hipErrorInvalidHandle"
ILLEGAL_ADDRESS = "hipErrorIllegalAddress"
NOT_FOUND = "hipErrorNotFound"
NOT_READY = "hipErrorNotReady"
OUT_OF_MEMORY = "hipErrorOutOfMemory"


class Refusal(Exception):
    def __init__(self, status: str, detail: str = "") -> None:
        super().__init__(status, detail)
        self.status = status
        self.detail = detail


def check_flags(flags: int, known: type[IntFlag], never_together: int = 0) -> None:
    if unknown := flags & ~sum(known):
        raise Refusal(INVALID_VALUE, f"the flags {unknown:#x} mean nothing here")
    if never_together and flags & never_together == never_together:
        raise Refusal(INVALID_VALUE, f"the flags {never_together:#x} contradict each other")
