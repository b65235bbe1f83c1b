"""Site: checks of our own."""

from pathlib import Path

from planrunner import (
    Buffer,
    CheckFailed,
    Context,
    HostBuffer,
    Size,
    Stream,
    Unsupported,
    call,
    step,
)


@step("site.expect_aligned", check=True)
def expect_aligned(context: Context, buffer: HostBuffer, to: Size = 4096) -> None:
    """Check that a buffer starts on a boundary.

    to: The alignment.
    """
    if excess := buffer.address % to:
        raise CheckFailed(
            f"the buffer starts {excess:,} bytes past a multiple of {to:,}",
            expected="0",
            actual=str(excess),
        )


@step("site.link_width", gpu=True)
def link_width(context: Context, gpu: int) -> int:
    """How many PCIe lanes a GPU has negotiated."""
    file = Path(f"/sys/bus/pci/devices/{context.machine.gpus[gpu].pci}/current_link_width")
    if context.machine.backend == "sim" or not file.exists():
        raise Unsupported("sysfs does not show this GPU's link")
    return int(file.read_text())


@step("site.clone", gpu=True)
def clone(context: Context, buffer: Buffer, stream: Stream | None = None) -> Buffer:
    """Queue a copy of a buffer into new device memory."""
    copy: Buffer = call(context, "hipMalloc", size=buffer.size)
    call(context, "hipMemcpyAsync", dst=copy, src=buffer, stream=stream)
    return copy
