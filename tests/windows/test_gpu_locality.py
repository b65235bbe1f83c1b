"""The locality plan on a machine whose nodes span processor groups."""

import json
import sys
from dataclasses import replace

import pytest

from planrunner.core.machine import Device
from planrunner.host.windows import WindowsHost
from tests.support import cli
from tests.windows.fake import WHOLE_GROUP, FakeWindows, GiB

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fake stands on Linux")

PLAN = cli.PLANS / "gpu-locality.yaml"
SPY_ON_THE_SIMULATOR = """
from planrunner.host.sim import SimHost

run_on = SimHost.run_on

def spy(host, cpus):
    run_on(host, cpus)
    print(f"{min(cpus)}-{max(cpus)}:{host.current().node} ", end="")

SimHost.run_on = spy
"""
# A plugin is loaded before the host is opened.
RUN_ON_THE_FAKE = """
import planrunner.host.linux
from planrunner.host.windows import WindowsHost
from tests.windows.fake import FakeWindows

class Spy(list):
    def append(self, affinity):
        print("%x@%d " % affinity, end="")

windows = FakeWindows(obeys_node={obeys_node})
host = WindowsHost(windows)
windows.affinities_set = Spy()
planrunner.host.linux.LinuxHost = lambda: host
"""


def run_with_plugin(source, *arguments, cwd):
    (cwd / "spy.py").write_text(source)
    options = ("--backend", "sim", "--plugin", "spy.py", *arguments)
    results = cli.run(PLAN, *options, cwd=cwd)
    return results, results["thread-per-gpu"]


def test_a_recorded_topology_gets_a_thread_in_each_group(tmp_path):
    gpus = tuple(Device("GPU", "gfx90a", None, node, GiB, True) for node in (0, 1))
    machine = replace(WindowsHost(FakeWindows()).machine, gpus=gpus)
    (tmp_path / "windows.json").write_text(json.dumps(machine.to_json()))
    _, case = run_with_plugin(SPY_ON_THE_SIMULATOR, "--topology", "windows.json", cwd=tmp_path)
    assert case["status"] == "passed", case["message"]
    beside, away = ["0-63:0", "64-127:0", "128-191:1", "192-255:1"], ["0-63:0", "128-191:1"] * 2
    assert sorted(case["output"].split()) == sorted(beside + away)


def test_the_windows_host_gets_a_thread_in_each_group(tmp_path):
    _, case = run_with_plugin(RUN_ON_THE_FAKE.format(obeys_node=True), cwd=tmp_path)
    assert case["status"] == "passed", case["message"]
    groups = (0, 0, 0, 1, 2, 2, 2, 3)
    assert sorted(case["output"].split()) == [f"{WHOLE_GROUP:x}@{group}" for group in groups]


def test_a_windows_that_ignores_the_node_fails(tmp_path):
    results, case = run_with_plugin(RUN_ON_THE_FAKE.format(obeys_node=False), cwd=tmp_path)
    assert (results.exit_code, case["status"]) == (1, "failed")
    assert "1,024 of 1,024 pages on node 0, wanted node 1" in case["message"]
