"""Each fault fails its own check in health.yaml or acceptance.yaml, and the part is named."""

import json
from xml.etree import ElementTree

import pytest

from planrunner.host.topologies import named_topology
from tests.support import cli

HEALTH = [cli.PLANS / "health.yaml", "--set", "replay_window=0s"]
ACCEPTANCE = [cli.PLANS / "acceptance.yaml", "--params", cli.PLANS / "params" / "mi250x.yaml"]
XIDS = [48, 56, 57, 58, 62, 63, 64, 65, 68, 69, 73, 74, 79, 80, 81, 92, 119, 120]
EDAC = "/sys/devices/system/edac/mc/mc1"
GEN_5 = {"gt_per_s": 32, "max_gt_per_s": 32}
UNCOUNTED = {"remapped_rows": None, "retired_pages": None}

AT_THE_LIMITS = {
    "ecc_corrected": 100,
    "sram_corrected": 10_000,
    "remapped_rows": 512,
    "retired_pages": 62,
    "retired_pages_uncorrected": 15,
    "pcie": [GEN_5, {"width": 8, "max_width": 8, "gt_per_s": 2.5}],
    "rising": {"pcie_replays": 31},
    "throttling": ["power_cap", "thermal"],
    "temperature": 99,
    "max_watts": 250,
    "used_bytes": "1GiB",
}
FAULTS = [
    ("driver", {"faults": ["the GPU needs a reset"]}, "needs a reset"),
    ("ecc", {"ecc_uncorrected": 1}, "uncorrectable ECC"),
    ("ecc", {"ecc_corrected": 101}, "corrected ECC"),
    ("sram", {"sram_uncorrected": 1}, "uncorrectable SRAM"),
    ("sram", {"sram_corrected": 10_001}, "corrected SRAM"),
    ("memory-repair", {"repair_pending": True}, "until a GPU reset"),
    ("memory-repair", {"repair_pending": True} | UNCOUNTED, "until a GPU reset"),
    ("memory-repair", {"repair_failed": True}, "could not be taken out of use"),
    ("memory-repair", {"remapped_rows": 513, "retired_pages": None}, "remapped rows"),
    ("memory-repair", {"retired_pages": 63, "remapped_rows": None}, "retired pages"),
    ("memory-repair", {"retired_pages_uncorrected": 16}, "retired for uncorrectable"),
    ("pcie-width", {"pcie": [{}, {"pci": "bf:00.0", "width": 8}]}, "x8 of x16 at 0000:bf:00.0"),
    ("pcie-errors", {"pcie": [{"pci": "bf:00.0", "uncorrected_errors": 2}]}, "2 at 0000:bf:00.0"),
    ("pcie-replays", {"pcie": [GEN_5], "rising": {"pcie_replays": 32}}, "a_minute is 31"),
    ("fabric", {"fabric_links_up": 6, "fabric_links_down": 1}, "link is down"),
    ("fabric", {"fabric_links_up": 0, "fabric_links_down": 18}, "link is down"),
    ("fabric", {"fabric_errors": 1}, "errors on a fabric link"),
    ("throttling", {"throttling": ["power_cap", "power_brake"]}, "['power_brake']"),
    ("temperature", {"temperature": 100}, "the GPU is too hot"),
    ("temperature", {"memory_temperature": 94}, "memory is too hot"),
    ("power", {"max_watts": 249}, "power limit is low"),
    ("memory-in-use", {"used_bytes": "2GiB"}, "holds the GPU's memory"),
]


def address(number):
    return f"0000:{number + 1:02x}:00.0"


def machine(*healths, **keys):
    gpus = [
        {"node": 0, "pci": address(number), "serial": f"S{number}", "health": health}
        for number, health in enumerate(healths)
    ]
    return {"nodes": [{"id": 0, "cpus": "0-3", "total_bytes": "8GiB"}], "gpus": gpus, **keys}


def run(plan, description, *options, cwd):
    (cwd / "machine.json").write_text(json.dumps(description))
    return cli.run(*plan, "--topology", "machine.json", *options, cwd=cwd)


def failures(results):
    """The message of each, as JUnit gives it."""
    cases = ElementTree.parse(results.out / "junit.xml").iter("testcase")
    found = {case.get("name").partition("/")[2]: case.find("failure") for case in cases}
    assert results.having("error") == []
    return {name: each.get("message") for name, each in found.items() if each is not None}


