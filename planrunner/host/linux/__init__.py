"""The real host on Linux, through raw system calls."""

from planrunner.host.linux.host import LinuxHost

__all__ = ["LinuxHost"]
