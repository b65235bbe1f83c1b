"""Control: names, conditions, loops, threads, processes and procedures."""

import time
from collections.abc import Iterable, Sequence
from itertools import count, takewhile
from threading import Event
from typing import Annotated, Any

from planrunner.core import limits
from planrunner.core.errors import PlanMistake, Unsupported
from planrunner.core.idlist import name_ids
from planrunner.core.values import describe, in_order
from planrunner.engine.arguments import Boolean, Duration, Name, Text, whole_number
from planrunner.engine.barrier import Cancelled
from planrunner.engine.context import Context
from planrunner.engine.kinds import Form, Kind
from planrunner.engine.program import Block, NativeLoop, Procedure
from planrunner.engine.spawning import Environment, GpuNumbers, Spawn, check_plain
from planrunner.engine.threads import ThreadGroup
from planrunner.engine.trail import Pass
from planrunner.expressions import Scope
from planrunner.expressions.templates import Template
from planrunner.steps.checks import Conditions
from planrunner.steps.registry import step

_parse_count = whole_number(0, (1 << 63) - 1)


def parse_items(value: object) -> Sequence[Any]:
    if isinstance(value, list | set):
        return in_order(value) if isinstance(value, set) else value
    if isinstance(value, int | float):
        return range(_parse_count(value))
    raise PlanMistake(f"expected a list or a count, not {describe(value)}")


def _thread_items(value: object) -> Sequence[Any]:
    items = parse_items(value)
    if not 0 < len(items) <= limits.THREADS:
        raise PlanMistake(
            f"it would start {len(items):,} threads; it takes 1 to {limits.THREADS:,}"
        )
    return items


Items = Annotated[
    Sequence[Any], Kind("A list, or a count.", {"type": ["array", "integer"]}, parse_items)
]
ThreadItems = Annotated[
    Sequence[Any], Kind("A list, or a count.", {"type": ["array", "integer"]}, _thread_items)
]
Steps = Annotated[Block, Kind("The steps inside.", {"type": "array"}, form=Form.STEPS)]
Result = Annotated[Template, Kind("What each pass gives.", {}, form=Form.DEFERRED)]
Bindings = Annotated[
    dict[str, Template], Kind("Names and their values.", {"type": "object"}, form=Form.BINDINGS)
]
Callee = Annotated[Procedure, Kind("Its name.", {"type": "string"}, form=Form.PROCEDURE)]


def _scope_for(context: Context, name: str | None, item: object) -> Scope:
    return Scope(context.scope, **{name: item}) if name else Scope(context.scope)


def _evaluate(context: Context, steps: Block, scope: Scope, result: Template | None) -> Any:
    context.run(steps, scope)
    return result.evaluate(scope) if result else None


@step("let", has_status=False)
def let(context: Context, values: Bindings) -> None:
    """Bind names, in order: `let: {half: $(size // 2)}`."""
    for name, value in values.items():
        context.scope[name] = value.evaluate(context.scope)


@step("when", has_status=False, shares_scope=True)
def when(context: Context, condition: Conditions, steps: Steps, else_: Steps | None = None) -> None:
    """Run steps if a condition holds, and others if not. Names that they bind stay bound.

    condition: A condition, or a list of them that must all hold.
    else: The steps to run otherwise.
    """
    holds = all(each.holds(context.scope) for each in condition)
    context.run(steps if holds else else_ or (), context.scope)


@step("repeat", one_of=("in", "duration"), has_status=False)
def repeat(
    context: Context,
    *,
    for_: Name | None = None,
    in_: Items | None = None,
    duration: Duration | None = None,
    steps: Steps,
    result: Result | None = None,
    native: Boolean = False,
) -> Any:
    """Run steps once for each item, or again and again for a time. Gives the list of results.

    for: The variable that holds the item, or the number of the pass.
    duration: Keep starting passes until this much time has gone. The first always runs.
    native: Run the loop as compiled code, so that threads really overlap inside the runtime. It
        then gives the number of passes, and takes no `result`.
    """
    if native:
        run = context.case.services.run_native
        assert run, "every worker offers it"
        return run(context, NativeLoop(steps, for_, in_, duration))
    items: Iterable[Any] | None = in_
    if items is None:
        deadline = time.monotonic() + (duration or 0)
        items = takewhile(lambda number: number == 0 or time.monotonic() < deadline, count())
    trail, total, results = context.trail, None if in_ is None else len(in_), []
    for number, item in enumerate(items):
        context.trail = (*trail, Pass("pass", number, total, for_, item))
        results.append(_evaluate(context, steps, _scope_for(context, for_, item), result))
    return results


