"""What a run talks to: a real or simulated host, and a GPU runtime or none."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

from planrunner.core.machine import Device, Machine
from planrunner.executor.processes import Environment
from planrunner.gpu.protocol import Gpu, NoRuntime, Runtime
from planrunner.gpu.runtimes import narrow_visibility, open_runtime, visible_indices
from planrunner.host.native import open_host
from planrunner.host.protocol import Host

native_host = cache(open_host)
"""Probed once. Forked workers inherit it."""


class Backend(NamedTuple):
    name: Literal["hip", "cuda", "sim", "none"]
    topology: Machine | None = None
    """A whole machine to simulate."""
    faults: tuple[str, ...] = ()

    def open_host(self) -> Host:
        if self.topology is None:
            return native_host()
        from planrunner.host.sim import SimHost

        return SimHost(self.topology)

    def open_gpu(self, host: Host, env: Environment) -> Gpu:
        """`env` has been applied to this process. Raises `NoRuntime`."""
        if self.name == "none":
            raise NoRuntime("there is no GPU backend")
        if self.name != "sim":
            return open_runtime(self.name, host)
        from planrunner.gpu.sim import SimGpu

        gpus = self.simulated_gpus(host.machine)
        # Only the plan's own variables count: inherited ones are about the real GPUs.
        visible = visible_indices(len(gpus), _set_variables(env))
        return SimGpu(host, [gpus[index] for index in visible], self.faults)

    def simulated_gpus(self, host_machine: Machine) -> tuple[Device, ...]:
        from planrunner.gpu.sim import default_gpus

        return self.topology.gpus if self.topology else default_gpus(host_machine)

    def worker_environment(self, env: Environment, visible: tuple[int, ...] | None) -> Environment:
        if visible is None:
            return env
        inherited = {} if self.name == "sim" else os.environ
        narrowing = narrow_visibility(self.name, visible, _set_variables({**inherited, **env}))
        return {**env, **narrowing}

    def with_gpus(self, machine: Machine, runtime: Runtime) -> Machine:
        return replace(
            machine,
            backend=self.name,
            vendor=runtime.vendor,
            runtime_version=runtime.runtime_version,
            driver_version=runtime.driver_version,
            gpus=runtime.gpus,
        )


def _set_variables(env: Environment) -> dict[str, str]:
    return {name: value for name, value in env.items() if value is not None}
