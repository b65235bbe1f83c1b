"""Devices and peers."""

from planrunner.hip.attributes import DeviceAttribute
from planrunner.hip.kinds import (
    Boolean,
    Chars,
    Cuda,
    CurrentDevice,
    Device,
    Int,
    Out,
    Size,
    Unsigned,
)
from planrunner.hip.properties import DeviceProperties
from planrunner.hip.table import Call

_LONGEST_TEXT = 256

Call("hipSetDevice", "Choose this thread's GPU.", device=Device)
Call("hipGetDevice", "This thread's GPU, as the runtime has it.", device=Out(Int))
Call("hipGetDeviceCount", "How many GPUs this process sees.", count=Out(Int))
Call(
    "hipDeviceGetAttribute",
    "One number about a GPU.",
    value=Out(Int),
    attribute=DeviceAttribute,
    device=CurrentDevice,
)
Call(
    "hipGetDeviceProperties",
    "Everything that the runtime says of a GPU.",
    properties=Out(DeviceProperties),
    device=CurrentDevice,
    symbol="hipGetDevicePropertiesR0600",
    cuda=None,
)
Call(
    "hipDeviceGetName",
    "A GPU's model.",
    name=Out(Chars(_LONGEST_TEXT)),
    length=Int.fixed(_LONGEST_TEXT),
    device=CurrentDevice,
    cuda=Cuda("cuDeviceGetName"),
)
Call(
    "hipDeviceGetPCIBusId",
    "A GPU's PCI address.",
    address=Out(Chars(_LONGEST_TEXT)),
    length=Int.fixed(_LONGEST_TEXT),
    device=CurrentDevice,
)
Call(
    "hipDeviceTotalMem",
    "A GPU's memory, in bytes.",
    size=Out(Size),
    device=CurrentDevice,
    cuda=Cuda("cuDeviceTotalMem"),
)
Call("hipRuntimeGetVersion", "The runtime's version, as one number.", version=Out(Int))
Call(
    "hipDriverGetVersion", "The version that the driver supports, as one number.", version=Out(Int)
)
Call("hipDeviceSynchronize", "Wait for all work on the current GPU.")
Call("hipMemGetInfo", "The current GPU's memory, in bytes.", free=Out(Size), total=Out(Size))
Call(
    "hipDeviceCanAccessPeer",
    "Whether one GPU can reach another's memory.",
    can=Out(Boolean),
    device=Device,
    peer=Device,
)
Call(
    "hipDeviceEnablePeerAccess",
    "Let the current GPU reach a peer's memory.",
    peer=Device,
    flags=Unsigned.fixed(0),
    taints=True,
)
Call("hipDeviceDisablePeerAccess", "Undo `hip.device_enable_peer_access`.", peer=Device)
