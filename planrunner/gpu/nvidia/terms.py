"""Translates between HIP's vocabulary and the CUDA driver's."""

from enum import IntFlag
from typing import Any

from cuda.bindings import driver as cu

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.core.hip_terms import (
    POOL_ATTRIBUTES,
    POOL_REUSE_ATTRIBUTES,
    STATUSES,
    EventFlag,
    HostMallocFlag,
    HostRegisterFlag,
)
from planrunner.gpu.marshalling import pool_cell

_LAST_SHARED_STATUS = 910
"""Up to this number, a status that both define means the same in both."""

_NEAREST_STATUSES = {
    # Our contexts are never destroyed, so these two come from reading a stale stream or event.
    "CUDA_ERROR_CONTEXT_IS_DESTROYED": "hipErrorInvalidHandle",
    "CUDA_ERROR_INVALID_CONTEXT": "hipErrorInvalidHandle",
    "CUDA_ERROR_HARDWARE_STACK_ERROR": "hipErrorLaunchFailure",
    "CUDA_ERROR_ILLEGAL_INSTRUCTION": "hipErrorLaunchFailure",
    "CUDA_ERROR_INVALID_ADDRESS_SPACE": "hipErrorIllegalAddress",
    "CUDA_ERROR_INVALID_PC": "hipErrorLaunchFailure",
    "CUDA_ERROR_MISALIGNED_ADDRESS": "hipErrorIllegalAddress",
    "CUDA_ERROR_UNSUPPORTED_PTX_VERSION": "hipErrorInvalidKernelFile",
    "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER": "hipErrorInsufficientDriver",
}

_RENAMED_ATTRIBUTES = {
    "is_multi_gpu_board": "multi_gpu_board",
    "max_threads_per_multi_processor": "max_threads_per_multiprocessor",
    "memory_bus_width": "global_memory_bus_width",
}

# Every other flag has the same value in both.
_AMD_ONLY_FLAGS: dict[type[IntFlag], int] = {
    HostMallocFlag: HostMallocFlag.COHERENT.value | HostMallocFlag.NON_COHERENT.value,
    HostRegisterFlag: HostRegisterFlag.COARSE_GRAINED.value,
    EventFlag: (
        EventFlag.RELEASE_TO_DEVICE | EventFlag.RELEASE_TO_SYSTEM | EventFlag.DISABLE_SYSTEM_FENCE
    ).value,
}

CUDA_POOL_ATTRIBUTES = {
    name: getattr(cu.CUmemPool_attribute, f"CU_MEMPOOL_ATTR_{name.upper()}")
    for name in POOL_ATTRIBUTES
}


def failure(call: str, status: Any) -> CallFailed:
    """A failed call under HIP's names. Where CUDA's status is another, the detail has it."""
    if status.name in _NEAREST_STATUSES:
        return CallFailed(call, _NEAREST_STATUSES[status.name], status.name)
    if status <= _LAST_SHARED_STATUS and status in STATUSES:
        return CallFailed(call, STATUSES[status])
    return CallFailed(call, "hipErrorUnknown", status.name)


def device_attribute(name: str) -> Any:
    spelling = f"CU_DEVICE_ATTRIBUTE_{_RENAMED_ATTRIBUTES.get(name, name).upper()}"
    if not hasattr(cu.CUdevice_attribute, spelling):
        raise Unsupported(f"NVIDIA GPUs have no attribute {name}")
    return getattr(cu.CUdevice_attribute, spelling)


def pool_value(attribute: str, value: int) -> Any:
    number = pool_cell(attribute, value).value
    return number if attribute in POOL_REUSE_ATTRIBUTES else cu.cuuint64_t(number)


def require_flags(kind: type[IntFlag], flags: int) -> None:
    """Bits that HIP does not define either pass, for the driver to refuse."""
    if lacking := int(flags) & _AMD_ONLY_FLAGS[kind]:
        names = [name.lower() for name, flag in kind.__members__.items() if flag & lacking]
        raise Unsupported(f"NVIDIA GPUs have no flag {' or '.join(names)}")
