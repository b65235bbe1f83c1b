"""The keys of a GPU's `health` in a topology file. They are those that `gpu.health` gives."""

from typing import Annotated, Any, get_type_hints

from pydantic import Field, create_model

from planrunner.core.errors import PlanMistake
from planrunner.core.spelling import Vocabulary
from planrunner.core.values import as_text
from planrunner.engine.arguments import Boolean, Count, Number, Text, word_kind
from planrunner.engine.kinds import Kind
from planrunner.gpu.health.record import THROTTLING, Health, Identity, PcieLink
from planrunner.plan import pasted
from planrunner.plan.models import Keys

Address = Annotated[str, Kind("", {}, pasted.pci_address)]
_KINDS: dict[object, Any] = {
    int | None: Count,
    float | None: Number,
    bool | None: Boolean,
    str | None: Address,
    list[str] | None: list[Text],
}


def _absolute(value: object) -> str:
    if not (path := as_text(value)).startswith("/"):
        raise PlanMistake(f"expected a path from the root, such as /sys/..., not {path!r}")
    return path


def _lines(value: object) -> tuple[str, ...]:
    """A list of lines, or dmesg's output pasted as one block."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict) for item in items):
        raise PlanMistake(
            "a line with a colon needs quotes, or paste them all under `kernel_log: |`"
        )
    return tuple(line for item in items for line in as_text(item).splitlines())


Lines = Annotated[tuple[str, ...], Kind("", {}, _lines)]
Files = dict[Annotated[str, Kind("", {}, _absolute)], Text]


def _optional_keys(record: type) -> dict[str, Any]:
    hints = get_type_hints(record).items()
    return {name: (_KINDS[hint] | None, None) for name, hint in hints if hint in _KINDS}


def _health_keys() -> dict[str, Any]:
    keys = _optional_keys(Health)
    for name in ("pci", *Identity._fields):  # The GPU itself has these.
        del keys[name]
    counters = tuple(name for name, hint in get_type_hints(Health).items() if hint == int | None)
    counter = Annotated[str, word_kind("", Vocabulary("counter", counters))]
    reason = Annotated[str, word_kind("", Vocabulary("reason", THROTTLING))]
    return keys | {
        "used_bytes": (Annotated[int, Kind("", {}, pasted.size)] | None, None),
        "throttling": (list[reason] | None, None),
        "pcie": (list[Any], Field([])),
        "rising": (dict[counter, Count], Field({})),
    }


HealthKeys: type[Keys] = create_model("HealthKeys", __base__=Keys, **_health_keys())
LinkKeys: type[Keys] = create_model("LinkKeys", __base__=Keys, **_optional_keys(PcieLink))
