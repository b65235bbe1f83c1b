"""What this system calls itself, in the terms of `Machine`.

Not from `platform`, which on Windows queries WMI: that is slow, and aborts the process under Wine.
"""

import os
import sys
from typing import NamedTuple


class Identity(NamedTuple):
    hostname: str
    os: str
    arch: str
    kernel: str


if sys.platform == "win32":

    def identify() -> Identity:
        import socket

        arch = os.environ.get("PROCESSOR_ARCHITECTURE", "")
        arch = {"AMD64": "x86_64", "ARM64": "aarch64"}.get(arch, arch)
        version = ".".join(map(str, sys.getwindowsversion()[:3]))
        return Identity(socket.gethostname(), "windows", arch, version)

else:

    def identify() -> Identity:
        system = os.uname()
        return Identity(system.nodename, system.sysname.lower(), system.machine, system.release)
