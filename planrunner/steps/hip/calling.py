"""Makes a HIP call for a plan, applying its guards and tracking what it creates and frees."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, TypeVar

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.engine.context import Context
from planrunner.engine.handles import NULL, Buffer, Handle
from planrunner.hip.calls import CALLS
from planrunner.hip.kinds import REQUIRED, Bytes, Frees, Resource, Values
from planrunner.hip.resources import Stream
from planrunner.hip.table import Call
from planrunner.steps.hip.inputs import Arguments, Fields
from planrunner.steps.hip.outputs import result_maker

Proceed = Callable[[Context, Arguments], Any]
Wrapper = TypeVar("Wrapper", bound=Callable[[Proceed, Context, Arguments], Any])

_WRAPPERS: list[tuple[Callable[[Call], bool], Callable[..., Any]]] = []


def around(*which: str | Callable[[Call], bool]) -> Callable[[Wrapper], Wrapper]:
    """Register a wrapper for the calls that have these C names or satisfy these predicates.

    The wrapper takes `(proceed, context, arguments)`, and gives the step's result.
    """
    tests = [CALLS[each].__eq__ if isinstance(each, str) else each for each in which]

    def register(wrapper: Wrapper) -> Wrapper:
        _WRAPPERS.append((lambda call: any(test(call) is True for test in tests), wrapper))
        return wrapper

    return register


def make_call(context: Context, function: str, /, **given: Any) -> Any:
    """Make a call from a hand-written step. Pass the values as they are parsed from a plan."""
    return caller_for(CALLS[function]).run(context, given)


def stream_argument(call: Call) -> str | None:
    """The name of the argument that is the stream for the call's work."""
    streams = (
        n for n, k in call.inputs.items() if isinstance(k, Resource) and k.noun == Stream.noun
    )
    return next(streams, None)


class Caller:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._fields = Fields(call.inputs)
        self._freed = next((n for n, kind in call.inputs.items() if isinstance(kind, Frees)), None)
        self._stream = stream_argument(call)
        self._is_queued = call.is_queued or bool(self._stream)
        self._result = result_maker(call) if call.outputs or call.returns else None
        self._proceed: Proceed = self._make
        if call.explains_failure:
            self._proceed = self._make_and_explain
        wrappers = [wrapper for applies, wrapper in _WRAPPERS if applies(call)]
        for wrapper in wrappers:
            self._proceed = partial(wrapper, self._proceed)
        is_special = wrappers or call.needs or call.taints or call.explains_failure
        self.run = self._run if is_special or not _is_simple(call) else self._simple_run()

    def _simple_run(self) -> Callable[[Context, Mapping[str, Any]], Any]:
        """Build a fast path for a simple call.

        It equals `_run`, and takes two thirds of the time, which matters in tight loops.
        """
        call, freed, result = self._call, self._freed, self._result
        handles = [name for name, kind in call.inputs.items() if isinstance(kind, Resource | Frees)]

        def run(context: Context, given: Mapping[str, Any]) -> Any:
            values = dict(given)
            for name in handles:
                context.admit(name, given[name])
                values[name] = given[name].value
            if freed:
                outputs = self._free(context, given[freed], values)
            else:
                outputs = context.gpu.invoke(call, values)
            return result(context, outputs, Values(given)) if result else None

        return run

    def _run(self, context: Context, given: Mapping[str, Any]) -> Any:
        arguments = Arguments()
        arguments.context, arguments.handles = context, []
        self._fields.complete(arguments, arguments, given)
        try:
            return self._proceed(context, arguments)
        except CallFailed as failure:
            # Guards and wrappers make calls too. If the runtime failed to start, every call returns
            # that status.
            failure.is_incidental = failure.call not in (self._call.name, "hipInit")
            raise

    def _make(self, context: Context, arguments: Arguments) -> Any:
        call = self._call
        if call.needs and not context.devices.has(call.needs, context.device):
            raise Unsupported(f"{call.name} needs {call.needs}, which GPU {context.device} lacks")
        if call.taints:
            context.case.tainted = True
        values = self._fields.lower(context, arguments)
        if self._freed:
            outputs = self._free(context, arguments[self._freed], values)
        else:
            outputs = context.gpu.invoke(call, values)
        if self._is_queued and len(arguments.handles) > bool(self._stream):
            stream = arguments[self._stream] if self._stream else NULL
            context.note_queued(arguments.handles, stream)
        return self._result(context, outputs, arguments) if self._result else None

    def _make_and_explain(self, context: Context, arguments: Arguments) -> Any:
        try:
            return self._make(context, arguments)
        except CallFailed as failure:
            if failure.result and self._result:
                failure.result = self._result(context, failure.result, arguments)
            raise

    def _free(self, context: Context, handle: Handle, values: dict[str, Any]) -> Any:
        if isinstance(handle, Buffer):
            with context.freeing(handle):
                outputs = context.gpu.invoke(self._call, values)
            handle = handle.allocation
        else:
            if handle.is_the_runtimes:
                context.case.tainted = True
            outputs = context.gpu.invoke(self._call, values)
        context.resources.disown(handle)
        return outputs


def _is_simple(call: Call) -> bool:
    """Whether the call takes no input, or one required size or handle that is not a buffer."""
    kinds = [kind.of if isinstance(kind, Frees) else kind for kind in call.inputs.values()]
    return len(kinds) < 2 and all(
        type(kind) in (Resource, Bytes) and kind.default is REQUIRED for kind in kinds
    )


caller_for = cache(Caller)
