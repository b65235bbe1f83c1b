"""What a simulated GPU says about itself. The fixed figures are those of a data-centre GPU."""

import re

from planrunner.core.machine import Device, Machine
from planrunner.core.units import KiB, MiB

FIXED = {
    "asic_revision": 1,
    "async_engine_count": 8,
    "can_map_host_memory": 1,
    "can_use_host_pointer_for_registered_mem": 0,
    "clock_rate": 1_700_000,
    "compute_mode": 0,
    "concurrent_kernels": 1,
    "concurrent_managed_access": 1,
    "cooperative_launch": 0,
    "ecc_enabled": 1,
    "fine_grain_support": 1,
    "host_native_atomic_supported": 1,
    "host_register_supported": 1,
    "integrated": 0,
    "is_large_bar": 0,
    "is_multi_gpu_board": 0,
    "kernel_exec_timeout": 0,
    "l2_cache_size": 8 * MiB,
    "managed_memory": 1,
    "max_block_dim_x": 1024,
    "max_block_dim_y": 1024,
    "max_block_dim_z": 1024,
    "max_grid_dim_x": 2**31 - 1,
    "max_grid_dim_y": 65_536,
    "max_grid_dim_z": 65_536,
    "max_registers_per_block": 65_536,
    "max_shared_memory_per_block": 64 * KiB,
    "max_threads_per_block": 1024,
    "max_threads_per_multi_processor": 2048,
    "memory_bus_width": 4096,
    "memory_clock_rate": 1_600_000,
    "multiprocessor_count": 110,
    "number_of_xccs": 1,
    "pageable_memory_access": 0,
    "stream_priorities_supported": 1,
    "unified_addressing": 1,
    "virtual_memory_management_supported": 0,
    "wall_clock_rate": 25_000,
    "warp_size": 64,
}

ADDED_IN = {"number_of_xccs": (7, 0), "host_numa_id": (7, 2)}
"""The first version of HIP that has each of the newer attributes."""

DEVICE_ATTRIBUTES = (
    *FIXED,
    *("compute_capability_major", "compute_capability_minor", "host_numa_id"),
    *("memory_pools_supported", "pci_bus_id", "pci_device_id", "pci_domain_id"),
    "total_constant_memory",
)
"""Every attribute that a simulated GPU has."""


def nodes_with_cpus(machine: Machine) -> list[int]:
    """The only nodes that ROCm knows. It numbers them from 0, whatever their ids are."""
    return [node.id for node in machine.nodes if node.cpus]


def device_attributes(gpu: Device, machine: Machine) -> dict[str, int]:
    pci = re.match(r"([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)", (gpu.pci or "").lower())
    domain, bus, slot = (int(part, 16) for part in pci.groups()) if pci else (0, 0, 0)
    isa = re.match(r"gfx(\d+)(\d)[0-9a-f]\b", gpu.arch)
    major, minor = map(int, isa.groups()) if isa else (9, 0)
    node_ids = nodes_with_cpus(machine)
    return FIXED | {
        "compute_capability_major": major,
        "compute_capability_minor": minor,
        "host_numa_id": node_ids.index(gpu.node) if gpu.node in node_ids else -1,
        "memory_pools_supported": int(gpu.supports_pools),
        "pci_bus_id": bus,
        "pci_device_id": slot,
        "pci_domain_id": domain,
        "total_constant_memory": min(gpu.total_bytes, 2**31 - 1),
    }
