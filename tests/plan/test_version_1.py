"""The frozen sample plan. Its ids are in users' CI jobs and old journals."""

import os
import subprocess
import sys

import pytest
import yaml

from planrunner.plan import models
from tests.plan.helpers import suite
from tests.support.needs import ROOT

SAMPLE = ROOT / "tests/fixtures/plan-v1.yaml"
TEXT = SAMPLE.read_text(encoding="utf-8")
IDS = [
    "sample/pinned[gpu=0,node=0,flags=numa_user,threads=1]",
    "sample/pinned[gpu=0,node=0,flags=numa_user,threads=4]",
    "sample/pinned[gpu=0,node=0,flags=mapped+numa_user,threads=1]",
    "sample/pinned[gpu=1,node=1,flags=numa_user,threads=1]",
    "sample/pinned[gpu=1,node=1,flags=mapped+numa_user,threads=1]",
    "sample/pinned[gpu=0,node=0,flags=default,threads=2]",
    "sample/values[value=10]",
    "sample/values[value=16]",
    "sample/values[value=1.5]",
    "sample/values[value=4MiB]",
    "sample/values[value=1MB]",
    "sample/values[value=500ms]",
    "sample/values[value=120s]",
    "sample/values[value=90%]",
    "sample/values[value=off]",
    "sample/values[value=true]",
    "sample/values[value=null]",
    "sample/values[value='']",
    "sample/values[value=a%2Cb]",
    "sample/values[value=none]",
    "sample/values[value=a:(2+3)+b:1]",
    "sample/pairs[a=0,b=x,c=y]",
    "sample/pairs[a=1,b=x,c=y]",
    "sample/plain",
]


def test_the_sample_gives_the_same_ids_as_ever():
    sample = suite(TEXT)
    assert sorted(sample.ids()) == sorted(IDS)
    assert not sample.warnings
    assert not sample.unmet_expectations()


def test_the_sample_gives_the_same_settings_as_ever():
    cases = {case.id: case for case in suite(TEXT).cases()}
    assert dict(cases[IDS[3]].settings) == {
        "device": 1,
        "threads": 1,
        "env": {"VERSION": "6.10", "UNSET": None},
        "visible_gpus": (0, 1),
        "isolation": "process",
        "exclusive": True,
        "timeout": 120,
    }
    assert cases[IDS[3]].names["half"] == 2 << 20
    assert [(x.reason, x.match) for x in cases[IDS[3]].xfails] == [("known", "wanted")]
    assert cases[IDS[0]].xfails == []
    assert cases[IDS[5]].verdict.message == "two is not enough"


def test_the_sample_uses_every_key_of_its_release():
    added_since = {"suite", "import", "defaults"}
    plan = yaml.safe_load(TEXT)
    test = plan["tests"][0]
    for model, written in (
        (models.PlanKeys, plan),
        (models.ProcedureKeys, plan["procedures"]["filled"]),
        (models.TestKeys, test),
        (models.Requires, test["requires"]),
        (models.Xfail, test["xfail"][0]),
    ):
        keys = {field.alias or name for name, field in model.model_fields.items()}
        assert set(written) == keys - added_since


@pytest.mark.parametrize("seed", ["1", "2"])
def test_ids_and_their_order_do_not_depend_on_the_hash_seed(seed):
    text = TEXT.replace("b: x, c: y", """b: "$set('uvwx')", c: "${'p', 'q', 1, null}" """)
    script = "import sys, tests.plan.helpers as h; print(*h.suite(sys.argv[1]).ids(), sep='\\n')"
    listing = subprocess.check_output(
        [sys.executable, "-c", script, text],
        cwd=ROOT,
        env=os.environ | {"PYTHONHASHSEED": seed},
        text=True,
    )
    assert listing.splitlines() == list(suite(text).ids())
