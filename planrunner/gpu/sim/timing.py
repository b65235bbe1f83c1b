"""What work costs on the simulated clock. A rate in GB/s is also bytes per nanosecond."""

from collections import Counter

from planrunner.core.errors import Unsupported
from planrunner.gpu.sim.regions import Span
from planrunner.gpu.sim.sim_device import SimDevice
from planrunner.host.protocol import Host

HOST_LINK_RATE = 25.0
PEER_LINK_RATE = 50.0
DEVICE_RATE = 800.0
HOST_RATE = 10.0

_LATENCY_NS = 8_000
_LOCAL_LOAD_NS = 300
_PEER_LOAD_NS = 800
_HOST_LOAD_NS = 1_200
_PAGEABLE_SHARE = 0.45
_LOCAL_DISTANCE = 10
_DISTANCE_THAT_HALVES = 40
_PAGES_SAMPLED = 64


def nanoseconds(size: int, rate: float) -> int:
    return _LATENCY_NS + round(size / rate)


def load_nanoseconds(host: Host, memory: Span, sim_device: SimDevice) -> float:
    """How long a kernel waits for one load."""
    if not memory.region.on_device:
        return _HOST_LOAD_NS / share_of_link(host, memory, sim_device)
    return _LOCAL_LOAD_NS if memory.region.sim_device is sim_device else _PEER_LOAD_NS


def share_of_link(host: Host, memory: Span, sim_device: SimDevice) -> float:
    """How much of a GPU's host link a copy gets, given where its host memory is."""
    extra_distance = max(0.0, _mean_distance(host, memory, sim_device) - _LOCAL_DISTANCE)
    share = 1 / (1 + extra_distance / _DISTANCE_THAT_HALVES)
    return share * _PAGEABLE_SHARE if memory.region.kind == "pageable" else share


def _mean_distance(host: Host, memory: Span, sim_device: SimDevice) -> float:
    """The mean NUMA distance from the GPU to the pages. Unknown distances count as local."""
    machine, home = host.machine, sim_device.device.node
    if home is None or len(machine.nodes) == 1:
        return _LOCAL_DISTANCE
    sample_size = min(memory.size, _PAGES_SAMPLED * machine.page_size)
    try:
        pages = Counter(host.page_nodes(memory.address, sample_size))
    except Unsupported:
        return _LOCAL_DISTANCE
    distances = (n * (machine.distance(home, node) or _LOCAL_DISTANCE) for node, n in pages.items())
    return sum(distances) / pages.total()
