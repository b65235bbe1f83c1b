"""Peers: one GPU reaching another's memory."""

from planrunner.hip.kinds import Boolean, Device, Enum, Int, Out, Unsigned
from planrunner.hip.table import Call

PeerAttribute = Enum(
    "peer attribute",
    "hipDevP2PAttr",
    {
        "performance_rank": (0, 1),
        "access_supported": (1, 2),
        "native_atomic_supported": (2, 3),
        "hip_array_access_supported": (3, 4),
    },
    cuda_spelt={"hip_array_access_supported": "cudaDevP2PAttrCudaArrayAccessSupported"},
)

Call(
    "hipDeviceCanAccessPeer",
    "Whether one GPU can reach another's memory.",
    can_access=Out(Boolean),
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
Call(
    "hipDeviceGetP2PAttribute",
    "One number about the link from a GPU to a peer.",
    value=Out(Int),
    attribute=PeerAttribute,
    device=Device,
    peer=Device,
)
Call(
    "hipExtGetLinkTypeAndHopCount",
    "How two GPUs are joined. The link's type is 2 for PCIe and 4 for xGMI.",
    device=Device,
    peer=Device,
    link_type=Out(Unsigned),
    hops=Out(Unsigned),
    cuda=None,
)
