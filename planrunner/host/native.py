"""The host that this process really runs on."""

import sys

from planrunner.host.protocol import Host


def open_host() -> Host:
    """Open the host. Call it on the main thread before others start: it clears the policy."""
    if sys.platform == "linux":
        from planrunner.host.linux import LinuxHost, syscalls

        if syscalls.NUMBERS:
            return LinuxHost()

    if sys.platform == "win32" and sys.maxsize > 1 << 32:  # 32 bits cannot hold a group's CPUs.
        from planrunner.host.windows import WindowsHost, dlls

        return WindowsHost(dlls.SystemDlls())

    from planrunner.host.portable import PortableHost

    return PortableHost()
