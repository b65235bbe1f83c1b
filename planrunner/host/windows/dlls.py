"""Calls into Windows' libraries. Everything above this deals in bytes, and so runs anywhere."""

import ctypes
import sys
from functools import cache
from typing import Any, Protocol

from planrunner.core.errors import CallFailed, Unsupported

_ERROR_CALL_NOT_IMPLEMENTED = 120
_ERRNO_NAMES = {
    5: "EACCES",  # ERROR_ACCESS_DENIED
    8: "ENOMEM",  # ERROR_NOT_ENOUGH_MEMORY
    14: "ENOMEM",  # ERROR_OUTOFMEMORY
    87: "EINVAL",  # ERROR_INVALID_PARAMETER
    487: "EFAULT",  # ERROR_INVALID_ADDRESS
    998: "EFAULT",  # ERROR_NOACCESS
    1450: "ENOMEM",  # ERROR_NO_SYSTEM_RESOURCES
    1455: "ENOMEM",  # ERROR_COMMITMENT_LIMIT
}


class Dlls(Protocol):
    def call(self, function: str, *arguments: object) -> int:
        """Call a function with integers, text or ctypes buffers. Raises `Unsupported` if absent."""

    def last_error(self) -> int:
        """The error code of the calling thread's last call."""


def checked(dlls: Dlls, function: str, *arguments: object) -> int:
    """Call a function that returns zero on failure, and raise if it does."""
    if result := dlls.call(function, *arguments):
        return result
    raise last_failure(dlls, function)


def last_failure(dlls: Dlls, function: str) -> CallFailed | Unsupported:
    code = dlls.last_error()
    if code == _ERROR_CALL_NOT_IMPLEMENTED:
        return not_implemented(function)
    return CallFailed(function, _ERRNO_NAMES.get(code, "EIO"), f"Windows error {code}")


def not_implemented(function: str) -> Unsupported:
    return Unsupported(f"this system does not implement {function}")


if sys.platform == "win32":
    _RETURN_A_POINTER = ("VirtualAlloc", "VirtualAllocExNuma", "CreateJobObjectW", "OpenProcess")

    class SystemDlls:
        def call(self, function: str, *arguments: object) -> int:
            result: int = _find(function, len(arguments))(*arguments)
            return result

        def last_error(self) -> int:
            return ctypes.get_last_error()

    @cache
    def _find(function: str, argument_count: int) -> Any:
        """Look up a function. Each argument takes a whole register or slot, whatever its type."""
        result = ctypes.c_size_t if function in _RETURN_A_POINTER else ctypes.c_uint32
        arguments = [ctypes.c_void_p] * argument_count
        prototype = ctypes.WINFUNCTYPE(result, *arguments, use_last_error=True)
        library = "cfgmgr32" if function.startswith("CM_") else "kernel32"
        try:
            return prototype((function, ctypes.WinDLL(library)))
        except (AttributeError, FileNotFoundError):
            raise not_implemented(function) from None
