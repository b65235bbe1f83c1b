"""Tells a hung GPU from a hung case, so that a hung GPU costs one timeout in all."""

from __future__ import annotations

import time
from contextlib import closing
from functools import partial

from planrunner.core.records import CaseRecord, Cause, Status
from planrunner.executor.backend import Backend
from planrunner.executor.deadline import Deadline
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.job import Job
from planrunner.executor.processes import Child, Link, wait_for_any
from planrunner.executor.worker import CHOOSES_GPUS, WorkerConfig
from planrunner.plan.cases.gpu_axes import gpu_axes

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_FOR_A_MEMSET = 10.0
_PROBE_BYTES = 4096
_NOT_RUN = "not run, since "
_SHARE_OF_DEADLINE = 0.1
"""A case that ran for less of the deadline than this just came last, so its GPU is not blamed."""


class HungGpus:
    def __init__(
        self,
        config: WorkerConfig,
        startup_timeout: float,
        deadline: Deadline,
        interrupts: Interrupts,
    ) -> None:
        self._backend, self._machine = config.backend, config.machine
        self._startup_timeout = startup_timeout
        self._deadline = deadline
        self._interrupts = interrupts
        self._hung_in: dict[int, str] = {}
        """For each hung GPU, the case that showed it."""

    def examine(self, job: Job, record: CaseRecord) -> None:
        """Check whether a hung case's GPU is itself hung, and if so say that in the record."""
        if (gpu := self._hung_gpu(job, record)) is not None:
            self._hung_in.setdefault(gpu, record.id)
            record.message = f"{self._name(gpu)} hung: {record.message}"
            record.cause = Cause.HUNG_GPU

    def refusal(self, job: Job) -> CaseRecord | None:
        """An error, if the job needs a GPU that has hung."""
        for gpu in self._gpus_of(job) if self._hung_in else ():
            if gpu in self._hung_in:
                message = f"{_NOT_RUN}{self._name(gpu)} hung in {self._hung_in[gpu]}"
                return job.case.record(Status.ERROR, message)
        return None

    def _name(self, gpu: int) -> str:
        return self._machine.gpus[gpu].named(gpu)

    def _hung_gpu(self, job: Job, record: CaseRecord) -> int | None:
        gpus, seconds = self._gpus_of(job), self._deadline.seconds
        if seconds is None:
            return next((gpu for gpu in gpus if self._hangs_again(gpu)), None)
        # There is no time to probe, so blame a GPU only if it is the only one the case could use.
        if self._deadline.has_passed and record.duration_s < _SHARE_OF_DEADLINE * seconds:
            return None
        is_sure = len(self._machine.gpus) == 1 or len(self._named_gpus(job)) == 1
        return gpus[0] if gpus and is_sure else None

    def _gpus_of(self, job: Job) -> list[int]:
        if any(CHOOSES_GPUS.search(name) for name in job.settings.env):
            return []  # The worker numbers its GPUs differently.
        starts_on_first = job.case.test.test.traits.uses_gpu and self._machine.gpus
        return self._named_gpus(job) or ([0] if starts_on_first else [])

    def _named_gpus(self, job: Job) -> list[int]:
        """The GPUs that a job's `device` and axes name, in the machine's numbering."""
        device, visible = job.settings.device, job.settings.visible_gpus
        if visible is not None:
            return list(visible) if device is None else [visible[device]]
        named = [device, *(job.case.row.get(axis) for axis in gpu_axes(job.case.test.test))]
        present = range(len(self._machine.gpus))
        return list(dict.fromkeys(gpu for gpu in named if gpu is not None and gpu in present))

    def _hangs_again(self, gpu: int) -> bool:
        """Whether a memset in a new process hangs too. A GPU that fails at once does not count."""
        if gpu in self._hung_in:
            return True
        env = self._backend.worker_environment({}, visible=None)
        with closing(Child(partial(_set_memory, self._backend, gpu), env)) as probe:
            for limit in (self._startup_timeout, min(self._startup_timeout, _SECONDS_FOR_A_MEMSET)):
                until = time.monotonic() + limit
                while not wait_for_any([probe], _SECONDS_BETWEEN_LOOKS):
                    if self._interrupts or time.monotonic() > until:
                        return not self._interrupts
                probe.receive()
        return False


def was_refused(record: CaseRecord) -> bool:
    return record.status is Status.ERROR and record.message.startswith(_NOT_RUN)


def _set_memory(backend: Backend, device: int, link: Link) -> None:
    """Run the probe's memset, reporting once the GPU has started and again when it is done."""
    gpu = backend.open_gpu(backend.open_host(), {})
    gpu.call("hipSetDevice", device=device)
    gpu.initialise_device(device)
    buffer = gpu.call("hipMalloc", size=_PROBE_BYTES)
    link.connection.send("started")
    gpu.call("hipMemset", buffer=buffer, byte=0, size=_PROBE_BYTES)
    gpu.call("hipDeviceSynchronize")
    link.connection.send("done")