def port(name, state="4: ACTIVE", phys_state="5: LinkUp", link_layer="InfiniBand", flaps=0):
    files = {"state": state, "phys_state": phys_state, "link_layer": link_layer}
    files["counters/link_downed"] = flaps
    return {f"/sys/class/infiniband/{name}/ports/1/{file}": text for file, text in files.items()}


def test_each_fault_fails_only_its_own_check_and_a_gpu_at_the_limits_passes(tmp_path):
    description = machine(*(health for _, health, _ in FAULTS), AT_THE_LIMITS)
    limits = ["--set", "most_ecc_corrected=100", "--set", "most_used_bytes=1GiB"]
    results = run(HEALTH, description, *limits, "-k", "health/gpu", cwd=tmp_path)
    found = failures(results)
    for gpu, (check, _, symptom) in enumerate(FAULTS):
        message = found.pop(f"gpu[gpu={gpu},check={check}]")
        assert symptom in message
        assert f"GPU {gpu} ({address(gpu)}, serial S{gpu})" in message
    assert (found, results.having("skipped"), results.exit_code) == ({}, [], 1)


def test_a_line_of_the_log_is_laid_to_its_gpu_or_else_to_the_host(tmp_path):
    harmless = [13, 31, 43, 480]
    log = [
        f"NVRM: Xid (PCI:{address(gpu)[:-2]}): {xid}, pid=79, name=a.out"
        for gpu, xid in enumerate(XIDS + harmless)
    ]
    log += [f"amdgpu {address(len(log))}: amdgpu: GPU reset begin!"]
    log += ["NVRM: Xid (PCI:0000:ee:00): 79, GPU has fallen off the bus."]
    description = machine(*[{}] * (len(log) - 1), kernel_log=log)
    found = failures(run(HEALTH, description, "-k", "kernel-log", cwd=tmp_path))
    assert log[-1] in found.pop("host[check=kernel-log]")
    for gpu in [*range(len(XIDS)), len(log) - 2]:
        assert log[gpu] in found.pop(f"gpu[gpu={gpu},check=kernel-log]")
    assert found == {}


def test_what_cannot_be_read_is_skipped_and_never_passes(tmp_path):
    names = {name for _, health, _ in FAULTS for name in health} - {"pcie", "rising"}
    description = machine(dict.fromkeys(names) | {"pcie": [], "pcie_replays": None})
    results = run(HEALTH, description, "--set", "most_used_bytes=1GiB", cwd=tmp_path)
    assert {case["params"]["check"] for case in results.having("passed")} == {"kernel-log"}
    assert results.counts == {"passed": 2, "skipped": 14}


def test_a_check_that_is_known_only_in_part_is_skipped(tmp_path):
    """And so are links that are down alike on every GPU, as they are on a healthy H100 NVL."""
    bridged = {"fabric_links_up": 12, "fabric_links_down": 6}
    unknown = dict.fromkeys(("ecc_corrected", "sram_corrected", "repair_pending"))
    files = {path: text for path, text in port("a").items() if "link_downed" not in path}
    description = machine(bridged | unknown, bridged, {"fabric_links_up": 18}, files=files)
    description["gpus"][2]["name"] = "another model"
    results = run(HEALTH, description, "--set", "most_ecc_corrected=9", cwd=tmp_path)
    skipped = {case["id"].partition("/")[2] for case in results.having("skipped")}
    assert {name for name in skipped if "in-use" not in name} == {
        *(f"gpu[gpu=0,check={check}]" for check in ("ecc", "sram", "memory-repair", "fabric")),
        *("gpu[gpu=1,check=fabric]", "host[check=ecc]", "host[check=infiniband]"),
    }
    assert failures(results) == {}


