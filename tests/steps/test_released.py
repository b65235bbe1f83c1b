"""Every step of the first release can still be written as it was then."""

import pytest
import yaml

from planrunner.engine.step import STEPS
from planrunner.expressions.attributes import attributes_of, methods_of
from planrunner.steps import builtin  # noqa: F401
from tests.support import cli
from tests.support.needs import ROOT

RELEASED = yaml.safe_load((ROOT / "tests/fixtures/steps-1.yaml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_step_takes_and_gives_what_it_did(name):
    step, released = STEPS[name], RELEASED[name]
    arguments = [each.rstrip("?") for each in released["arguments"]]
    assert set(arguments) <= step.parameters.keys()
    if arguments:
        assert next(iter(step.parameters)) == arguments[0], "the short form has changed"
    assert {p.name for p in step.parameters.values() if p.required} <= set(released["arguments"])
    for argument, words in released.get("words", {}).items():
        assert set(words) <= set(step.parameters[argument].kind.words)
    for trait in released.get("traits", ()):
        assert getattr(step, trait)
    if "result" in released:
        assert step.result is not type(None)
    if members := released.get("result"):
        assert set(members) <= {*attributes_of(step.result), *methods_of(step.result)}


@pytest.mark.parametrize(
    ("name", "argument", "written", "meant"),
    [
        ("hip.host_malloc", "flags", "hipHostMallocMapped | hipHostMallocPortable", 3),
        ("hip.host_malloc", "flags", ["hipHostMallocDefault", "Numa_User"], 0x2000_0000),
        ("hip.host_register", "flags", "hipExtHostRegisterCoarseGrained", 8),
        ("hip.stream_create", "flags", "hipStreamNonBlocking", 1),
        ("hip.event_create", "flags", "hipEventDisableTiming", 2),
        ("hip.device_get_attribute", "attribute", "hipDeviceAttributeWarpSize", "warp_size"),
        ("hip.mem_pool_get_attribute", "attribute", "hipMemPoolAttrUsedMemHigh", "used_mem_high"),
        ("hip.mem_pool_create", "max_size", "4MiB", 4 << 20),
        ("hip.mem_pool_create", "device", None, None),
        ("hip.memcpy", "size", None, None),
        ("hip.module_load_data", "image", None, None),
    ],
)
def test_a_released_spelling_means_what_it_did(name, argument, written, meant):
    assert STEPS[name].parameters[argument].kind.parse(written) == meant


def test_any_pool_attribute_takes_a_boolean(tmp_path):
    attribute = "pool: $pool, attribute: release_threshold"
    plan = f"""
tests:
  - name: t
    steps:
      - {{hip.mem_pool_create: 0, as: pool}}
      - hip.mem_pool_set_attribute: {{{attribute}, value: true}}
      - {{hip.mem_pool_get_attribute: {{{attribute}}}, as: threshold}}
      - assert: threshold == 1
"""
    assert cli.run_text(plan, "--backend", "sim", cwd=tmp_path).counts == {"passed": 1}
