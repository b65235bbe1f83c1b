"""HIP: host memory, device memory and copies."""

from planrunner.core.errors import PlanMistake
from planrunner.gpu.protocol import PointerAttributes
from planrunner.steps.arguments import Byte, HostMallocFlags, HostRegisterFlags, Size
from planrunner.steps.context import Context
from planrunner.steps.handles import NULL, Allocation, AnyBuffer, Buffer, Stream
from planrunner.steps.registry import step


@step("hip.host_malloc", gpu=True)
def host_malloc(context: Context, size: Size, flags: HostMallocFlags = 0) -> Buffer:
    """Allocate pinned host memory."""
    allocation = Allocation("pinned", context.gpu.host_malloc(size, flags), size)
    return Buffer(context.resources.own(allocation, context.gpu.host_free))


@step("hip.host_free", gpu=True)
def host_free(context: Context, buffer: AnyBuffer) -> None:
    """Free pinned host memory."""
    with context.freeing(buffer):
        context.gpu.host_free(buffer.address)
    context.resources.disown(buffer.allocation)


@step("hip.host_register", gpu=True)
def host_register(context: Context, buffer: AnyBuffer, flags: HostRegisterFlags = 0) -> None:
    """Pin ordinary memory where it is."""
    context.gpu.host_register(buffer.address, buffer.size, flags)
    registration = Allocation("registration", buffer.address, buffer.size)
    buffer.allocation.registrations.append(registration)
    context.resources.own(registration, context.gpu.host_unregister)


@step("hip.host_unregister", gpu=True)
def host_unregister(context: Context, buffer: AnyBuffer) -> None:
    """Undo `hip.host_register`."""
    context.gpu.host_unregister(buffer.address)
    if registration := buffer.registration:
        context.resources.disown(registration)
        buffer.allocation.registrations.remove(registration)


@step("hip.host_get_device_pointer", gpu=True)
def host_get_device_pointer(context: Context, buffer: AnyBuffer) -> Buffer:
    """The same buffer, at the address that the GPU knows it by."""
    alias = buffer.seen_at(context.gpu.host_get_device_pointer(buffer.address), 0, buffer.size)
    alias.parent = buffer.registration or buffer.allocation
    return alias


@step("hip.host_get_flags", gpu=True)
def host_get_flags(context: Context, buffer: AnyBuffer) -> int:
    """The flags of pinned memory, as a number for `has_flag`."""
    return context.gpu.host_get_flags(buffer.address)


@step("hip.malloc", gpu=True)
def malloc(context: Context, size: Size) -> Buffer:
    """Allocate memory on the current GPU."""
    allocation = Allocation("device", context.gpu.malloc(size), size, context.device)
    return Buffer(context.resources.own(allocation, context.gpu.free))


@step("hip.free", gpu=True)
def free(context: Context, buffer: AnyBuffer) -> None:
    """Free device memory."""
    with context.freeing(buffer):
        context.gpu.free(buffer.address)
    context.resources.disown(buffer.allocation)


def _size_to_copy(context: Context, dst: Buffer, src: Buffer, size: int | None) -> int:
    """An overrun is for a negative test, and only where the runtime knows the bounds."""
    size = (src.size or dst.size) if size is None else size
    for name, buffer in (("dst", dst), ("src", src)):
        if buffer.kind not in ("null", "raw") and size > buffer.size:
            if not context.expects_status or buffer.kind == "pageable":
                raise PlanMistake(
                    f"a copy of {size:,} bytes overruns the {buffer.size:,} of {name}"
                )
            context.case.tainted = True
    return size


@step("hip.memcpy", gpu=True)
def memcpy(context: Context, dst: AnyBuffer, src: AnyBuffer, size: Size | None = None) -> None:
    """Copy, in whichever direction the buffers imply.

    size: By default, all of `src`.
    """
    context.gpu.memcpy(dst.address, src.address, _size_to_copy(context, dst, src, size))


@step("hip.memcpy_async", gpu=True)
def memcpy_async(
    context: Context, dst: AnyBuffer, src: AnyBuffer, stream: Stream, size: Size | None = None
) -> None:
    """Queue a copy on a stream.

    size: By default, all of `src`.
    """
    size = _size_to_copy(context, dst, src, size)
    context.gpu.memcpy_async(dst.address, src.address, size, stream.value)
    context.lend([dst, src], stream)


@step("hip.memcpy_peer", gpu=True)
def memcpy_peer(context: Context, dst: AnyBuffer, src: AnyBuffer, size: Size | None = None) -> None:
    """Copy between the GPUs that two buffers are on.

    size: By default, all of `src`.
    """
    size = _size_to_copy(context, dst, src, size)
    dst_device, src_device = context.device_of(dst), context.device_of(src)
    context.gpu.memcpy_peer(dst.address, dst_device, src.address, src_device, size)


@step("hip.memset", gpu=True)
def memset(context: Context, buffer: AnyBuffer, byte: Byte) -> None:
    """Set every byte. The call may return before device memory is set."""
    # With no bytes to set, a runtime would not look at a null or raw pointer at all.
    size = 1 if buffer.kind in ("null", "raw") else buffer.size
    context.gpu.memset(buffer.address, byte, size)
    context.lend([buffer], NULL)


@step("hip.pointer_get_attributes", gpu=True)
def pointer_get_attributes(context: Context, buffer: AnyBuffer) -> PointerAttributes:
    """What the runtime knows of a buffer. `.type` is host, device, managed or unregistered."""
    return context.gpu.pointer_get_attributes(buffer.address)