@step("parallel", has_status=False)
def parallel(
    context: Context,
    *,
    for_: Name | None = None,
    in_: ThreadItems,
    steps: Steps,
    result: Result | None = None,
) -> list[Any]:
    """Run steps on a thread for each item, all started together. Gives the list of results.

    Each thread begins with its parent's memory policy, CPUs and device.

    for: The variable that holds the thread's item.
    """
    scopes = [_scope_for(context, for_, item) for item in in_]
    device = context.device if context.case.devices_used else None
    numbers = {id(scope): number for number, scope in enumerate(scopes)}

    def body(child: Context) -> Any:
        child.trail, number = context.trail, numbers[id(child.scope)]
        if for_:  # A failure names its thread in any case, but not the thread's item.
            child.trail += (Pass("thread", number, len(in_), for_, in_[number]),)
        return _evaluate(child, steps, child.scope, result)

    group = ThreadGroup(context.case, scopes, context, device)
    group.run(body)
    if context.case.ending:
        raise Cancelled
    return group.results


@step("barrier", has_status=False)
def barrier(context: Context, name: Text = "") -> None:
    """Wait until every sibling thread is here.

    name: If given, it is an error for a sibling to wait at a barrier with another name.
    """
    context.barrier.wait(name)


@step("spawn", has_status=False)
def spawn(
    context: Context,
    *,
    steps: Steps,
    with_: dict[str, Any] | None = None,
    env: Environment | None = None,
    visible_gpus: GpuNumbers | None = None,
    result: Result | None = None,
) -> Any:
    """Run steps in a second process, and wait for it to exit. A failure there ends the case.

    The steps see only `with`, the plan's params and `machine`. They start on GPU 0.

    with: Variables to pass to the steps: plain data, IPC handles and exported descriptors.
    env: Changes to the environment. null unsets a variable.
    visible_gpus: The GPUs that the process sees, chosen from those that this process sees.
    result: The value to return, which must be plain data.
    """
    for name, value in (with_ or {}).items():
        check_plain(f"with: {name}", value)
    present = range(len(context.machine.gpus))
    if missing := set(visible_gpus or ()).difference(present):
        raise PlanMistake(
            f"visible_gpus names {name_ids('GPU', missing)}, "
            f"and this process has {name_ids('GPU', present)}"
        )
    start = context.case.services.spawn
    assert start, "every worker offers it"
    return start(context, Spawn(steps, with_ or {}, env or {}, visible_gpus, result))


@step("call", has_status=False)
def call(context: Context, procedure: Callee, with_: dict[str, Any] | None = None) -> Any:
    """Run one of the plan's procedures, or an imported one, and give its result.

    with: A value for each of its params.
    """
    assert context.step is not None
    outer_base, context.base = context.base, context.step + 1
    shared = context.case.globals
    defaults = {name: value.evaluate(shared) for name, value in procedure.defaults.items()}
    scope = Scope(shared | defaults | (with_ or {}))
    result = _evaluate(context, procedure.steps, scope, procedure.result)
    context.base = outer_base
    return result


@step("timed", has_status=False, shares_scope=True)
def timed(context: Context, steps: Steps) -> float:
    """Run steps, and give the seconds that they took. Names that they bind stay bound."""
    start = time.perf_counter()
    context.run(steps, context.scope)
    return time.perf_counter() - start


@step("skip", has_status=False)
def skip(context: Context, reason: Text) -> None:
    """End the case as skipped. This step usually has an `if`.

    reason: Why the case does not apply here.
    """
    raise Unsupported(reason)


@step("sleep", has_status=False)
def sleep(context: Context, duration: Duration) -> None:
    """Wait for a length of time."""
    ended = Event()
    context.case.on_end(ended.set)
    ended.wait(duration)
    context.case.forget(ended.set)