@pytest.mark.parametrize(
    ("files", "options", "ecc", "infiniband"),
    [
        (
            {f"{EDAC}/ue_count": 1, f"{EDAC}/dimm3/dimm_ue_count": 1}
            | {f"{EDAC}/dimm3/dimm_label": "CPU1_B2", f"{EDAC}/dimm4/dimm_ue_count": 0}
            | port("mlx5_0", flaps=5)
            | port("mlx5_1", flaps=6),
            [],
            "uncorrectable errors in host memory at ['CPU1_B2']",
            "['mlx5_1:1']",
        ),
        (
            {f"{EDAC}/ue_count": 0, f"{EDAC}/ce_count": 10}
            | port("mlx5_0", "2: INIT")
            | port("mlx5_1", "1: DOWN", "2: Polling"),
            ["--set", "most_host_ecc_corrected=9"],
            "corrected errors in host memory at ['mc1']",
            "['mlx5_0:1']",
        ),
        (
            {f"{EDAC}/ue_count": 0}
            | port("mlx5_0")
            | port("mlx5_1", "1: DOWN", "2: Polling")
            | port("mlx5_2", link_layer="Ethernet"),
            ["--set", "infiniband_ports=2"],
            "",
            "['mlx5_1:1'] are not",
        ),
        ({f"{EDAC}/ue_count": 0} | port("a") | port("b", "1: DOWN", "3: Disabled"), [], "", ""),
    ],
    ids=["a bad DIMM, a flapping port", "no subnet manager", "a pulled cable", "a spare port"],
)
def test_the_hosts_memory_and_ports(tmp_path, files, options, ecc, infiniband):
    results = run(HEALTH, machine({}, files=files), "-k", "health/host", *options, cwd=tmp_path)
    for check, symptom in (("ecc", ecc), ("infiniband", infiniband)):
        case = results[f"host[check={check}]"]
        assert case["status"] == ("failed" if symptom else "passed")
        assert symptom in case["message"]


def test_acceptance_fails_each_way_in_which_a_node_is_not_as_ordered(tmp_path):
    node = named_topology("mi250x-nps4").to_json() | {"cpus": "0-63", "driver_version": [5, 18]}
    for gpu in node["gpus"]:
        gpu["node"] = 0
    node["gpus"][4]["name"] = "AMD Instinct MI210"
    node["gpus"][5]["total_bytes"] = 1 << 30
    results = run(ACCEPTANCE, node, "--tag", "inventory", cwd=tmp_path)
    found = failures(results)
    misplaced = {f"gpu-node[gpu={gpu}]" for gpu in (0, 1, 2, 3, 6, 7)}
    others = {"gpu-model[gpu=4]", "gpu-memory[gpu=5]", "cpu-count", "driver-version"}
    assert (found.keys(), results.exit_code) == (misplaced | others, 1)
    assert "0000:d1:00.0, serial SIM250002" in found["gpu-model[gpu=4]"]


def test_acceptance_names_the_gpu_that_is_gone_and_no_other(tmp_path):
    node = named_topology("mi250x-nps4").to_json()
    node["gpus"] = node["gpus"][:2] + node["gpus"][3:]
    results = run(ACCEPTANCE, node, "--tag", "inventory", cwd=tmp_path)
    assert results.exit_code == 3
    assert "['0000:c9:00.0']" in results["gpu-addresses"]["message"]
    assert [case["id"] for case in results.having("failed") if "gpu" in case["params"]] == []


def test_a_missing_partition_names_its_card(tmp_path):
    functions = [(bus, function) for bus in (1, 2) for function in range(4)]
    gpus = [{"node": 0, "pci": f"0{bus}:00.{function}"} for bus, function in functions[:-1]]
    options = ["--set", "gpus=8", "--expect-gpus", "8", "-k", "host"]
    results = run(HEALTH, machine() | {"gpus": gpus}, *options, cwd=tmp_path)
    hint = "the card at 0000:02:00 has 3 of 4 partitions, and lacks 0000:02:00.3"
    assert [hint in case["message"] for case in results.having("failed")] == [True, True]


def test_acceptance_reads_counters_before_and_after_the_load(tmp_path):
    faults = [
        ("memory", {"rising": {"ecc_corrected": 11}}, "ECC corrected too many"),
        ("memory", {"rising": {"ecc_uncorrected": 1}}, "uncorrectable memory errors"),
        ("pcie", {"rising": {"pcie_replays": 41}}, "replays packets under load"),
        ("pcie", {"pcie": [{}, {"pci": "bf:00.0", "gt_per_s": 8}]}, "8 of 16 GT/s at 0000:bf:00.0"),
    ]
    worn = {"ecc_corrected": 50, "pcie_replays": 1000, "rising": {"pcie_replays": 40}}
    description = machine(*(health for _, health, _ in faults), worn)
    results = run(ACCEPTANCE[:1], description, "-k", "under-load", cwd=tmp_path)
    found = failures(results)
    for gpu, (load, _, symptom) in enumerate(faults):
        assert symptom in found.pop(f"{load}-under-load[gpu={gpu}]")
    assert (found, results.having("skipped")) == ({}, [])
