"""Reads the file that `--topology` names: what `planrunner topology --json` prints, or less."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from planrunner.core.errors import InvalidInput, PlanMistake, Position
from planrunner.core.idlist import name_ids
from planrunner.core.machine import NODE_KINDS, Device, Machine
from planrunner.core.machine import Node as NumaNode
from planrunner.core.spelling import Vocabulary
from planrunner.core.units import GiB
from planrunner.engine.arguments import Boolean, Count, NodeId, Text, word_kind
from planrunner.engine.kinds import Kind
from planrunner.host.topologies import named_topology
from planrunner.plan import pasted
from planrunner.plan.checking.checker import Checker
from planrunner.plan.models import Keys, System
from planrunner.plan.param_types import parse_version
from planrunner.plan.topology_health import Files, HealthKeys, Lines, LinkKeys
from planrunner.plan.yaml import Node, read_file

Model = TypeVar("Model", bound=Keys)
_LOCAL, _REMOTE = 10, 20
_GRACE_GPU = re.compile(r"\bG[HB][23]00\b")
_SIZE_TOLERANCE = 0.1
"""Drivers and firmware keep some of a GPU's memory from Linux."""
_WHOLE_OUTPUT = re.compile(rb"^(available: [0-9]+ nodes|Architecture: )", re.MULTILINE)


def _page_size(value: object) -> int:
    size = pasted.size(value)
    if size.bit_count() != 1 or not 1 << 12 <= size <= 1 << 21:
        raise PlanMistake(f"expected a power of two from 4KiB to 2MiB, not {size:,}")
    return size


def _version(value: object) -> tuple[int, ...]:
    return () if value == [] else tuple(parse_version(value))


Version = Annotated[tuple[int, ...], Kind("", {}, _version)]
Ids = Annotated[tuple[int, ...], Kind("", {}, pasted.id_list)]
Size = Annotated[int, Kind("", {}, pasted.size)]
TotalSize = Annotated[int, Kind("", {}, pasted.total_size)]


class NodeKeys(Keys):
    id: NodeId
    cpus: Ids = ()
    total_bytes: TotalSize | None
    free_bytes: Size | None = None
    distances: Annotated[tuple[int, ...], Kind("", {}, pasted.distances)] = ()
    kind: Annotated[str, word_kind("", Vocabulary("kind", NODE_KINDS))] = ""


class GpuKeys(Keys):
    name: Text = "Simulated GPU"
    arch: Text = "gfx90a"
    pci: Annotated[str, Kind("", {}, pasted.pci_address)] | None = None
    node: Annotated[int | None, Kind("", {}, pasted.gpu_node)] | None
    total_bytes: TotalSize = 64 * GiB
    supports_pools: Boolean = True
    serial: Text | None = None
    uuid: Text | None = None
    firmware: Text | None = None
    health: Any = Field({})


class TopologyKeys(Keys):
    about: Any = None
    sources: Any = None
    hostname: Text = ""
    os: System = "linux"
    arch: Text = "x86_64"
    kernel: Text = ""
    page_size: Annotated[int, Kind("", {}, _page_size)] = 4096
    nodes: list[Any] = Field(min_length=1)
    cpus: Ids | None = None
    memory_nodes: Ids | None = None
    cpu_group_size: Count | None = None
    numa_balancing: Boolean | None = None
    memlock_bytes: Size | None = None
    blocked: dict[str, Text] = Field({})
    backend: Any = None
    vendor: Any = None
    runtime_version: Version = ()
    driver_version: Version = ()
    rocm_version: Version | None = None
    libraries: Any = None
    gpus: list[Any] = Field([])
    env: dict[str, Text] = Field({})
    files: Files = Field({})
    kernel_log: Lines = ()


_NOT_SIMULATED = {"about", "sources", "backend", "vendor", "libraries"}


def load_topology(file_or_name: str) -> Machine:
    path = Path(file_or_name)
    if not path.is_file() and not path.suffix and path.name == file_or_name:
        return named_topology(file_or_name)
    try:
        return _read(path)
    except InvalidInput:
        if not _is_a_tools_output(path):
            raise
    message = (
        "this is the whole output of numactl or lscpu; run `planrunner topology --json` on that "
        "machine, or copy the values, as in nodes: [{id: 0, cpus: 0 1 2, total_bytes: 64132 MB}]"
    )
    raise InvalidInput.at(Position(str(path)), message)


