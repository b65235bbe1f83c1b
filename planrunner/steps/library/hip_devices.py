"""HIP: devices and peers."""

from dataclasses import dataclass
from typing import Annotated

from planrunner.core.hip_terms import DEVICE_ATTRIBUTES
from planrunner.core.spelling import Vocabulary
from planrunner.steps.arguments import DeviceId, word_kind
from planrunner.steps.context import Context
from planrunner.steps.registry import step

_ATTRIBUTES = Vocabulary("device attribute", DEVICE_ATTRIBUTES, ["hipDeviceAttribute"])
DeviceAttribute = Annotated[str, word_kind("A short name, or HIP's.", _ATTRIBUTES)]


@dataclass(frozen=True, slots=True)
class MemoryInfo:
    free: int
    total: int


def or_current(context: Context, device: int | None) -> int:
    return context.device if device is None else device


@step("hip.set_device", gpu=True)
def set_device(context: Context, device: DeviceId) -> None:
    """Choose this thread's GPU."""
    context.use_device(device)


@step("hip.get_device", gpu=True)
def get_device(context: Context) -> int:
    """This thread's GPU, as the runtime has it."""
    return context.gpu.get_device()


@step("hip.get_device_count", gpu=True)
def get_device_count(context: Context) -> int:
    """How many GPUs this process sees."""
    return context.gpu.get_device_count()


@step("hip.device_get_attribute", gpu=True)
def device_get_attribute(
    context: Context, attribute: DeviceAttribute, device: DeviceId | None = None
) -> int:
    """One number about a GPU.

    device: By default, the current one.
    """
    return context.gpu.device_get_attribute(attribute, or_current(context, device))


@step("hip.device_synchronize", gpu=True)
def device_synchronize(context: Context) -> None:
    """Wait for all work on the current GPU."""
    with context.case.loans.synchronising(context.device):
        context.gpu.device_synchronize()


@step("hip.mem_get_info", gpu=True)
def mem_get_info(context: Context) -> MemoryInfo:
    """The current GPU's memory, in bytes."""
    return MemoryInfo(*context.gpu.mem_get_info())


@step("hip.device_can_access_peer", gpu=True)
def device_can_access_peer(context: Context, device: DeviceId, peer: DeviceId) -> bool:
    """Whether one GPU can reach another's memory."""
    return context.gpu.device_can_access_peer(device, peer)


@step("hip.device_enable_peer_access", gpu=True)
def device_enable_peer_access(context: Context, peer: DeviceId) -> None:
    """Let the current GPU reach a peer's memory."""
    context.case.tainted = True
    if 0 <= peer < len(context.machine.gpus):
        context.devices.prepare(peer)
    context.gpu.device_enable_peer_access(peer)


@step("hip.device_disable_peer_access", gpu=True)
def device_disable_peer_access(context: Context, peer: DeviceId) -> None:
    """Undo `hip.device_enable_peer_access`."""
    context.gpu.device_disable_peer_access(peer)
