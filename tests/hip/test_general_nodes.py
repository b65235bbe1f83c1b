"""An H100 takes a module's kernel in hipGraphAddNode with cuda-bindings 13.1, but not with 13.0."""

from types import SimpleNamespace

import pytest

from planrunner.core.errors import Unsupported
from planrunner.engine.handles import NULL, Handle
from planrunner.hip.kinds import Values
from planrunner.steps.hip.general_nodes import _skip_on_an_older_cuda

KERNEL = Values(type="kernel", params=Values(function=Handle("function", 1, 0)))


def add_node(vendor, version, params):
    gpu = SimpleNamespace(call={"hipRuntimeGetVersion": version}.get)
    context = SimpleNamespace(machine=SimpleNamespace(vendor=vendor), gpu=gpu)
    return _skip_on_an_older_cuda(lambda *_: "added", context, Values(params=params))


@pytest.mark.parametrize("version", [12_090, 13_000])
def test_an_older_cuda_skips_with_the_remedy(version):
    with pytest.raises(Unsupported, match=r"before CUDA 13\.1.*; update cuda-bindings"):
        add_node("nvidia", version, KERNEL)


@pytest.mark.parametrize(
    ("vendor", "version", "params"),
    [
        ("nvidia", 13_010, KERNEL),
        ("amd", 0, KERNEL),
        ("nvidia", 13_000, None),
        ("nvidia", 13_000, Values(type="kernel", params=Values(function=NULL))),
        ("nvidia", 13_000, Values(type="memset", params=Values())),
    ],
)
def test_any_other_call_is_made(vendor, version, params):
    assert add_node(vendor, version, params) == "added"
