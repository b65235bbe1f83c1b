"""What a `spawn` asks of its worker, and what may cross between the two processes."""

from __future__ import annotations

import re
from typing import Annotated, Any, NamedTuple

from planrunner.core.errors import PlanMistake
from planrunner.core.idlist import parse_id_list
from planrunner.core.values import as_text, describe, leaves, show
from planrunner.engine.arguments import whole_number
from planrunner.engine.handles import Handle
from planrunner.engine.kinds import Form, Kind
from planrunner.engine.program import Block
from planrunner.expressions.templates import Template

HANDLES_STAY = (
    "a buffer or handle means nothing in another process; "
    "pass what hip.ipc_get_mem_handle or another export gives for it"
)
_gpu_number = whole_number(0, 1 << 16)


class Descriptor(int):
    """An open file that a call exported. A spawned process has it under the same number."""


class Spawn(NamedTuple):
    steps: Block
    names: dict[str, Any]
    env: dict[str, str | None]
    visible_gpus: tuple[int, ...] | None
    result: Template | None


def descriptors_in(value: object) -> list[int]:
    return sorted({leaf for leaf in leaves(value) if isinstance(leaf, Descriptor)})


def check_plain(name: str, value: object) -> None:
    for leaf in leaves(value):
        if isinstance(leaf, Handle):
            raise PlanMistake(f"{name} holds {show(leaf)}, and {HANDLES_STAY}")
        if not isinstance(leaf, str | bytes | int | float | None):
            raise PlanMistake(
                f"{name} holds {describe(leaf)}, and only numbers, text, lists and mappings can "
                "go to another process; pass the fields that are needed"
            )


def _environment(value: object) -> dict[str, str | None]:
    if not isinstance(value, dict):
        raise PlanMistake(f"expected a mapping of variables to values, not {describe(value)}")
    changes = {str(name): None if text is None else as_text(text) for name, text in value.items()}
    for name, text in changes.items():
        if not name or "=" in name or re.search("[\0\ud800-\udfff]", f"{name}{text}"):
            raise PlanMistake(f"{show(name)} with {show(text)} cannot be put in an environment")
    return changes


def _gpu_numbers(value: object) -> tuple[int, ...]:
    if isinstance(value, str):
        return tuple(gpu for part in value.split(",") for gpu in parse_id_list(part))
    return tuple(map(_gpu_number, value if isinstance(value, list) else [value]))


_VARIABLES = {
    "type": "object",
    "additionalProperties": {"type": ["string", "number", "boolean", "null"]},
}
Environment = Annotated[dict[str, str | None], Kind("", _VARIABLES, _environment, Form.TEXT)]
GpuNumbers = Annotated[
    tuple[int, ...], Kind("", {"type": ["integer", "array", "string"]}, _gpu_numbers)
]
