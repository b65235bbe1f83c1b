"""Starts a job for each node, and sees every one to its end, whatever the node does."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from planrunner.core.errors import ExitCode
from planrunner.core.units import Duration
from planrunner.executor.interrupts import Interrupts
from planrunner.fleet.launchers import Launcher
from planrunner.fleet.logs import log_size
from planrunner.fleet.progress import FleetProgress
from planrunner.fleet.results import node_result
from planrunner.fleet.roster import Roster
from planrunner.fleet.slurm import SlurmNode, SlurmRefused, describe_nodes
from planrunner.fleet.states import JobState, Phase

_TICK_S = 0.1
_STARTS_A_TICK = 2
_FASTEST_POLL_S, _SLOWEST_POLL_S = 0.5, 15.0
_NODES_FOR_A_SECOND = 100
_NODE_CHECK_S = 60.0
_RETRY_S = 15.0
_NFS_CACHE_S = 65.0
"""By default NFS trusts what it knows of a folder for up to a minute."""
_WIND_DOWN_S = 5.0
_LEAVES_A_JOURNAL = (ExitCode.OK, ExitCode.FAILED, ExitCode.WRONG_MACHINE, ExitCode.NOTHING_RAN)


class Clock(Protocol):
    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


@dataclass(frozen=True, slots=True)
class Patience:
    queue: float
    """How long to wait for a free node, counted from when the fleet last had a running job."""
    silence: float
    """How long to wait for a running job's log to grow. A healthy runner prints twice a minute."""
    at_once: int | None = None


@dataclass(slots=True)
class _Job:
    state: JobState
    since: float
    """When its phase last changed, or its log last grew."""
    log_size: int = 0


