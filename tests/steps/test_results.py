"""A plugin's step must not pass on a result that says no, or on work that it never did."""

import asyncio
from contextlib import contextmanager

import numpy as np
import pytest

from planrunner import step
from planrunner.engine.step import STEPS


@pytest.fixture
def run_step(run):
    def run_step(function, check=True, options=""):
        step("mine", check=check)(function)
        return run(f"- {{mine: , {options}}}\n- assert: true")

    yield run_step
    STEPS.pop("mine")


@pytest.mark.parametrize(
    "result",
    [
        *(np.False_, np.array(False), np.array([True, False]), np.array([[False]]), np.array([])),
        *(0, "", [], [True, np.False_], (False, "too hot"), {"ok": False}, ValueError("hot")),
    ],
    ids=repr,
)
def test_a_check_that_returns_no_is_an_error(run_step, result):
    run_step(lambda context: result).erred("must raise CheckFailed")


@pytest.mark.parametrize(
    "result", [None, True, np.True_, np.array([True]), np.array([0, 1]), 16, "fine"], ids=repr
)
def test_any_other_result_passes(run_step, result):
    run_step(lambda context: result).passed()


def test_a_zero_that_the_plan_keeps_is_data(run_step):
    run_step(lambda context: 0, options="as: errors").passed()


def test_a_zero_that_the_step_declares_is_data(run_step):
    def count_errors(context) -> int:
        return 0

    run_step(count_errors).passed()


def test_false_is_never_data(run_step):
    run_step(lambda context: np.False_, options="as: ok").erred("must raise CheckFailed")


def generator(context):
    yield


async def coroutine(context):
    await asyncio.sleep(0)


async def async_generator(context):
    yield


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    "function", [generator, coroutine, async_generator, contextmanager(generator)]
)
def test_a_step_whose_body_never_ran_is_an_error(run_step, function, check):
    run_step(function, check).erred("returned its work undone")
