"""Which runtime was tested: its release and its libraries, shown and compared."""

from io import StringIO

import pytest

from planrunner.core.machine import Library
from planrunner.reports.compare import compare
from planrunner.reports.terminal import print_machine
from tests.reports.printing import printed, squeezed
from tests.support.records import HOSTILE, HOSTILE_SHOWN, case, machine, run

HIP = Library("/opt/rocm/lib/libamdhip64.so.6.3", "a" * 64)
HSA = Library("/opt/rocm/lib/libhsa-runtime64.so.1", "b" * 64)
REBUILT = Library(HIP.path, "c" * 64)
HIP_SHOWN = f"{HIP.path} (sha256 aaaaaaaaaaaa)"
REBUILT_SHOWN = f"{HIP.path} (sha256 cccccccccccc)"


def loaded(*libraries, **changes):
    return machine(**{"libraries": libraries, "rocm_version": (6, 3, 3)} | changes)


def on(described, host="node1", **changes):
    return run([case()], host, machine=described, **changes)


def test_every_report_names_the_runtime(report):
    reports = report(on(loaded(HIP, HSA, driver_version=())))
    assert f"Runtime: ROCm 6.3.3, {HIP_SHOWN} and 1 more library" in reports.terminal
    assert HIP_SHOWN in reports.page and "ROCm 6.3.3" in reports.page
    properties = {each.get("name"): each.get("value") for each in reports.junit.iter("property")}
    assert (properties["rocm"], properties["driver"]) == ("6.3.3", "unknown")
    assert (properties["library.2.path"], properties["library.2.sha256"]) == (HSA.path, HSA.sha256)
    stream = StringIO()
    print_machine(loaded(HIP, driver_version=()), stream)
    lines = squeezed(stream.getvalue())
    assert {"ROCm 6.3.3", "Driver unknown", f"libamdhip64 {HIP_SHOWN}"} <= set(lines)


def test_a_path_stays_text(report):
    reports = report(on(loaded(Library(HOSTILE, HOSTILE))))
    assert HOSTILE_SHOWN in reports.terminal and "<img" not in reports.page


@pytest.mark.parametrize(
    ("new", "changes"),
    [
        (loaded(REBUILT, HSA), [("libamdhip64", HIP_SHOWN, REBUILT_SHOWN)]),
        (loaded(HSA), [("libamdhip64", HIP_SHOWN, "none")]),
        (loaded(HSA, Library("/moved/libamdhip64.so", HIP.sha256)), []),
        (loaded(HIP, HSA, rocm_version=(6, 4, 0)), [("ROCm", "6.3.3", "6.4.0")]),
    ],
)
def test_a_replaced_library_is_a_change_of_the_machine(new, changes):
    assert list(compare([on(loaded(HIP, HSA))], [on(new)], 0.05).machine) == changes


def test_a_library_that_was_replaced_for_one_shard_is_named():
    shards = [on(loaded(each), shard=(n, 2)) for n, each in enumerate([HIP, REBUILT], 1)]
    ((fact, _, now),) = compare([on(loaded(HIP))], shards, 0.05).machine
    assert (fact, now) == ("libamdhip64", f"{HIP_SHOWN} or {REBUILT_SHOWN}")


def test_what_an_older_journal_does_not_record_is_no_change():
    older, newer = on(machine(driver_version=machine().runtime_version)), on(loaded(HIP))
    for old, new, side in ((older, newer, "Old"), (newer, older, "New")):
        comparison = compare([old], [new], 0.05)
        assert comparison.machine == {}
        assert f"which {side} does not record" in printed(comparison)
        assert set(comparison.sides[side].unknown_facts) == {"ROCm", "Driver", "libamdhip64"}


def test_a_host_with_another_build_needs_a_look_and_one_that_does_not_say_needs_none(report):
    machines = [loaded(HIP), loaded(HIP), loaded(REBUILT), machine(driver_version=()), machine()]
    reports = report(*(on(each, f"n{number}") for number, each in enumerate(machines)))
    suspects = {host.name: host.reasons for host in reports.summary.fleet.suspects}
    assert suspects == {"n2": ["differs from the majority: libamdhip64"]}
    assert f"Runtime on n2: ROCm 6.3.3, {REBUILT_SHOWN}" in reports.terminal