def _is_a_tools_output(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(_WHOLE_OUTPUT.search(file.read(1024)))
    return False


def _read(path: Path) -> Machine:
    root, slips = read_file(path)
    checker = Checker(slips)
    keys = _validate(checker, TopologyKeys, root, "a topology")
    written = {key: root.entries.get(key, Node(None, root.position)) for key in ("nodes", "gpus")}
    nodes = [_validate(checker, NodeKeys, node, "a node") for node in written["nodes"].items]
    gpus = [_gpu(checker, node) for node in written["gpus"].items]
    if keys and not checker.errors:
        machine = _machine(keys, [*filter(None, nodes)], [*filter(None, gpus)], path.stem)
        _check_consistency(checker, machine, root)
        _check_kinds(checker, machine, root)
        if not checker.errors:
            return machine
    raise InvalidInput(checker.errors)


def _validate(checker: Checker, model: type[Model], node: Node, owner: str) -> Model | None:
    node = checker.keys(model, node, owner)
    checker.values(model, node, node.data())
    return None if checker.errors else model.model_validate(node.data())


def _gpu(checker: Checker, node: Node) -> GpuKeys | None:
    gpu = _validate(checker, GpuKeys, node, "a GPU")
    if gpu is None or gpu.health == {}:
        return gpu
    written = node.entries["health"]
    health = _stated(checker, HealthKeys, written, "a GPU's health")
    if "pcie" in health:
        links = written.entries["pcie"].items
        health["pcie"] = [_stated(checker, LinkKeys, link, "a PCIe link") for link in links]
    return gpu.model_copy(update={"health": health})


def _stated(checker: Checker, model: type[Keys], node: Node, owner: str) -> dict[str, Any]:
    """Only the keys that are written: one that is left out is healthy, and null is unknown."""
    keys = _validate(checker, model, node, owner)
    return {name: getattr(keys, name) for name in node.entries} if keys else {}


def _machine(keys: TopologyKeys, nodes: list[NodeKeys], gpus: list[GpuKeys], stem: str) -> Machine:
    of_gpus = _gpu_memory_nodes(keys.arch, nodes, gpus)
    numa_nodes = tuple(
        NumaNode(
            node.id,
            node.cpus,
            node.total_bytes,
            node.total_bytes if node.free_bytes is None else node.free_bytes,
            tuple(node.distances or (_LOCAL if other is node else _REMOTE for other in nodes)),
            "gpu" if node.id in of_gpus else str(node.kind),
        )
        for node in nodes
    )
    with_memory = tuple(sorted(node.id for node in nodes if node.total_bytes != 0))
    every_cpu = tuple(sorted(cpu for node in nodes for cpu in node.cpus))
    as_given = TopologyKeys.model_fields.keys() - _NOT_SIMULATED
    facts = {name: getattr(keys, name) for name in as_given}
    facts.update(
        hostname=keys.hostname or stem,
        nodes=numa_nodes,
        cpus=every_cpu if keys.cpus is None else keys.cpus,
        memory_nodes=with_memory if keys.memory_nodes is None else keys.memory_nodes,
        gpus=tuple(Device(**dict(gpu)) for gpu in gpus),
    )
    return Machine(**facts)


def _gpu_memory_nodes(arch: str, nodes: list[NodeKeys], gpus: list[GpuKeys]) -> list[int]:
    """Guess which nodes with no stated kind are GPU memory.

    A wrong guess would leave host memory untested, so the GPUs must be of a model whose memory
    Linux lists, with one node of their size for each.
    """
    sizes = [
        gpu.total_bytes
        for gpu in gpus
        if _GRACE_GPU.search(gpu.name) or (arch == "ppc64le" and gpu.arch == "sm_70")
    ]
    alike = [
        node.id
        for node in nodes
        if not (node.kind or node.cpus)
        and any(abs((node.total_bytes or 0) - size) <= _SIZE_TOLERANCE * size for size in sizes)
    ]
    return alike if len(alike) + sum(node.kind == "gpu" for node in nodes) == len(sizes) else []


def _check_consistency(checker: Checker, machine: Machine, root: Node) -> None:
    ids = [node.id for node in machine.nodes]
    seen_cpus: set[int] = set()
    for place, (node, where) in enumerate(
        zip(machine.nodes, root.entries["nodes"].items, strict=True)
    ):
        if node.id in ids[:place]:
            checker.error(where, f"node {node.id} is listed twice; keep one")
        if len(node.distances) != len(ids):
            checker.error(where, f"distances needs one number for each of the {len(ids)} nodes")
        elif ids != sorted(ids) and node.distances[place] > min(node.distances):
            message = "distances follow the order of the nodes in this file; list the nodes by id"
            checker.error(where, message)
        if shared := seen_cpus.intersection(node.cpus):
            checker.error(where, f"another node already has {name_ids('CPU', shared)}")
        seen_cpus.update(node.cpus)
    for number, gpu in enumerate(machine.gpus):
        if gpu.node is not None and gpu.node not in ids:
            message = f"there is no node {gpu.node}, only {name_ids('node', ids)}"
            checker.error(root.entries["gpus"].items[number], message)
    with_memory = {node.id for node in machine.nodes if node.total_bytes != 0}
    for key, usable, present in (
        ("cpus", machine.cpus, seen_cpus),
        ("memory_nodes", machine.memory_nodes, with_memory),
    ):
        if not usable or not present.issuperset(usable):
            message = f"{key} must be one or more of those that the nodes have"
            checker.error(root.entries.get(key, root.entries["nodes"]), message)


def _check_kinds(checker: Checker, machine: Machine, root: Node) -> None:
    for node, where in zip(machine.nodes, root.entries["nodes"].items, strict=True):
        if node.kind == "empty" and node.total_bytes != 0:
            checker.error(where, "a node of kind empty has total_bytes 0; change one of the two")
        if node.kind == "gpu" and node.cpus:
            checker.error(where, "a node with CPUs is host memory, even on an APU; remove its kind")
