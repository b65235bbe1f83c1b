"""How a process says that it met something which the emulator cannot run.

The process cannot go on without giving a wrong answer, so `refuse` in native/report.c ends it.
"""

import ctypes
import re
import sys

_EXIT_STATUS = 77
_LINE = re.compile(r"planrunner: (the emulator cannot run .+)")


def is_emulated() -> bool:
    """Whether the emulator's library is loaded in this process."""
    return sys.platform == "linux" and hasattr(ctypes.CDLL(None), "planrunner_emulator")


def refusal(exit_status: int | None, output: str) -> str | None:
    """The reason to skip the case, if the emulator ended the process that printed this."""
    found = _LINE.search(output) if exit_status == _EXIT_STATUS else None
    return found[1] if found else None
