"""Whether some shards are parts of one run. If not, there may be cases that none of them has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from planrunner.core.records import RunHeader
from planrunner.core.text import count


def why_shards_differ(shards: Sequence[RunHeader]) -> str | None:
    return next(_differences(shards), None)


def _differences(shards: Sequence[RunHeader]) -> Iterator[str]:
    fingerprints: dict[str, str] = {}
    for test in (test for shard in shards for test in shard.tests):
        if fingerprints.setdefault(test.id, test.fingerprint) != test.fingerprint:
            yield f"the shards ran different versions of {test.id}"
    if len({(shard.backend, *sorted(shard.sim_faults)) for shard in shards}) > 1:
        yield "the shards ran on different backends, or with different injected faults"
    if len({frozenset(entry.key for entry in shard.expectations) for shard in shards}) > 1:
        yield "the shards ran with different --expectations"
    if len({shard.baseline for shard in shards}) > 1:
        yield "the shards ran with different --baseline, --tolerance or --waivers"
    for host, own in groupby(shards, lambda shard: shard.host):
        if len({_runtime(shard) for shard in own}) > 1:
            yield f"the GPU runtime of {host} changed between its shards; run the older ones again"
    selections = sorted({shard.selection_text or "none" for shard in shards})
    if len(selections) > 1 and any(shard.left_out != 0 for shard in shards):
        yield f"the shards have different selections: {' and '.join(selections)}"
    yield from _different_cases(shards)


def _different_cases(shards: Sequence[RunHeader]) -> Iterator[str]:
    digests = {shard.plan_digest for shard in shards}
    gpus = {len(shard.machine.gpus): shard.host for shard in shards}
    # A journal of the first release has no digest, and its GPUs are the best sign that there is.
    is_in_doubt = "" in digests and any("gpu" in t.axes for shard in shards for t in shard.tests)
    if len(digests - {""}) > 1 or (is_in_doubt and len(gpus) > 1):
        machines = ", ".join(f"{host} has {count(n, 'GPU')}" for n, host in gpus.items())
        yield (
            "the shards split different sets of cases, so some may have run nowhere"
            + (f" ({machines})" if len(gpus) > 1 else "")
            + "; give each the same plans and params, on machines of one kind"
        )


def _runtime(shard: RunHeader) -> object:
    machine = shard.machine
    return machine.runtime_version, machine.rocm_version, frozenset(machine.libraries)
