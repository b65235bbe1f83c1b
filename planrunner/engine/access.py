"""Reads and writes any buffer, at most a chunk at a time, without waiting for the plan's streams.

Device memory is reached on the private stream: by a copy, or while a stream is held, by a kernel.
Only a synchronous copy that has returned early is waited for.
"""

import ctypes

from planrunner.core import memory
from planrunner.core.errors import CheckFailed
from planrunner.engine import launches
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer
from planrunner.gpu.kernels import COPY_BYTES
from planrunner.gpu.sweeps import CHUNK


def read(context: Context, buffer: Buffer, offset: int, size: int) -> memoryview:
    """Read part of a buffer. Host memory is returned as a view, and not copied."""
    if buffer.kind != "device":
        wait_for_late_copies(context, buffer)
        return memory.view(buffer.host_address + offset, size)
    data = memoryview(bytearray(size))
    read_into(context, buffer, offset, data)
    return data


def read_into(context: Context, buffer: Buffer, offset: int, data: memoryview) -> None:
    """Copy part of a device buffer into `data`."""
    wait_for_late_copies(context, buffer)
    # Clear it first, so that a copy that does nothing cannot pass with stale bytes.
    ctypes.memset(_address_of(data), 0, len(data))
    context.aside(lambda: _transfer(context, buffer, offset, data, to_device=False))


def write(context: Context, buffer: Buffer, offset: int, data: bytes | memoryview) -> None:
    wait_for_late_copies(context, buffer)
    source = data if isinstance(data, memoryview) else memoryview(bytearray(data))
    if buffer.kind == "device":
        context.aside(lambda: _transfer(context, buffer, offset, source, to_device=True))
    else:
        context.host.note_write(buffer.host_address + offset, len(data))
        ctypes.memmove(buffer.host_address + offset, _address_of(source), len(data))


def wait_for_late_copies(context: Context, buffer: Buffer) -> None:
    if buffer.kind not in ("pinned", "pageable"):
        context.aside(lambda: context.case.late_copies.wait(context.gpu, context.devices.holds))


def _address_of(data: memoryview) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(data))


def _transfer(
    context: Context, buffer: Buffer, offset: int, data: memoryview, to_device: bool
) -> None:
    host, remote = _address_of(data), buffer.address + offset
    size, devices = len(data), context.devices
    with context.on_device(buffer.device) as device, devices.holds.copy_engine() as is_safe:
        stream = devices.private_stream(device)
        if is_safe:
            dst, src = (remote, host) if to_device else (host, remote)
            context.gpu.call("hipMemcpyAsync", dst=dst, src=src, size=size, stream=stream)
            context.gpu.call("hipStreamSynchronize", stream=stream)
            return
        staging = devices.staging(device)
        with staging.lock:
            if to_device:
                ctypes.memmove(staging.host_address, host, size)
                _copy_by_kernel(context, device, remote, staging.device_address, size)
            else:
                _copy_by_kernel(context, device, staging.device_address, remote, size)
                ctypes.memmove(host, staging.host_address, size)


def _copy_by_kernel(context: Context, device: int, dst: int, src: int, size: int) -> None:
    """Copy with a kernel, and check that kernels run by copying a marker too.

    Otherwise a read that never ran would return what the last write left in the staging buffer.
    """
    stream, staging = context.devices.private_stream(device), context.devices.staging(device)
    marks, mark = memory.view(staging.host_address + CHUNK, 2), staging.device_address + CHUNK
    marks[:] = b"\1\0"
    launches.start(context, COPY_BYTES, device, size, launches.words(src, dst, size), stream)
    launches.start(context, COPY_BYTES, device, 1, launches.words(mark, mark + 1, 1), stream)
    context.gpu.call("hipStreamSynchronize", stream=stream)
    if not marks[1]:
        raise CheckFailed(
            f"GPU {device} did not run the kernel that copies for this step, "
            "though the runtime reported success"
        )


def device_pointer(context: Context, buffer: Buffer) -> int:
    """The address by which a kernel reaches a buffer."""
    if buffer.kind in ("pinned", "pageable") and buffer.live:
        base = buffer.registration or buffer.allocation
        if base.kind != "pageable":
            start: int = context.gpu.call("hipHostGetDevicePointer", buffer=base.value)
            return start + buffer.host_address - base.value
    return buffer.address
