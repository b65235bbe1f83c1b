"""Whether an earlier result still says something about this machine and this test."""

from __future__ import annotations

from planrunner.core.records import RunHeader


def stale_tests(old: RunHeader, new: RunHeader) -> dict[str, str]:
    """Map each test whose earlier results are stale to the reason."""
    cause = machine_change(old, new)
    if not cause and _timeout(old) != _timeout(new):
        cause = "--timeout changed"
    if not cause and old.baseline != new.baseline:
        cause = "the baseline, its tolerance or its waivers changed"
    before, stale = {test.id: test for test in old.tests}, {}
    for test in new.tests:
        if cause:
            stale[test.id] = cause
        elif test.id not in before or before[test.id].fingerprint != test.fingerprint:
            stale[test.id] = "their tests, params or files have changed"
        elif before[test.id].surroundings != test.surroundings:
            stale[test.id] = "the variables or programs that they use have changed"
    return stale


def machine_change(old: RunHeader, new: RunHeader) -> str | None:
    before, after = _conditions(old), _conditions(new)
    if not (changed := [name for name in after if before[name] != after[name]]):
        return None
    replaced = [each.path for each in new.machine.libraries if each not in old.machine.libraries]
    return f"the {' and '.join(changed)} changed" + (f" (now {replaced[0]})" if replaced else "")


def _conditions(header: RunHeader) -> dict[str, object]:
    machine = header.machine
    return {
        "host": header.host,
        "backend": (header.backend, header.topology),
        "injected faults": sorted(header.sim_faults),
        "nodes": [(node.id, node.cpus, node.distances, node.kind) for node in machine.nodes],
        "usable CPUs or memory": (machine.cpus, machine.memory_nodes, sorted(machine.blocked)),
        "GPUs": machine.gpus,
        "described files or log": (machine.files, machine.kernel_log),
        "versions": (
            header.version,
            machine.kernel,
            machine.runtime_version,
            machine.driver_version,
            machine.rocm_version,
        ),
        "GPU environment": machine.env,
        "runtime libraries": set(machine.libraries),
    }


def _timeout(header: RunHeader) -> str | None:
    """The run's `--timeout`, read from the rerun command, where it is always spelled alike."""
    return dict(zip(header.rerun, header.rerun[1:], strict=False)).get("--timeout")
