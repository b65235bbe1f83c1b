"""CUDA's statuses under HIP's names. Its runtime and its driver number them alike."""

from collections.abc import Mapping
from typing import Any

from planrunner.core.errors import CallFailed
from planrunner.gpu.protocol import Bound
from planrunner.hip.statuses import STATUSES

_LAST_SHARED = 910
"""Up to this number, a status that both define means the same in both."""
_NEAREST = {
    36: "hipErrorInsufficientDriver",  # cudaErrorCallRequiresNewerDriver
    222: "hipErrorInvalidKernelFile",  # cudaErrorUnsupportedPtxVersion
    714: "hipErrorLaunchFailure",  # cudaErrorHardwareStackError
    715: "hipErrorLaunchFailure",  # cudaErrorIllegalInstruction
    716: "hipErrorIllegalAddress",  # cudaErrorMisalignedAddress
    717: "hipErrorIllegalAddress",  # cudaErrorInvalidAddressSpace
    718: "hipErrorLaunchFailure",  # cudaErrorInvalidPc
}


def failure(call: str, status: int) -> CallFailed:
    """The error for a CUDA status, under HIP's name. If HIP has none, the detail gives CUDA's."""
    if status <= _LAST_SHARED and status in STATUSES:
        return CallFailed(call, STATUSES[status])
    from cuda.bindings.runtime import cudaError_t  # It is slow to import, and seldom needed.

    name = next((n for n, number in cudaError_t.__members__.items() if int(number) == status), "")
    if (namesake := name.replace("cuda", "hip", 1)) in STATUSES.values():
        return CallFailed(call, namesake)
    detail = f"CUDA's status {status}" + (name and f", {name}")
    return CallFailed(call, _NEAREST.get(status, "hipErrorUnknown"), detail)


def naming_stale_modules(function: Bound) -> Bound:
    """Wrap a call so that it refuses an unloaded module with hipErrorNotFound, as HIP does."""

    def call(values: Mapping[str, Any]) -> Any:
        try:
            return function(values)
        except CallFailed as refusal:
            if values["module"] and refusal.status == "hipErrorInvalidHandle":
                detail = "CUDA_ERROR_INVALID_HANDLE"
                raise CallFailed(refusal.call, "hipErrorNotFound", detail) from None
            raise

    return call