@dataclass
class Watch:
    roster: Roster
    launcher: Launcher
    command_for: Callable[[str], Sequence[str]]
    patience: Patience
    progress: FleetProgress
    interrupts: Interrupts
    nodes: Mapping[str, SlurmNode]
    look_at_nodes: Callable[[], Mapping[str, SlurmNode]] = describe_nodes
    clock: Clock = time

    def __post_init__(self) -> None:
        self._unstarted: deque[str] = deque()
        self._jobs: dict[str, _Job] = {}
        self._refusal = ""
        self._is_controller_lost = self._has_news = False
        now = self.clock.monotonic()
        self._began = self._polled = self._nodes_seen = self._last_at_work = self._may_start = now

    def run(self, names: Sequence[str]) -> None:
        for name in names:
            if obstacle := self._obstacle(name):
                self._settle(name, obstacle)
            else:
                self._unstarted.append(name)
        try:
            while (self._unstarted or self._jobs) and not self.interrupts:
                self._start_some()
                if self.clock.monotonic() - self._polled >= self._poll_interval():
                    self._poll()
                self.progress.tick(len(self._in_phase(Phase.RUNNING)))
                self.clock.sleep(_TICK_S)
        finally:
            self._cancel_all()
        if self.interrupts.signal:
            self._wind_down(f"the fleet was interrupted by {self.interrupts.signal.name}")

    def _obstacle(self, name: str) -> str | None:
        node = self.nodes.get(name)
        return self.launcher.obstacle(name, node) if node else "Slurm knows no node of this name"

    def _poll_interval(self) -> float:
        """Poll quickly for a short run on a few nodes, and otherwise spare the controller."""
        wanted = max((self._polled - self._began) / 10, len(self._jobs) / _NODES_FOR_A_SECOND)
        return min(max(wanted, _FASTEST_POLL_S), _SLOWEST_POLL_S)

    def _start_some(self) -> None:
        most = self.patience.at_once or self.launcher.most_at_once
        for _ in range(min(_STARTS_A_TICK, len(self._unstarted))):
            if self.clock.monotonic() < self._may_start or (most and len(self._jobs) >= most):
                return
            self._start(self._unstarted.popleft())

    def _start(self, name: str) -> None:
        if obstacle := self._obstacle(name):
            self._settle(name, obstacle)
            return
        log = self.roster.log(name).absolute()
        try:
            self.launcher.start(name, self.nodes[name], self.command_for(name), log)
        except SlurmRefused as refusal:
            if not refusal.may_pass:
                self._settle(name, f"Slurm refused its job: {refusal}")
                return
            self._unstarted.append(name)  # Behind the others, in case it is refused for ever.
            self._refusal, self._may_start = str(refusal), self.clock.monotonic() + _RETRY_S
        else:
            self._refusal = ""
            state = JobState(Phase.QUEUED, "its job was submitted")
            self._jobs[name] = _Job(state, self.clock.monotonic())

    def _poll(self) -> None:
        self._update_states()
        now = self._polled = self.clock.monotonic()
        if self._in_phase(Phase.RUNNING):
            self._last_at_work = now
        if now - self._nodes_seen >= _NODE_CHECK_S and self._in_phase(Phase.QUEUED):
            self._refresh_nodes()
        for name in self._in_phase(Phase.ENDED):
            self._collect(name)
        reasons = {name: self._reason_to_give_up(name) for name in self._jobs}
        self._give_up({name: reason for name, reason in reasons.items() if reason})
        if self._refusal and not self._jobs and now - self._last_at_work > self.patience.queue:
            while self._unstarted:
                self._settle(self._unstarted.popleft(), f"Slurm refused its job: {self._refusal}")
        if self._has_news:
            self.roster.save()
            self._has_news = False

    def _update_states(self) -> None:
        try:
            states = self.launcher.states()
        except SlurmRefused as refusal:
            if not self._is_controller_lost:
                self.progress.warn(f"Slurm does not answer, and will be asked again: {refusal}")
            self._is_controller_lost = True
            states = {name: self._state_by_files(name) for name in self._jobs}
        else:
            self._is_controller_lost = False
        for name, job in self._jobs.items():
            is_over = job.state.phase is Phase.ENDED and not job.state.is_unexplained
            if is_over:
                continue
            state = states[name]
            may_write = state.phase is Phase.RUNNING or state.is_unexplained
            size = log_size(self.roster.log(name)) if may_write else job.log_size
            if (state.phase, size) != (job.state.phase, job.log_size):
                job.since = self._last_at_work = self.clock.monotonic()
            job.state, job.log_size = state, size

    def _state_by_files(self, name: str) -> JobState:
        """Infer a job's state from its journal, since jobs go on without the controller."""
        if (run := self.roster.own_run(name)) is None:
            return self._jobs[name].state
        return JobState(Phase.ENDED if run.end else Phase.RUNNING, "Slurm did not answer")

    def _collect(self, name: str) -> None:
        job, run = self._jobs[name], self.roster.own_run(name)
        fate = job.state.account
        may_have_journal = job.state.exit_code in _LEAVES_A_JOURNAL or job.state.is_unexplained
        if may_have_journal and not (run and run.end):
            if self._polled - job.since < min(_NFS_CACHE_S, self.patience.silence):
                return
            if run is None:
                fate += ", but no journal appeared (--out must be on a shared file system)"
        if not (run and run.complete):
            self._refresh_nodes()
            if (node := self.nodes.get(name)) and (node.is_down or node.is_draining):
                fate += f"; {node}"
        self._settle(name, fate)

    def _reason_to_give_up(self, name: str) -> str | None:
        job, patience = self._jobs[name], self.patience
        if job.state.phase is Phase.RUNNING and self._polled - job.since > patience.silence:
            silence = f"{Duration(patience.silence)} (--silence-timeout)"
            return f"it wrote nothing for {silence} while {job.state.account}"
        if job.state.phase is not Phase.QUEUED:
            return None
        if self._polled - max(job.since, self._last_at_work) > patience.queue:
            wait = f"{Duration(patience.queue)} (--queue-timeout)"
            return f"the node was not free within {wait}: {job.state.account}"
        return self._obstacle(name)

    def _give_up(self, reasons: Mapping[str, str]) -> None:
        if reasons:
            with suppress(SlurmRefused):  # `_cancel_all` tries again.
                self.launcher.cancel(reasons)
        for name, reason in reasons.items():
            self._settle(name, reason)

    def _refresh_nodes(self) -> None:
        """Reread the nodes' states, at most once a poll however many nodes have failed."""
        if self._nodes_seen < self._polled:
            self._nodes_seen = self._polled
            with suppress(SlurmRefused):
                self.nodes = self.look_at_nodes()

    def _cancel_all(self) -> None:
        try:
            self.launcher.cancel_all()
        except SlurmRefused as refusal:
            self.progress.warn(f"jobs may be left in the queue, since scancel failed: {refusal}")

    def _wind_down(self, cause: str) -> None:
        """Give cancelled runners a moment to close their journals, so that reports are final."""
        fates = dict.fromkeys(self._unstarted, f"{cause} before this node was asked for")
        fates |= {name: f"{cause} while {job.state.account}" for name, job in self._jobs.items()}
        deadline = self.clock.monotonic() + _WIND_DOWN_S
        while self._in_phase(Phase.RUNNING) and self.clock.monotonic() < deadline:
            self.clock.sleep(_FASTEST_POLL_S)
            self._update_states()
        for name, fate in fates.items():
            self._settle(name, fate)

    def _settle(self, name: str, fate: str) -> None:
        self._jobs.pop(name, None)
        self.roster.members[name].fate = fate
        self._has_news = True
        self.progress.node(name, node_result(self.roster, name))

    def _in_phase(self, phase: Phase) -> list[str]:
        return [name for name, job in self._jobs.items() if job.state.phase is phase]
