"""The real host on 64-bit Windows, through ctypes."""

from planrunner.host.windows.host import WindowsHost

__all__ = ["WindowsHost"]
