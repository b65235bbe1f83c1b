"""Reports name a bad GPU by address and serial, and never blame the one that took its number."""

from dataclasses import replace

import pytest

from planrunner.core.partitions import short_cards
from planrunner.core.records import Metric
from planrunner.reports.analysis.gpus import counterparts
from planrunner.reports.compare import compare
from tests.support.records import COPY, case, machine, outline, run

GPUS = tuple(
    replace(gpu, serial=f"S{number}", uuid=f"U{number}", firmware="113-A")
    for number, gpu in enumerate(machine().gpus)
)
GPU_2 = "GPU 2 (0000:c9:00.0, serial S2)"
WITHOUT_2 = GPUS[:2] + GPUS[3:]


def copies(gpus, host="node1", speed=lambda gpu: 20 + 10 * int(gpu.serial[1:]), bad=None):
    """Each card has a speed of its own, so that comparing the wrong two shows."""
    cases = [
        case(
            COPY,
            "failed" if gpu.serial == bad else "passed",
            {"source": number, "node": gpu.node},
            metrics={"rate": Metric(speed(gpu), "GB/s", better="higher")},
        )
        for number, gpu in enumerate(gpus)
    ]
    tests = [replace(outline(COPY), gpu_axes=["source"])]
    return run(cases, host, machine=machine(gpus=gpus), tests=tests)


def changed(gpus, **changes):
    return tuple(replace(gpu, **changes) for gpu in gpus)


def test_compare_blames_the_gpu_that_is_gone():
    comparison = compare([copies(GPUS)], [copies(WITHOUT_2)], 0.05)
    name = f"{COPY}[source=2,node=1] on {GPU_2}"
    assert [(change.kind, change.name) for change in comparison.cases] == [("vanished", name)]
    assert [(change.kind, change.case) for change in comparison.metrics] == [("vanished", name)]
    changes = {fact: (was, now) for fact, was, now in comparison.machine}
    assert changes.keys() == {"GPUs", "GPU 0000:c9:00.0", "Serial of GPU 0000:c9:00.0"}
    assert changes["Serial of GPU 0000:c9:00.0"] == ("S2", "none")
    assert comparison.diagnoses == [f"The new run lacks the old run's {GPU_2}."]


def test_a_gpu_that_is_back_is_the_only_new_one():
    comparison = compare([copies(WITHOUT_2)], [copies(GPUS)], 0.05)
    assert [(c.kind, c.name.partition(" on ")[2]) for c in comparison.cases] == [("added", GPU_2)]
    assert (comparison.exit_code, comparison.diagnoses) == (0, [])


def test_a_renumbered_gpus_failure_is_rerun_by_its_new_number():
    comparison = compare([copies(GPUS)], [copies(WITHOUT_2, bad="S7")], 0.05)
    (failure,) = comparison.of_kind("new failure")
    assert failure.name.endswith("on GPU 6 (0000:dd:00.0, serial S7)")
    assert "source=6" in failure.rerun


RENUMBERED = tuple(replace(a, pci=b.pci) for a, b in zip(WITHOUT_2, GPUS, strict=False))
OTHER_MAKE = tuple(replace(gpu, pci=f"0001:{n:02x}:00.0") for n, gpu in enumerate(GPUS))


@pytest.mark.parametrize(
    ("gpus", "numbers"),
    [
        (changed(WITHOUT_2, uuid=None), [0, 1, 3, 4, 5, 6, 7]),
        (RENUMBERED, [0, 1, 3, 4, 5, 6, 7]),
        (GPUS[::-1], [7, 6, 5, 4, 3, 2, 1, 0]),
        ((*WITHOUT_2, replace(GPUS[2], pci="0000:01:00.0")), [0, 1, 3, 4, 5, 6, 7, None]),
        (OTHER_MAKE, list(range(8))),
        (changed(WITHOUT_2, pci=None, uuid=None), list(range(7))),
    ],
    ids=["lost", "buses renumbered", "reordered", "moved", "other make", "no addresses"],
)
def test_counterparts(gpus, numbers):
    assert counterparts(GPUS, gpus) == numbers


def test_in_a_fleet_a_lost_gpu_makes_no_outliers_of_the_others(report):
    hosts = [copies(WITHOUT_2, "n0"), *(copies(GPUS, f"n{n}") for n in (1, 2, 3))]
    fleet = report(*hosts).summary.fleet
    assert fleet.outliers == []
    assert [each.fact for each in fleet.differences] == ["GPUs", "GPU 0000:c9:00.0"]


def test_an_outlier_and_odd_firmware_name_their_card_and_serials_are_no_difference(report):
    odd = (*GPUS[:2], replace(GPUS[2], firmware="113-B"), *GPUS[3:])
    slow = copies(odd, "n0", speed=lambda gpu: 10 if gpu.serial == "S2" else 20)
    others = (copies(changed(GPUS, serial=f"T{n}"), f"n{n}", lambda _: 20) for n in (1, 2, 3))
    reports = report(slow, *others)
    (outlier,), (difference,) = reports.summary.fleet.outliers, reports.summary.fleet.differences
    assert str(outlier).endswith(GPU_2)
    assert GPU_2 in reports.page
    assert difference.others == {"113-A; 113-B on GPU 0000:c9:00.0": ["n0"]}


def test_every_report_of_a_failure_has_the_address_and_the_serial(report):
    reports = report(copies(GPUS, bad="S2"))
    (failure,) = reports.junit.iter("failure")
    for text in (failure.get("message"), failure.text, reports.page, reports.terminal):
        assert GPU_2 in text
    assert [(each.part.number, each.failures) for each in reports.summary.failing_gpus] == [(2, 1)]
    assert "<code>U2</code>" in reports.page
    (suspect,) = report(copies(GPUS, bad="S2"), copies(GPUS, "node2")).summary.fleet.suspects
    assert GPU_2 in suspect.reasons[0]


def test_a_missing_partition_names_its_card_and_a_card_in_another_mode_is_not_short():
    divided = [
        replace(card, pci=f"{card.pci[:-1]}{function}", total_bytes=24 << 30)
        for card in GPUS[:2]
        for function in range(8)
    ]
    assert list(short_cards([*divided, GPUS[2]])) == []
    del divided[13]
    assert list(short_cards(divided)) == [
        "the card at 0000:c5:00 (serial S1) has 7 of 8 partitions, and lacks 0000:c5:00.5"
    ]
