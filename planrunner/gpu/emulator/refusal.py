"""How a process says that it met something which the emulator cannot run.

The process cannot go on without giving a wrong answer, so `refuse` in native/report.c ends it.
"""

import re

_EXIT_STATUS = 77
_LINE = re.compile(r"planrunner: (the emulator cannot run .+)")


def refusal(exit_status: int | None, output: str) -> str | None:
    """The reason to skip the case, if the emulator ended the process that printed this."""
    found = _LINE.search(output) if exit_status == _EXIT_STATUS else None
    return found[1] if found else None
