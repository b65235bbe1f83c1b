"""The calls that take or fill lists of nodes. A plan never has to count them."""

from functools import partial
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.engine.captures import adopt_node
from planrunner.engine.context import Context
from planrunner.engine.handles import Handle
from planrunner.hip.calls import CALLS
from planrunner.hip.kinds import Count, Fills
from planrunner.steps.hip.calling import Proceed, around, make_call
from planrunner.steps.hip.inputs import Arguments
from planrunner.steps.hip.named import replaces

FILLING = (
    "hipGraphGetNodes",
    "hipGraphGetRootNodes",
    "hipGraphGetEdges",
    "hipGraphNodeGetDependencies",
    "hipGraphNodeGetDependentNodes",
)
Room = Count("How many to ask for. By default, as many as there are.", default=None)


def lists_of(function: str) -> list[str]:
    return [name for name, kind in CALLS[function].outputs.items() if isinstance(kind, Fills)]


def _whole_list(function: str, context: Context, count: int | None = None, **given: Any) -> Any:
    """Ask for the length, as a C program does, and then for the items."""
    names = lists_of(function)
    if count is None:
        count = make_call(context, function, **given | dict.fromkeys(names), count=0).count
        if not count:
            return []
    found = make_call(context, function, **given, count=count)
    lists = [getattr(found, name) or [] for name in names]
    return lists[0] if len(lists) == 1 else [list(edge) for edge in zip(*lists, strict=False)]


for _function in FILLING:
    _name, _kind = next(iter(CALLS[_function].inputs.items()))
    replaces(_function, list, **{_name: _kind}, count=Room)(partial(_whole_list, _function))


@around(*FILLING)
def _adopt_the_nodes(proceed: Proceed, context: Context, arguments: Arguments) -> Any:
    """Register captured or cloned nodes, which are first seen here, as owned by their graph."""
    found = proceed(context, arguments)
    graph = arguments.graph if "graph" in arguments else arguments.node.parent
    for name in ("nodes", "sources", "targets"):
        for node in getattr(found, name, None) or ():
            if isinstance(node, Handle):
                adopt_node(context.resources, node.value, graph)
    return found


@around("hipGraphAddDependencies", "hipGraphRemoveDependencies")
def _pair_them_up(proceed: Proceed, context: Context, arguments: Arguments) -> None:
    sources, targets = arguments.sources, arguments.targets
    if sources is not None and targets is not None and len(sources) != len(targets):
        raise PlanMistake(
            f"sources has {len(sources):,} and targets has {len(targets):,}; "
            "each edge needs a node in both"
        )
    proceed(context, arguments)
