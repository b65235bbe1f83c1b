"""What the CUDA backend can show without a driver. The conformance suite does the rest."""

import pytest

from planrunner.core.errors import PlanMistake, Unsupported
from planrunner.gpu.sim.attributes import DEVICE_ATTRIBUTES
from planrunner.hip.bits import EventFlag, HostMallocFlag, HostRegisterFlag
from tests.support.needs import need

try:
    from cuda.bindings import driver as cu
except ImportError:
    cu = None


@pytest.fixture
def terms():
    need(cu, "cuda-bindings")
    from planrunner.gpu.nvidia import runtime as cuda

    return cuda.terms


@pytest.mark.parametrize(
    ("cudas", "hips"),
    [
        ("INVALID_VALUE", "hipErrorInvalidValue"),
        ("NOT_READY", "hipErrorNotReady"),
        ("LAUNCH_FAILED", "hipErrorLaunchFailure"),
        ("MISALIGNED_ADDRESS", "hipErrorIllegalAddress: CUDA_ERROR_MISALIGNED_ADDRESS"),
        ("INVALID_CONTEXT", "hipErrorInvalidHandle: CUDA_ERROR_INVALID_CONTEXT"),
        ("SYSTEM_DRIVER_MISMATCH", "hipErrorUnknown: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        ("EXTERNAL_DEVICE", "hipErrorUnknown: CUDA_ERROR_EXTERNAL_DEVICE"),  # HIP's 911 is another.
    ],
)
def test_a_status_gets_hips_name_and_keeps_cudas_where_they_differ(terms, cudas, hips):
    status = getattr(cu.CUresult, f"CUDA_ERROR_{cudas}")
    assert str(terms.failure("hipFree", status)) == f"hipFree gave {hips}"


def test_only_amds_own_attributes_are_unsupported(terms):
    lacking = set()
    for name in DEVICE_ATTRIBUTES:
        try:
            terms.device_attribute(name)
        except Unsupported:
            lacking.add(name)
    amds = {
        "asic_revision",
        "fine_grain_support",
        "is_large_bar",
        "number_of_xccs",
        "wall_clock_rate",
    }
    assert lacking == amds


def test_each_flag_has_the_same_value_in_cuda_or_is_unsupported(terms):
    cudas = {
        HostMallocFlag: {
            "PORTABLE": cu.CU_MEMHOSTALLOC_PORTABLE,
            "MAPPED": cu.CU_MEMHOSTALLOC_DEVICEMAP,
            "WRITE_COMBINED": cu.CU_MEMHOSTALLOC_WRITECOMBINED,
            "NUMA_USER": HostMallocFlag.NUMA_USER,  # Accepted, and dropped later.
        },
        HostRegisterFlag: {
            "PORTABLE": cu.CU_MEMHOSTREGISTER_PORTABLE,
            "MAPPED": cu.CU_MEMHOSTREGISTER_DEVICEMAP,
            "IO_MEMORY": cu.CU_MEMHOSTREGISTER_IOMEMORY,
        },
        EventFlag: {
            k.removeprefix("CU_EVENT_"): v for k, v in cu.CUevent_flags.__members__.items()
        },
    }
    for kind, values in cudas.items():
        for name, flag in kind.__members__.items():
            if name in values:
                assert int(flag) == int(values[name])
                terms.require_flags(kind, flag)
            else:
                with pytest.raises(Unsupported, match=f"no flag {name.lower()}$"):
                    terms.require_flags(kind, flag)


def test_a_pool_value_must_fit_its_attribute(terms):
    assert int(terms.pool_value("release_threshold", 2**64 - 1)) == 2**64 - 1
    with pytest.raises(PlanMistake, match="out of range"):
        terms.pool_value("reuse_allow_opportunistic", 2**31)
