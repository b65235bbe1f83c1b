import sys
from collections.abc import Iterator

import click

from planrunner.cli.options import startup_timeout_option
from planrunner.core.errors import ExitCode
from planrunner.core.idlist import name_ids
from planrunner.core.machine import Machine
from planrunner.core.text import count
from planrunner.core.units import format_bytes
from planrunner.core.version import VERSION
from planrunner.executor.backend import native_host
from planrunner.executor.discovery import AUTOMATIC, REAL_RUNTIMES, Probe, Unavailable
from planrunner.gpu.protocol import Runtime
from planrunner.host import features
from planrunner.reports.screen import STYLES, Screen

Finding = tuple[str, str, str]
"""A mark, what it is about, and the details."""
_MARK_STYLES = {"": "note", "ok": "passed", "no": "odd", "note": "note", "BROKEN": "failed"}


@click.command("doctor")
@startup_timeout_option
def command(startup_timeout: float) -> ExitCode:
    """Show what works on this machine, and the remedy for what does not.

    Exits with status 3 if a GPU's driver is present and no runtime works.

    \b
    Example:
      planrunner doctor
    """
    screen, machine = Screen(sys.stdout), native_host().machine
    python = ".".join(map(str, sys.version_info[:3]))
    screen.line(
        (f"planrunner {VERSION}", "bold"),
        f" on {machine.hostname}: {machine.os} {machine.kernel}, {machine.arch}, Python {python}",
    )
    _print(screen, "Host", list(_host_findings(machine)))
    runtimes = {name: Probe(name).result(startup_timeout) for name in REAL_RUNTIMES}
    findings = [f for name, found in runtimes.items() for f in _runtime_findings(name, found)]
    _print(screen, "GPU backends", [*findings, ("ok", "sim", "simulated GPUs, with --backend sim")])
    real = {name: runtimes[name] for name in AUTOMATIC}
    chosen = next((name for name, found in real.items() if isinstance(found, Runtime)), None)
    screen.line()
    screen.line(f"--backend auto takes {chosen or 'none: host cases run, and GPU cases skip'}.")
    is_broken = any(isinstance(f, Unavailable) and f.is_broken for f in real.values())
    return ExitCode.WRONG_MACHINE if is_broken and not chosen else ExitCode.OK


def _print(screen: Screen, heading: str, findings: list[Finding]) -> None:
    screen.heading(heading)
    screen.table([[(mark, STYLES[_MARK_STYLES[mark]]), *rest] for mark, *rest in findings])


def _host_findings(machine: Machine) -> Iterator[Finding]:
    every_cpu = {cpu for node in machine.nodes for cpu in node.cpus}
    with_memory = {node.id for node in machine.nodes if node.total_bytes != 0}
    for subject, noun, usable, present in (
        ("CPUs", "CPU", machine.cpus, every_cpu),
        ("memory", "node", machine.memory_nodes, with_memory),
    ):
        if present <= set(usable):
            yield "ok", subject, name_ids(noun, usable)
        else:
            limit = f"only {name_ids(noun, usable)} of {name_ids(noun, present)}"
            yield (
                "note",
                subject,
                f"{limit}; to test all, ask for the whole machine (srun --exclusive)",
            )
    for feature in dict.fromkeys((*features.ALL, *machine.blocked)):
        yield (
            ("no" if feature in machine.blocked else "ok"),
            feature,
            machine.blocked.get(feature, ""),
        )
    if machine.memlock_bytes is not None:
        limit = f"limited to {format_bytes(machine.memlock_bytes)}"
        yield "note", "locked memory", f"{limit}; if pinning fails, try `ulimit -l unlimited`"
    if machine.numa_balancing:
        yield (
            "note",
            "NUMA balancing",
            "on; it can disturb timings (sysctl kernel.numa_balancing=0)",
        )


def _runtime_findings(name: str, found: Runtime | Unavailable) -> Iterator[Finding]:
    if isinstance(found, Unavailable):
        yield ("BROKEN" if found.is_broken else "no"), name, found.reason
        yield from (
            ("note", name, f"it printed: {line}") for line in found.output.splitlines()[-5:]
        )
        return
    yield "ok", name, ", ".join(_runtime_facts(name, found))
    for library in found.libraries:
        yield "", "", f"{library.path} (sha256 {library.sha256[:12]})"
    if lost := [number for number, gpu in enumerate(found.gpus) if gpu.node is None]:
        yield (
            "note",
            name,
            f"the node of {name_ids('GPU', lost)} is unknown; check the firmware's NUMA settings",
        )


def _runtime_facts(name: str, found: Runtime) -> Iterator[str]:
    def dotted(version: tuple[int, ...] | None) -> str:
        return ".".join(map(str, version)) if version else "unknown"

    yield count(len(found.gpus), "emulated GPU" if name == "emulated" else "GPU")
    if found.vendor == "amd":
        yield f"ROCm {dotted(found.rocm_version)}"
    yield f"runtime {dotted(found.runtime_version)}"
    is_emulated = name == "emulated"
    yield "with --backend emulated" if is_emulated else f"driver {dotted(found.driver_version)}"
