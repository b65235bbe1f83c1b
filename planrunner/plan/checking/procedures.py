"""A plan's procedures. Each is checked once, when it is first called."""

from collections.abc import Sequence

from planrunner.core import limits
from planrunner.core.errors import Position
from planrunner.core.text import unknown
from planrunner.engine.program import Procedure
from planrunner.expressions.templates import Template
from planrunner.plan.checking.checker import Checker
from planrunner.plan.checking.names import Names, Symbol
from planrunner.plan.checking.routines import Callee, RoutineBuilder, result_template
from planrunner.plan.imports import Source
from planrunner.plan.models import ProcedureKeys
from planrunner.plan.yaml import Node


class Procedures:
    def __init__(self, checker: Checker, sources: Sequence[Source], shared: Names) -> None:
        self._checker = checker
        self._plan_file = str(sources[-1].path)
        self.definitions = _definitions(checker, sources)
        checker.procedure_names = self.definitions.keys()
        self._shared = shared
        self._built: dict[str, Callee] = {}
        self._building: list[str] = []

    def check_unused(self) -> None:
        for name in self.definitions:
            self._callee(name)

    def find(self, reference: Node) -> Callee | None:
        name = reference.typed
        if name not in self.definitions:
            self._checker.error(reference, unknown("procedure", name, self.definitions))
        elif name in self._building:
            cycle = " -> ".join([*self._building[self._building.index(name) :], name])
            self._checker.error(reference, f"procedures cannot recurse ({cycle}); use `repeat`")
        elif (
            len(self._building) >= limits.PROCEDURE_DEPTH
            or self._callee(name).traits.call_depth >= limits.PROCEDURE_DEPTH
        ):
            message = f"procedures call each other more than {limits.PROCEDURE_DEPTH} deep"
            self._checker.stop(reference, f"{message}; merge some of them")
        else:
            return self._callee(name)
        return None

    def _callee(self, name: str) -> Callee:
        if name not in self._built:
            self._building.append(name)
            self._built[name] = self._build(name, self.definitions[name])
            self._building.pop()
        return self._built[name]

    def _build(self, name: str, node: Node) -> Callee:
        checker = self._checker
        reads_before = checker.gpu_fact_reads
        node = checker.keys(ProcedureKeys, node, f"the procedure {name}")
        checker.values(ProcedureKeys, node, node.data())
        keys = node.entries
        params, defaults = self._params(keys.get("params"))
        names = self._shared | params
        imported_file = "" if node.position.file == self._plan_file else node.position.file
        builder = RoutineBuilder(checker, self.find, self._shared, imported_file)
        steps = builder.build(keys.get("steps"), names)
        result = result_template(checker, keys["result"], names) if "result" in keys else None
        builder.traits.reads_gpu_facts |= checker.gpu_fact_reads > reads_before
        procedure = Procedure(name, defaults, steps, result, builder.outline)
        return Callee(procedure, params, builder.traits)

    def _params(self, node: Node | None) -> tuple[Names, dict[str, Template]]:
        if node is None:
            return {}, {}
        if isinstance(node.value, dict):
            written = [(name, node.key_positions[name]) for name in node.entries]
        else:
            written = [(item.data(), item.position) for item in node.one_or_many]
        params = {name: Symbol() for name, where in written if self._checker.name(name, where)}
        defaults = {
            name: self._checker.template(default, self._shared)
            for name, default in node.entries.items()
            if not default.is_blank
        }
        return params, defaults


def _definitions(checker: Checker, sources: Sequence[Source]) -> dict[str, Node]:
    """Collect every file's procedures.

    Redefining one is an error, since it would change what an imported file's own calls do.
    """
    definitions: dict[str, Node] = {}
    first_at: dict[str, Position] = {}
    for mapping in (source.keys["procedures"] for source in sources if "procedures" in source.keys):
        for key, node in mapping.entries.items():
            name, position = str(key), mapping.key_positions[key]
            if (first := first_at.setdefault(name, position)) != position:
                checker.error(position, f"the procedure {name} is also at {first}; rename one")
            definitions.setdefault(name, node)
    return definitions
