import random
from dataclasses import replace

from planrunner.core.records import MissingRun
from planrunner.core.units import GiB, MiB
from tests.support.records import bandwidth, case, machine, matrix, run


def fleet(size, cases=lambda number: [case()], machines=None):
    machines = machines or {}
    return [
        run(cases(number), f"n{number:02}", machine=machines.get(number, machine()))
        for number in range(size)
    ]


def with_memory(size):
    return machine(nodes=tuple(replace(node, total_bytes=size) for node in machine().nodes))


def suspects(reports):
    return {host.name: host.reasons for host in reports.summary.fleet.suspects}


def test_the_bad_hosts_come_first_each_with_its_fault(report):
    faults = {7: lambda row: row["gpu"] == 3, 4: lambda row: row["node"] == 1}
    reports = report(
        *fleet(9, lambda n: matrix(faults.get(n, lambda row: False), gpu=range(8), node=range(4)))
    )
    assert [host.name for host in reports.summary.fleet.standings[:3]] == ["n04", "n07", "n00"]
    assert "numa/pinned on n07: all 4 cases run with gpu=3 failed" in reports.terminal
    assert "numa/pinned on n04: all 8 cases run with node=1 failed" in reports.terminal
    assert "2 of 9 hosts need a look" in reports.page


def test_a_fault_on_many_hosts_is_explained_once(report):
    def cases(number):
        return matrix(lambda row: number < 18 and row["gpu"] == 3, gpu=range(8))

    (finding,) = report(*fleet(20, cases)).summary.findings
    assert str(finding) == (
        "all 18 cases run with gpu=3 and host other than n18 or n19 failed, and no others did"
    )


def test_hosts_that_differ_from_the_majority_are_named(report):
    odd = {
        1: machine(driver_version=(6, 12)),
        2: machine(gpus=machine().gpus[:7]),
        3: with_memory(94 * GiB),
    }
    reports = report(*fleet(5, machines=odd))
    assert suspects(reports) == {
        "n01": ["differs from the majority: Driver"],
        "n02": ["differs from the majority: GPUs and GPU 0000:dd:00.0"],
        "n03": ["differs from the majority: Memory of each node"],
    }
    assert "6.12 on n01; most have 6.14" in reports.terminal
    assert "A typical host: n00" in reports.page


def test_a_few_megabytes_of_memory_are_no_difference(report):
    machines = {number: with_memory(126 * GiB - 90 * MiB * number) for number in range(5)}
    assert report(*fleet(5, machines=machines)).summary.fleet.differences == []


def test_without_a_majority_no_host_is_blamed(report):
    reports = report(*fleet(2, machines={1: machine(kernel="6.1")}))
    (difference,) = reports.summary.fleet.differences
    assert (difference.usual, difference.others) == (None, {"6.8.0": ["n00"], "6.1": ["n01"]})
    assert suspects(reports) == {}


def test_a_slow_link_stands_out_from_noise_and_from_slower_cases(report):
    noise = random.Random(1)

    def cases(number):
        def speed(row):
            usual = 10 * (1 + row["node"]) * noise.uniform(0.97, 1.03)
            return usual / 2 if (number, row["gpu"]) == (5, 2) else usual

        return bandwidth(speed)

    reports = report(*fleet(12, cases))
    outliers = reports.summary.fleet.outliers
    assert len(outliers) == 8
    assert all(o.host == "n05" and "gpu=2" in o.case for o in outliers)
    assert list(suspects(reports)) == ["n05"]
    assert reports.summary.exit_code == 0


def test_a_fast_host_is_an_outlier_but_no_suspect(report):
    reports = report(*fleet(4, lambda number: bandwidth(lambda row: 25 if number else 50)))
    assert {outlier.host for outlier in reports.summary.fleet.outliers} == {"n00"}
    assert suspects(reports) == {}


def test_simulated_figures_are_not_set_against_real_ones(report):
    simulated = run(bandwidth(lambda row: 5), "sim", simulated=True)
    reports = report(*fleet(3, lambda number: bandwidth()), simulated)
    assert reports.summary.fleet.outliers == []
    assert "SIMULATED: sim: The GPUs are simulated" in reports.terminal


def test_a_host_that_skipped_what_the_others_ran_is_named(report):
    def cases(number):
        return [case("p/host"), case("p/gpu", "skipped" if number == 1 else "passed")]

    assert suspects(report(*fleet(3, cases))) == {"n01": ["ran 1 case; most ran 2"]}


def test_lost_hosts_share_a_banner_and_each_has_its_reason_and_log(report):
    cut = replace(run([case()], "y", planned=2, end=None), output="last words")
    reports = report(*fleet(2), MissingRun("x", "it is down", "no\nlibrary"), cut)
    assert [b.text for b in reports.summary.banners] == ["2 of 4 hosts did not finish: x and y"]
    assert reports.terminal.count("it is down") == 1
    assert "The log of x ends\n  | no\n  | library\n" in reports.terminal
    assert [host.state for host in reports.summary.fleet.suspects] == ["error", "error"]
    lost = reports.junit_cases["y: planrunner/run[incomplete run]"]
    assert lost.findtext("system-out") == "last words"


def test_a_fleet_of_one_lost_host_still_shows_why_and_its_log(report):
    reports = report(MissingRun("x", "it is down", "no library"))
    for text in (reports.terminal, reports.page):
        assert "it is down" in text and "no library" in text
