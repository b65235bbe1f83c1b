"""Health: a GPU's counters, the system's files and the kernel's log."""

from fnmatch import fnmatchcase
from glob import iglob
from itertools import islice
from pathlib import Path
from typing import Annotated

from planrunner.core import limits
from planrunner.core.errors import PlanMistake, Unsupported
from planrunner.core.values import as_text, show
from planrunner.engine.arguments import DeviceId, Duration
from planrunner.engine.context import Context
from planrunner.engine.kinds import Form, Kind
from planrunner.expressions.machine_view import MachineView
from planrunner.gpu.health.record import Health
from planrunner.host.system_files import kernel_log, read_text
from planrunner.steps.registry import step


def _glob(value: object) -> str:
    pattern = as_text(value)
    if not pattern.startswith("/") or "**" in pattern or "\0" in pattern:
        raise PlanMistake(
            "expected a path from the root, with a * for each level, such as "
            f"/sys/class/net/*/operstate, not {show(pattern)}"
        )
    return pattern


Glob = Annotated[
    str,
    Kind("A path from the root, which may hold *, ? and [].", {"type": "string"}, _glob, Form.TEXT),
]


@step("gpu.health", has_status=False)
def gpu_health(context: Context, gpu: DeviceId) -> Health:
    """Read a GPU's identity and health counters. Unknown values are null.

    It starts no GPU context, and resets no counter.
    """
    from planrunner.gpu.health import amd, nvidia, simulated

    machine = context.machine
    if not machine.gpus:
        raise Unsupported("needs a GPU, and none is available")
    device = MachineView(machine).gpu(gpu)
    if machine.backend == "sim":
        return simulated.read_health(gpu, device)
    if machine.backend == "emulated":
        return Health(device.pci, why_unknown="an emulated GPU has no counters")
    if device.pci is None:
        return Health(why_unknown="the runtime does not give the GPU's PCI address")
    read_health = amd.read_health if machine.vendor == "amd" else nvidia.read_health
    return read_health(device.pci)


@step("system.read", has_status=False)
def system_read(context: Context, glob: Glob) -> dict[str, str | None]:
    """Read the files of sysfs or procfs that match. Gives a mapping from each path to its text.

    The text is stripped of surrounding whitespace. It is null for a file that cannot be read, or
    that reading would reset.
    """
    if _is_described(context):
        files = context.machine.files
        return {path: files[path].strip() for path in sorted(files) if _matches(path, glob)}
    paths = list(islice(iglob(glob), limits.SYSTEM_FILES + 1))  # noqa: PTH207
    if len(paths) > limits.SYSTEM_FILES:
        raise PlanMistake(f"more than {limits.SYSTEM_FILES:,} paths match {glob}; narrow it")
    return {path: read_text(Path(path)) for path in sorted(paths) if not Path(path).is_dir()}


@step("system.log", has_status=False)
def system_log(context: Context, last: Duration) -> list[str]:
    """Read the kernel's recent messages, oldest first. The case skips if they cannot be read.

    last: How far back to go, such as 2h.
    """
    return list(context.machine.kernel_log) if _is_described(context) else kernel_log(last)


def _is_described(context: Context) -> bool:
    from planrunner.host.sim import SimHost

    return isinstance(context.host, SimHost)


def _matches(path: str, glob: str) -> bool:
    names, patterns = path.split("/"), glob.split("/")
    return len(names) == len(patterns) and all(map(fnmatchcase, names, patterns))
