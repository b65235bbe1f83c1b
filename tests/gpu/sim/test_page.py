import re

from planrunner.gpu.sim.faults import FAULTS
from planrunner.host.topologies import named_topology, topology_names
from tests.support.needs import ROOT

PAGE = (ROOT / "docs/simulator.md").read_text(encoding="utf-8")


def test_the_page_names_every_fault():
    assert set(FAULTS) - set(re.findall(r"`([\w-]+)`", PAGE)) == set()


def test_the_page_lists_every_topology_with_its_release():
    listed = dict(re.findall(r"^\| `([\w-]+)` \|.* ([\d.]+) \|$", PAGE, re.MULTILINE))
    releases = {name: named_topology(name).rocm_version for name in topology_names()}
    assert listed == {name: ".".join(map(str, release)) for name, release in releases.items()}
