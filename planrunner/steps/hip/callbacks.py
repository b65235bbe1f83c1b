"""Extra handling for callbacks and user objects."""

from collections import Counter
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.engine.callbacks import Callback
from planrunner.engine.context import Context
from planrunner.engine.handles import Handle
from planrunner.hip.kinds import Resource, kinds_in
from planrunner.hip.table import Call
from planrunner.steps.hip.calling import Proceed, around
from planrunner.steps.hip.inputs import Arguments


def _takes_a_callback(call: Call) -> bool:
    kinds = kinds_in(call.inputs.values())
    return any(isinstance(kind, Resource) and kind.noun == "callback" for kind in kinds)


@around(_takes_a_callback)
def _use_its_buffers(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    for callback in [each for each in arguments.handles if isinstance(each, Callback)]:
        if not all(buffer.live for buffer in callback.buffers):
            raise PlanMistake("a buffer of this callback was already freed")
        arguments.handles += callback.buffers
    return proceed(context, arguments)


class UserObject(Handle):
    """A user object, which is live while the plan or a live graph holds a reference to it."""

    def __init__(self, created: Handle, count: int) -> None:
        super().__init__(created.kind, created.value)
        self.references: Counter[Handle | None] = Counter({None: count})
        """Reference counts by graph. The plan's own references are under None."""

    @property
    def live(self) -> bool:
        return any(not holder or holder.live for holder in +self.references)


@around("hipUserObjectCreate")
def _count_references(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    if getattr(arguments.callback, "buffers", None):
        raise PlanMistake("a user object may outlive any buffer; give it a callback with no dst")
    created = proceed(context, arguments)
    if created is None:
        return None
    user_object, gpu = UserObject(created, arguments.count), context.gpu

    def release(value: int) -> None:
        if count := user_object.references[None]:
            gpu.call("hipUserObjectRelease", object=value, count=count)

    context.resources.disown(created)
    return context.resources.own(user_object, release)


def _transfer(
    proceed: Proceed, context: Context, arguments: Arguments, changes: dict[Handle | None, int]
) -> None:
    references = getattr(arguments.object, "references", Counter())
    for holder, change in changes.items():
        if references[holder] + change < 0:
            if not context.expects_status:
                who = "the graph" if holder else "the plan"
                raise PlanMistake(f"count is {-change:,}, but {who} has {references[holder]:,}")
            context.case.tainted = True
    proceed(context, arguments)
    for holder, change in changes.items():
        references[holder] = max(references[holder] + change, 0)


@around("hipUserObjectRetain")
def _retain(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    _transfer(proceed, context, arguments, {None: arguments.count})


@around("hipUserObjectRelease")
def _release(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    _transfer(proceed, context, arguments, {None: -arguments.count})


@around("hipGraphRetainUserObject")
def _retain_for_a_graph(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    moved = arguments.count if arguments.flags == 1 else 0
    _transfer(proceed, context, arguments, {arguments.graph: arguments.count, None: -moved})


@around("hipGraphReleaseUserObject")
def _release_for_a_graph(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    _transfer(proceed, context, arguments, {arguments.graph: -arguments.count})
