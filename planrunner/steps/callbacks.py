"""Callbacks, for streams, host nodes and user objects to run."""

from typing import Annotated

from planrunner.core.errors import CheckFailed, PlanMistake
from planrunner.core.text import count
from planrunner.core.values import describe
from planrunner.engine.arguments import Count, Duration
from planrunner.engine.callbacks import Callback
from planrunner.engine.context import Context
from planrunner.engine.handles import FROM_A_STEP, HostBuffer
from planrunner.engine.kinds import Kind
from planrunner.steps.registry import step


def _callback(value: object) -> Callback:
    if not isinstance(value, Callback):
        raise PlanMistake(f"expected the result of callback.create, not {describe(value)}")
    return value


Created = Annotated[Callback, Kind("The result of callback.create.", FROM_A_STEP, _callback)]


@step("callback.create", has_status=False)
def create(
    context: Context,
    sleep: Duration = 0,
    dst: HostBuffer | None = None,
    src: HostBuffer | None = None,
) -> Callback:
    """Make a callback that counts its runs. It lasts until the end of the case.

    Its `.calls` is how many times it has run so far. `.order` lists each run's position among the
    runs of all the case's callbacks, from 0. `.statuses` lists the status that each run received,
    when added by hip.stream_add_callback.

    sleep: How long each run takes.
    dst: Each run copies `src` to this buffer, to record its contents or to feed later work.
    src: A host buffer, read as each run ends.
    """
    buffers = [each for each in (dst, src) if each]
    if len(buffers) == 1:
        raise PlanMistake("give both dst and src, or neither")
    if dst and src and src.size > dst.size:
        raise PlanMistake(f"the {src.size:,} bytes of src overrun the {dst.size:,} of dst")
    callback = Callback(context.case.callback_turns, sleep, buffers)
    return context.resources.own(callback, lambda _: callback.retire())


@step("callback.expect", check=True, has_status=False)
def expect(context: Context, callback: Created, calls: Count = 1, within: Duration = 0) -> None:
    """Check how often a callback has run.

    within: How long to wait for that many runs. Nothing else waits for a user object's callback.
    """
    callback.wait_for(calls, within)
    if (found := callback.calls) != calls:
        message = f"the callback has run {count(found, 'time')}, wanted {calls:,}"
        raise CheckFailed(message, expected=calls, actual=found)
