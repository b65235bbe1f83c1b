"""The simulator and the real ROCm 6.3.3, over the emulator, differ only as `remaining` says."""

from contextlib import closing

import pytest

from tests.gpu.differences.players import RealRuntime, Simulator
from tests.gpu.differences.remaining import REMAINING, UNDEFINED
from tests.gpu.differences.scenario import SCENARIOS, TIMED
from tests.support.rocm import preloaded

PATIENCE = (0.2, 2, 10)
"""A stalled machine can make a call seem to wait, so a timed scenario gets longer tries."""


@pytest.fixture(scope="module")
def players(tmp_path_factory):
    with closing(RealRuntime(preloaded(), tmp_path_factory.mktemp("differences"))) as rocm:
        yield Simulator(), rocm


def compare(name, simulator, rocm):
    if name not in REMAINING:
        assert simulator == rocm, "correct the simulator, or give remaining.py the reason not to"
        return
    assert simulator != rocm, "this difference has gone: take it out of remaining.py"
    listed = REMAINING[name]
    assert simulator == listed.simulator
    assert listed.rocm in (rocm, UNDEFINED)


@pytest.mark.parametrize("name", SCENARIOS)
def test_they_agree_or_differ_as_listed(players, name):
    for patience in PATIENCE:
        answers = [player.play(name, patience) for player in players]
        try:
            compare(name, *answers)
            return
        except AssertionError:
            if name not in TIMED or patience == PATIENCE[-1]:
                raise


def test_every_listed_difference_has_a_scenario():
    assert set(REMAINING) - set(SCENARIOS) == set()


@pytest.mark.parametrize(
    ("name", "answers", "complaint"),
    [
        ("launch_shapes", ("ok", "SIGSEGV"), "correct the simulator"),
        ("trimming_a_destroyed_pool", ("ok", "ok"), "has gone"),
        ("free_async_of_pinned_memory", ("hipErrorInvalidValue", "SIGSEGV"), "SIGSEGV"),
    ],
)
def test_a_difference_that_is_new_gone_or_changed_fails(name, answers, complaint):
    with pytest.raises(AssertionError, match=complaint):
        compare(name, *answers)
