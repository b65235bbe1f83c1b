"""A worker process: it runs the cases that it is sent, one at a time, until one leaves it unfit."""

from __future__ import annotations

import hashlib
import pickle
import re
import sys
import time
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum, auto
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from planrunner.core.errors import CallFailed, PlanMistake, Unsupported
from planrunner.core.machine import Machine
from planrunner.core.records import CaseRecord, Status
from planrunner.core.text import count
from planrunner.engine.case import Routine, Wrapper, run_case
from planrunner.engine.context import Context
from planrunner.engine.devices import Devices
from planrunner.engine.findings import Finding, fill_in
from planrunner.engine.program import NativeLoop
from planrunner.engine.spawning import Spawn, check_plain, descriptors_in
from planrunner.engine.state import CaseState, WorkerServices
from planrunner.engine.threads import Body, wait_until_finished_threads_are_gone
from planrunner.executor.backend import Backend
from planrunner.executor.processes import Environment, Link
from planrunner.executor.programs import Program
from planrunner.executor.spawned import SpawnReply, run_spawned
from planrunner.expressions import Scope
from planrunner.expressions.machine_view import MachineView
from planrunner.expressions.templates import Template
from planrunner.gpu.protocol import NoRuntime
from planrunner.steps.basic import load_the_rest

if TYPE_CHECKING:
    from planrunner.plan.checking.routines import Traits

CHOOSES_GPUS = re.compile("_VISIBLE_DEVICES$|^GPU_DEVICE_ORDINAL$")
DISMISSAL = b""
"""Sent in place of a request: there are no more cases, so exit."""


class WorkerConfig(NamedTuple):
    """What all the workers of one run share."""

    backend: Backend
    machine: Machine
    programs: dict[str, Program]
    scratch: Path
    plugins: list[Path]


class CaseRequest(NamedTuple):
    serial: int
    test_id: str
    names: dict[str, Any]
    threads: int
    device: int | None
    timeout: float
    may_fail: bool
    is_isolated: bool
    gpus: int | None
    """How many `visible_gpus` asks for."""


class Sequel(IntEnum):
    """What a worker does after a case."""

    GOES_ON = auto()
    EXITS = auto()
    """It exits normally, and the supervisor judges how that goes."""
    IS_SPENT = auto()
    """The case was bad, so the worker is not trusted even to exit."""


class CaseReply(NamedTuple):
    duration_s: float
    record: CaseRecord | None
    """The record, without id or params. None for a pass with nothing to report, as most are."""
    sequel: int
    findings: list[Finding]
    has_numpy: bool = False


class _LostGpus(Exception):
    pass


def serve(config: WorkerConfig, env: Environment, scratch: Path, link: Link) -> None:
    """Run cases until dismissed. `env` is the test's own, without the backend's additions."""
    worker = _Worker(config, env, scratch, link)
    sequel: int = Sequel.GOES_ON
    while sequel == Sequel.GOES_ON:
        try:
            message = link.connection.recv_bytes()
        except EOFError:
            return
        if message == DISMISSAL:
            break
        reply = worker.run(CaseRequest(*pickle.loads(message)))
        link.connection.send_bytes(pickle.dumps(tuple(reply)))
        sequel = reply.sequel
    _exit(link, sequel)


class _SpawnedCase(NamedTuple):
    """What a spawned process is sent. Its config has one program: the steps of the `spawn`."""

    config: WorkerConfig
    env: Environment
    scratch: Path
    request: CaseRequest
    base: int
    spawn_step: int
    result: Template | None

    def serve(self, link: Link) -> None:
        cases: list[CaseState] = []
        result = None

        def wrapper(run_steps: Body, context: Context) -> None:
            nonlocal result
            cases.append(context.case)
            context.base = self.base
            context.at(self.spawn_step)
            run_steps(context)
            value = self.result.evaluate(context.scope) if self.result else None
            check_plain("result", value)
            if descriptors_in(value):
                raise PlanMistake("result holds a descriptor, which closes with its process")
            result = value

        reply = _Worker(self.config, self.env, self.scratch, link).run(self.request, wrapper)
        record = reply.record or CaseRecord("", Status.PASSED)
        print(record.output, end="")  # back to the file that it was taken from
        to_parent = SpawnReply(
            reply.findings,
            [series for case in cases for series in case.metrics.measured()],
            frozenset(step for case in cases for step in case.checks),
            record.message if record.status is Status.SKIPPED else None,
            result,
        )
        link.connection.send_bytes(pickle.dumps(to_parent))
        _exit(link, reply.sequel)


def _exit(link: Link, sequel: int) -> None:
    if sequel != Sequel.IS_SPENT:
        # Or a runtime's thread-local destructors could race with its global ones.
        wait_until_finished_threads_are_gone()
        link.exit_normally()


