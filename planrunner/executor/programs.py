"""The checked tests of a run, as its workers get them."""

from __future__ import annotations

import pickle
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from planrunner.core.records import StepOutline
from planrunner.engine.program import Block

if TYPE_CHECKING:
    from planrunner.plan.checking.routines import Traits


class Program(NamedTuple):
    """What all the cases of one test share."""

    steps: Block
    outline: list[StepOutline]
    traits: Traits
    params: dict[str, Any]
    folder: Path


class Programs(dict[str, Program]):
    """Programs by test id. A spawned worker unpickles, and so compiles, only those it runs."""

    @cached_property
    def _pickled(self) -> dict[str, bytes]:
        return {test: _pickle(program) for test, program in self.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Programs, (), {"_pickled": self._pickled}

    def __missing__(self, test: str) -> Program:
        return self.setdefault(test, pickle.loads(self._pickled[test]))


def _pickle(program: Program) -> bytes:
    # Pickling the `Traits` class would make the worker import YAML and the plan checker.
    plain = cast("Traits", SimpleNamespace(**asdict(program.traits)))
    return pickle.dumps(program._replace(traits=plain))
