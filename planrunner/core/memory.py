"""Direct access to this process's memory by address. The caller must check the bounds."""

import ctypes


def view(address: int, size: int) -> memoryview:
    """The bytes at an address, writable and not copied."""
    return _memory_view(address, size, _WRITABLE)  # type: ignore[no-any-return]


# A ctypes array would do, but each new length would make and cache a new type.
_memory_view = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
_WRITABLE = 0x200
