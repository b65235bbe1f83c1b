"""What a run talks to: a real or simulated host, and a GPU runtime or none."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from planrunner.core.machine import Device, Machine
from planrunner.executor.processes import Environment
from planrunner.gpu.amd.installation import own_cxx_library
from planrunner.gpu.protocol import Gpu, NoRuntime, Runtime
from planrunner.gpu.runtimes import narrow_visibility, open_runtime, visible_indices
from planrunner.host.native import open_host
from planrunner.host.protocol import Host

native_host = cache(open_host)
"""The host is probed once, and forked workers inherit the result."""


class Backend(NamedTuple):
    name: Literal["hip", "cuda", "emulated", "sim", "none"]
    topology: Machine | None = None
    """A whole machine to simulate."""
    faults: tuple[str, ...] = ()
    emulator: Environment | None = None
    """The variables that give a new process the emulated GPUs."""

    def open_host(self) -> Host:
        if self.topology is None:
            return native_host()
        from planrunner.host.sim import SimHost

        return SimHost(self.topology)

    def open_gpu(self, host: Host, env: Environment) -> Gpu:
        """Open the GPU runtime, or raise `NoRuntime`. `env` must already be applied."""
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
        """A test's `env`, and what the backend and the test's `visible_gpus` add to it."""
        if self.emulator:
            preload = _preload(env, self.emulator["LD_PRELOAD"])
            env = {**self.emulator, **env, **preload}
        if sys.platform == "linux" and self.name in ("hip", "emulated"):
            # Preloading also makes the worker a fresh process, without our imports.
            env = {**env, **_preload(env, _cxx_library(frozenset(env.items())))}
        if visible is None:
            return env
        inherited = {} if self.name == "sim" else os.environ
        narrowing = narrow_visibility(self.name, visible, _set_variables({**inherited, **env}))
        return {**env, **narrowing}

    def own_part(self, env: Environment) -> Environment:
        """A worker's environment, without what the backend gives every worker."""
        return dict(env.items() - self.worker_environment({}, None).items())

    def with_gpus(self, machine: Machine, runtime: Runtime) -> Machine:
        return replace(
            machine,
            backend=self.name,
            vendor=runtime.vendor,
            runtime_version=runtime.runtime_version,
            driver_version=runtime.driver_version,
            rocm_version=runtime.rocm_version,
            libraries=runtime.libraries,
            gpus=runtime.gpus,
        )


@lru_cache(maxsize=64)
def _cxx_library(changes: frozenset[tuple[str, str | None]]) -> str | None:
    library = own_cxx_library(_set_variables({**os.environ, **dict(changes)}))
    return str(library) if library else None


def _preload(env: Environment, library: str | None) -> Environment:
    """Add a library to LD_PRELOAD, after the user's own, since a sanitizer must come first."""
    before = env.get("LD_PRELOAD", os.environ.get("LD_PRELOAD"))
    return {"LD_PRELOAD": f"{before}:{library}" if before else library} if library else {}


def _set_variables(env: Environment) -> dict[str, str]:
    return {name: value for name, value in env.items() if value is not None}
