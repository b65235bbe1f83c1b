"""Every scenario in which the simulator and ROCm 6.3.3 differ, and why that is left so."""

from typing import NamedTuple

from tests.gpu.differences.scenario import OK, RETURNS, WAITS

INVALID_VALUE = "hipErrorInvalidValue"
NOT_REGISTERED = "hipErrorHostMemoryNotRegistered"
ILLEGAL_ADDRESS = "hipErrorIllegalAddress"
UNDEFINED = "anything but the simulator's answer"
"""ROCm reads memory that is freed or was never given, so its answer depends on what lies there."""


class Difference(NamedTuple):
    simulator: object
    rocm: object
    reason: str


ROCM_ACCEPTS_A_MISTAKE = {
    "freeing_with_the_other_kinds_call": Difference(
        (INVALID_VALUE, INVALID_VALUE),
        (OK, OK),
        "HIP documents that hipFree and hipHostFree each refuse the other's memory.",
    ),
    "freeing_from_the_middle": Difference(
        (INVALID_VALUE, INVALID_VALUE),
        (OK, OK),
        "HIP documents an error for a pointer that no allocation gave.",
    ),
    "registering_twice": Difference(
        ("hipErrorHostMemoryAlreadyRegistered",) * 2,
        (OK, OK),
        "HIP has a status for this, which CUDA and newer releases of ROCm give.",
    ),
    "unregistering_an_allocation": Difference(
        [NOT_REGISTERED, NOT_REGISTERED],
        [OK, OK],
        "hipHostUnregister is documented only for a pointer that was registered.",
    ),
    "free_async_of_pinned_memory": Difference(
        INVALID_VALUE, OK, "hipFreeAsync is documented only for device memory."
    ),
    "free_async_twice": Difference(
        [OK, INVALID_VALUE], [OK, OK], "A double free is a mistake that a plan's author should see."
    ),
    "a_kernel_writes_just_past_the_end": Difference(
        (OK, ILLEGAL_ADDRESS),
        (OK, OK),
        "A GPU checks whole pages, so the write lands unseen in a neighbour.",
    ),
}

ROCM_CRASHES = {
    "free_of_registered_memory": Difference(
        INVALID_VALUE, "SIGABRT", "ROCm fails an assertion where HIP documents an error."
    ),
    "unregistering_from_the_middle": Difference(
        NOT_REGISTERED, "SIGABRT", "ROCm fails an assertion where HIP has a status."
    ),
    "copying_from_unmapped_memory": Difference(
        INVALID_VALUE, "SIGSEGV", "ROCm follows the pointer. A status can name the address."
    ),
    "a_kernel_writes_pageable_memory": Difference(
        (OK, ILLEGAL_ADDRESS),
        "SIGABRT",
        "ROCm aborts on a GPU's memory fault. A status can name the kernel and the argument.",
    ),
    "a_kernel_writes_to_a_gpu_that_is_no_peer": Difference(
        (OK, ILLEGAL_ADDRESS),
        "SIGABRT",
        "ROCm aborts on a GPU's memory fault. A status can say that peer access is missing.",
    ),
    "querying_a_destroyed_event": Difference(
        "hipErrorContextIsDestroyed",
        UNDEFINED,
        "ROCm checks an event only to destroy it. The simulator gives that status for any use.",
    ),
    "trimming_a_destroyed_pool": Difference(
        INVALID_VALUE, UNDEFINED, "ROCm does not check that a pool still exists."
    ),
    "launching_from_an_unloaded_module": Difference(
        ("hipErrorInvalidHandle", OK),
        UNDEFINED,
        "ROCm does not check that a function still exists.",
    ),
    "launching_with_too_few_arguments": Difference(
        (INVALID_VALUE, OK), UNDEFINED, "ROCm is not told their number, and reads past the last."
    ),
}

A_PLAN_MUST_NOT_COUNT_ON_IT = {
    "destroying_a_busy_stream": Difference(
        RETURNS, WAITS, "HIP allows both. Not waiting shows up a missing synchronise."
    ),
    "destroying_a_pool_with_a_pending_free": Difference(
        RETURNS, WAITS, "HIP documents that hipMemPoolDestroy returns at once."
    ),
    "small_allocations_share_what_the_first_took": Difference(
        False, True, "ROCm carves them from blocks of 2 MiB. Counting each shows a small leak."
    ),
}

NOT_MODELLED = {
    "virtual_memory_is_supported": Difference(0, 1, "The simulator has none of those calls."),
    "a_busy_stream_delays_one_of_eight_others": Difference(
        RETURNS,
        WAITS,
        "Which streams share a hardware queue depends on all that the process did before.",
    ),
    "the_first_query_of_a_finished_stream_always_succeeds": Difference(
        True, False, "ROCm's first query queues a marker, and races with it."
    ),
    "a_peer_copy_behind_a_kernel_on_the_source": Difference(
        "new data",
        "old data",
        "A defect of ROCm, which plans/known-defects.yaml shows. The simulator orders it as CUDA.",
    ),
    "a_free_in_one_pool_empties_one_of_two": Difference(
        False, True, "A defect of ROCm. Which pool suffers depends on the pools' own addresses."
    ),
}

REMAINING = ROCM_ACCEPTS_A_MISTAKE | ROCM_CRASHES | A_PLAN_MUST_NOT_COUNT_ON_IT | NOT_MODELLED
