"""The description of a machine. Its JSON form is in every journal, and `--topology` reads it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar

from planrunner.core.idlist import format_id_list, parse_id_list

NODE_KINDS = ("dram", "gpu", "other", "empty")

_LEFT_OUT_IF_EMPTY = {"serial", "uuid", "firmware", "health", "files", "kernel_log"}


@dataclass(frozen=True, slots=True)
class Node:
    id: int
    cpus: tuple[int, ...]
    """All of the node's CPUs, usable or not."""
    total_bytes: int | None
    free_bytes: int | None
    distances: tuple[int, ...] = ()
    """The distance to each of the machine's nodes, in order. Empty if the system does not say."""
    kind: str = ""
    """The kind of memory. It defaults to `dram` with CPUs, and to `other` (CXL, HBM) without."""

    def __post_init__(self) -> None:
        kind = "empty" if self.total_bytes == 0 else self.kind or ("dram" if self.cpus else "other")
        object.__setattr__(self, "kind", kind)


@dataclass(frozen=True, slots=True)
class Device:
    """A GPU. Its number is its place in `Machine.gpus`."""

    name: str
    arch: str
    pci: str | None
    node: int | None
    total_bytes: int
    supports_pools: bool
    serial: str | None = None
    uuid: str | None = None
    firmware: str | None = None
    """The version of its VBIOS."""
    health: dict[str, Any] = field(default_factory=dict, hash=False, repr=False)
    """Only in a topology file: how the simulated GPU differs from a healthy one."""

    exposed: ClassVar = (
        *("name", "arch", "pci", "node", "total_bytes", "supports_pools"),
        *("serial", "uuid", "firmware"),
    )

    @property
    def where(self) -> str:
        """The PCI address and the serial number or UUID, to find the card by. Empty if unknown."""
        identity = f"serial {self.serial}" if self.serial else self.uuid
        return ", ".join(filter(None, (self.pci, identity)))

    def named(self, number: int) -> str:
        return f"GPU {number} ({self.where})" if self.where else f"GPU {number}"


@dataclass(frozen=True, slots=True)
class Library:
    """A file of the GPU runtime, as it was when the runtime loaded it."""

    path: str
    sha256: str


@dataclass(frozen=True, slots=True)
class Machine:
    hostname: str
    os: str
    """`linux`, `windows` or `darwin`."""
    arch: str
    kernel: str
    page_size: int
    nodes: tuple[Node, ...]
    cpus: tuple[int, ...]
    """The CPUs that this process may use."""
    memory_nodes: tuple[int, ...]
    """The nodes with memory that this process may use."""
    cpu_group_size: int | None = None
    """Set where a thread is confined to one processor group. CPU n is in group n // size."""
    numa_balancing: bool | None = None
    memlock_bytes: int | None = None
    """None is unlimited."""
    blocked: dict[str, str] = field(default_factory=dict)
    """Each host feature that does not work here, with the reason and the remedy."""
    backend: str = "none"
    vendor: str | None = None
    runtime_version: tuple[int, ...] = ()
    """HIP's or CUDA's version. HIP's third number counts builds: ROCm 6.3.3 says 6.3.42134."""
    driver_version: tuple[int, ...] = ()
    """The kernel driver's version. Empty where the system does not say."""
    rocm_version: tuple[int, ...] | None = None
    """ROCm's release. None where the installation does not say."""
    libraries: tuple[Library, ...] = ()
    gpus: tuple[Device, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    """Only the variables that steer a GPU runtime. Others may hold secrets."""
    files: dict[str, str] = field(default_factory=dict)
    kernel_log: tuple[str, ...] = ()
    """Only in a topology file, like `files`: the simulated host's kernel log."""

    @property
    def cpu_nodes(self) -> tuple[int, ...]:
        """The nodes with CPUs that this process may use."""
        usable = set(self.cpus)
        return tuple(node.id for node in self.nodes if not usable.isdisjoint(node.cpus))

    @property
    def host_memory_nodes(self) -> tuple[int, ...]:
        """The usable nodes whose memory is not a GPU's."""
        of_gpus = {node.id for node in self.nodes if node.kind == "gpu"}
        return tuple(node for node in self.memory_nodes if node not in of_gpus)

    def node(self, node_id: int) -> Node | None:
        return next((node for node in self.nodes if node.id == node_id), None)

    def usable_cpus(self, node_id: int) -> tuple[int, ...]:
        node = self.node(node_id)
        return tuple(sorted(set(self.cpus).intersection(node.cpus))) if node else ()

    def distance(self, a: int, b: int) -> int | None:
        origin = self.node(a)
        ids = [node.id for node in self.nodes]
        return dict(zip(ids, origin.distances, strict=False)).get(b) if origin else None

    def nearest_memory(self, node_id: int) -> tuple[int, ...]:
        """The usable memory nodes closest to a node: itself if it is one, else all that tie."""
        if node_id in self.memory_nodes:
            return (node_id,)
        distances = {other: self.distance(node_id, other) or 0 for other in self.memory_nodes}
        least = min(distances.values(), default=0)
        return tuple(other for other, distance in distances.items() if distance == least)

    def to_json(self) -> dict[str, Any]:
        data = asdict(self)
        for holder in (data, *data["nodes"]):
            holder["cpus"] = format_id_list(holder["cpus"])
        for holder in (data, *data["gpus"]):
            for name in holder.keys() & _LEFT_OUT_IF_EMPTY:
                if not holder[name]:
                    del holder[name]
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Machine:
        known = _known_fields(cls, data)
        known["nodes"] = tuple(Node(**_known_fields(Node, node)) for node in data["nodes"])
        known["gpus"] = tuple(Device(**_known_fields(Device, gpu)) for gpu in data["gpus"])
        known["libraries"] = tuple(
            Library(**_known_fields(Library, library)) for library in data.get("libraries", ())
        )
        return cls(**known)


def _known_fields(cls: type, data: dict[str, Any]) -> dict[str, Any]:
    known = {f.name: data[f.name] for f in fields(cls) if f.name in data}
    if "cpus" in known:
        known["cpus"] = parse_id_list(known["cpus"])
    return {name: tuple(v) if isinstance(v, list) else v for name, v in known.items()}
