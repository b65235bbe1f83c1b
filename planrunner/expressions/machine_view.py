"""`machine`, as expressions see it."""

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar

from planrunner.core.errors import PlanMistake
from planrunner.core.idlist import name_ids
from planrunner.core.machine import Device, Machine, Node
from planrunner.core.values import show
from planrunner.expressions.versions import Version


@dataclass(frozen=True, slots=True)
class NodeView:
    kind: str
    cpus: tuple[int, ...]
    """The CPUs that this process may use."""
    all_cpus: tuple[int, ...]
    cpu_groups: list[list[int]]
    """`cpus` by processor group: one list, except on a large Windows machine."""
    nearest_memory: tuple[int, ...]
    total_bytes: int | None
    free_bytes: int | None


class _Environment(dict[str, str]):
    def __repr__(self) -> str:
        return "(not shown)"  # A false assert prints its operands, and these may hold secrets.


class MachineView:
    exposed = (
        *("hostname", "os", "arch", "kernel", "page_size", "numa_balancing", "memlock_bytes"),
        *("backend", "vendor", "runtime_version", "driver_version", "rocm_version"),
        *("gpus", "env", "cpus", "nodes", "memory_nodes", "host_memory_nodes", "cpu_nodes"),
    )
    exposed_methods = ("distance", "node", "gpu")
    GPU_FACTS = frozenset(
        {"vendor", "runtime_version", "driver_version", "rocm_version", "gpus", "gpu"}
    )
    """The members that only a GPU runtime can answer."""
    WORDS: ClassVar[dict[str, tuple[str, ...]]] = {
        "os": ("linux", "windows", "darwin"),
        "vendor": ("amd", "nvidia"),
        "backend": ("hip", "cuda", "emulated", "sim", "none"),
    }
    """Every text that these members can be."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._node_views: dict[int, NodeView] = {}
        self.nodes = tuple(node.id for node in machine.nodes)
        self.cpu_nodes = machine.cpu_nodes
        self.gpus = tuple(range(len(machine.gpus)))

    def __getattr__(self, name: str) -> Any:
        if name not in self.exposed:
            raise AttributeError(name)
        value = getattr(self._machine, name)
        if name.endswith("_version") and value is not None:
            value = Version(value)
        self.__dict__[name] = value
        return value

    def __repr__(self) -> str:
        return "machine"

    @cached_property
    def env(self) -> dict[str, str]:
        return _Environment(os.environ)

    def distance(self, a: int, b: int) -> int | None:
        return self._machine.distance(self._node(a).id, self._node(b).id)

    def node(self, node: int) -> NodeView:
        if type(node) is not int or node not in self._node_views:
            self._node_views[node] = self._view(self._node(node))
        return self._node_views[node]

    def gpu(self, gpu: int) -> Device:
        if isinstance(gpu, bool) or gpu not in self.gpus:
            gpus = name_ids("GPU", self.gpus)
            raise PlanMistake(f"there is no GPU {show(gpu)}; this machine has {gpus}")
        return self._machine.gpus[gpu]

    def _node(self, node_id: int) -> Node:
        node = None if isinstance(node_id, bool) else self._machine.node(node_id)
        if node is None:
            nodes = name_ids("node", self.nodes)
            raise PlanMistake(f"there is no node {show(node_id)}; this machine has {nodes}")
        return node

    def _view(self, node: Node) -> NodeView:
        cpus = self._machine.usable_cpus(node.id)
        group_size = self._machine.cpu_group_size
        groups = groupby(cpus, lambda cpu: cpu // group_size if group_size else 0)
        return NodeView(
            kind=node.kind,
            cpus=cpus,
            all_cpus=node.cpus,
            cpu_groups=[list(group) for _, group in groups],
            nearest_memory=self._machine.nearest_memory(node.id),
            total_bytes=node.total_bytes,
            free_bytes=node.free_bytes,
        )