class _Worker:
    def __init__(self, config: WorkerConfig, env: Environment, scratch: Path, link: Link) -> None:
        self._config = config
        self._env = env
        self._scratch = scratch
        self._link = link
        self._request: CaseRequest
        host = config.backend.open_host()
        self._services = WorkerServices(
            host, config.machine, link.breadcrumbs, None, scratch, self._spawn, self._run_native
        )
        self._machine_view = MachineView(config.machine)

    def run(self, request: CaseRequest, wrapper: Wrapper | None = None) -> CaseReply:
        self._request = request
        program, record = self._config.programs[request.test_id], CaseRecord("", Status.PASSED)
        self._link.breadcrumbs.begin(request.serial)
        try:
            device = self._prepare(program.traits, request)
        except (CallFailed, Unsupported, _LostGpus) as error:
            message = f"the GPU could not be made ready: {error}"
            findings = [Finding(Status.ERROR, message)]
            fill_in(record, findings)
            record.output = self._link.take_output()
            return CaseReply(0.0, record, int(Sequel.IS_SPENT), findings)
        shared = Scope(program.params, machine=self._machine_view)
        case = CaseState(self._services, shared, program.folder, request.timeout)
        scope = Scope(shared | request.names)
        routine = Routine(
            program.steps,
            program.outline,
            scope,
            request.threads,
            device,
            request.may_fail,
            wrapper,
        )
        self._link.breadcrumbs.step_log.clear(len(program.outline))
        self._link.breadcrumbs.start_clock(request.serial)
        started = time.perf_counter()
        is_fit = run_case(case, routine, record)
        duration = time.perf_counter() - started
        record.output = self._link.take_output() + record.output
        if record.status is not Status.PASSED:
            record.steps_run = self._link.breadcrumbs.step_log.marks(len(program.outline))
        has_news = record.status is not Status.PASSED or record.metrics or record.output
        if record.status.is_bad or duration > request.timeout:
            sequel = Sequel.IS_SPENT
        else:
            sequel = Sequel.GOES_ON if is_fit and not request.is_isolated else Sequel.EXITS
        news = record if has_news else None
        return CaseReply(duration, news, int(sequel), list(case.findings), "numpy" in sys.modules)

    def _run_native(self, context: Context, loop: NativeLoop) -> int:
        from planrunner.codegen.native.loop import run_native

        return run_native(context, loop, self._config.programs[self._request.test_id].outline)

    def _spawn(self, context: Context, spawn: Spawn) -> Any:
        config, request, visible = self._config, self._request, spawn.visible_gpus
        program = config.programs[request.test_id]
        env = config.backend.worker_environment({**self._env, **spawn.env}, visible)
        gpus = None if visible is None else len(set(visible))
        assert context.step is not None
        sent = _SpawnedCase(
            config._replace(programs={request.test_id: program._replace(steps=spawn.steps)}),
            config.backend.own_part(env),
            self._scratch,
            request._replace(names=spawn.names, threads=1, device=None, gpus=gpus),
            context.base,
            context.step,
            spawn.result,
        )
        descriptors = descriptors_in(spawn.names)
        return run_spawned(context, program.outline, sent.serve, env, config.plugins, descriptors)

    def _prepare(self, traits: Traits, request: CaseRequest) -> int | None:
        """Do the set-up that must not count against the timeout. Returns the starting GPU."""
        if traits.starts_processes:
            self._link.guard_descendants()
        sees_other_gpus = self._env and traits.reads_gpu_facts and self._config.machine.gpus
        if self._services.devices is None and (traits.uses_gpu or sees_other_gpus):
            self._open_devices()
        device, gpus = request.device, len(self._services.machine.gpus)
        if self._services.devices and (wanted := self._gpus_wanted(request)) not in (None, gpus):
            # If one has fallen off the bus, the others' numbers have moved.
            raise _LostGpus(f"this worker sees {count(gpus, 'GPU')}, and should see {wanted}")
        if not (self._services.devices and traits.uses_gpu) or (device is None and not gpus):
            return None
        device = device or 0
        if device < gpus:
            self._services.devices.prepare(device)
        return device

    def _gpus_wanted(self, request: CaseRequest) -> int | None:
        """How many GPUs the worker should see, or None if the test's `env` chooses them."""
        if request.gpus is None and not any(CHOOSES_GPUS.search(name) for name in self._env):
            return len(self._config.machine.gpus)
        return request.gpus

    def _open_devices(self) -> None:
        load_the_rest()  # Even a plan with no hip.* step needs the guards around the calls.
        backend, host, machine = self._config.backend, self._services.host, self._services.machine
        # The environment can choose another compiler, or give it options.
        setting = hashlib.sha256(ascii(sorted(self._env.items())).encode()).hexdigest()[:16]
        images = self._config.scratch / setting
        # The main thread loads the runtime, as in a C program. ROCm 6.3 crashes at exit
        # on a thread that has called it but did not load it.
        open_gpu = cache(partial(backend.open_gpu, host, self._env))
        with suppress(NoRuntime):
            open_gpu()
        devices = Devices(open_gpu, images)
        if not devices.available and any(CHOOSES_GPUS.search(name) for name in self._env):
            machine = replace(machine, gpus=())
        elif self._env or devices.gpu.call("hipGetDeviceCount") != len(machine.gpus):
            machine = backend.with_gpus(machine, devices.gpu.describe())
        self._services = self._services._replace(machine=machine, devices=devices)
        self._machine_view = MachineView(machine)
