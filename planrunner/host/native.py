"""The host that this process really runs on."""

import sys

from planrunner.host.protocol import Host


def open_host() -> Host:
    """Call this on the main thread, before starting others: it clears an inherited policy."""
    if sys.platform == "linux":
        from planrunner.host.linux import LinuxHost, syscalls

        if syscalls.NUMBERS:
            return LinuxHost()

    from planrunner.host.portable import PortableHost

    return PortableHost()
