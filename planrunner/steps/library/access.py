"""Reads and writes any buffer, without waiting for the plan's streams."""

import ctypes

from planrunner.core import memory
from planrunner.steps.context import Context
from planrunner.steps.handles import Buffer


def read(context: Context, buffer: Buffer, offset: int, size: int) -> memoryview:
    if buffer.kind != "device":
        return memory.view(buffer.host_address + offset, size)
    staging = bytearray(size)
    _copy(context, buffer, _address_of(staging), buffer.address + offset, size)
    return memoryview(staging)


def write(context: Context, buffer: Buffer, offset: int, data: bytes) -> None:
    if buffer.kind == "device":
        staging = bytearray(data)
        _copy(context, buffer, buffer.address + offset, _address_of(staging), len(data))
    else:
        context.host.note_write(buffer.host_address + offset, len(data))
        ctypes.memmove(buffer.host_address + offset, data, len(data))


def _address_of(staging: bytearray) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(staging))


def _copy(context: Context, buffer: Buffer, dst: int, src: int, size: int) -> None:
    with context.on_device(buffer.device) as device:
        stream = context.devices.private_stream(device)
        context.gpu.memcpy_async(dst, src, size, stream)
        context.gpu.stream_synchronize(stream)


def device_pointer(context: Context, buffer: Buffer) -> int:
    """The address by which a kernel reaches a buffer."""
    if buffer.kind in ("pinned", "pageable") and buffer.live:
        base = buffer.registration or buffer.allocation
        if base.kind != "pageable":
            return (
                context.gpu.host_get_device_pointer(base.value) + buffer.host_address - base.value
            )
    return buffer.address
