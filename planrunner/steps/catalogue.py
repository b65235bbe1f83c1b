"""The steps by family, and finding one by its name, its C name or a word."""

import sys
from typing import NamedTuple

from planrunner.engine.step import STEPS, Step
from planrunner.steps.hip.named import CallStep

_CALLS = "planrunner.hip.calls."


class Family(NamedTuple):
    module: str
    steps: list[Step]

    @property
    def is_of_calls(self) -> bool:
        return self.module.startswith(_CALLS)

    @property
    def name(self) -> str:
        """A unique name that is safe to use as a file name."""
        last = self.module.rpartition(".")[2].replace("_", "-")
        return f"hip-{last}" if self.is_of_calls else last

    @property
    def title(self) -> str:
        about = (sys.modules[self.module].__doc__ or self.module).strip().splitlines()[0]
        return about.partition(". ")[0].rstrip(".")


def c_name(step: Step) -> str | None:
    return step.call.name if isinstance(step, CallStep) else None


def families() -> list[Family]:
    """Group the steps into families, with those of HIP calls last.

    A step in the same module as a family's wrappers belongs to that family.
    """
    by_module: dict[str, list[Step]] = {}
    for step in STEPS.values():
        of_calls = step.family.replace("planrunner.steps.hip.", _CALLS)
        by_module.setdefault(of_calls if of_calls in sys.modules else step.family, []).append(step)
    found = [Family(*each) for each in by_module.items()]
    return sorted(found, key=lambda family: family.module if family.is_of_calls else "")


def steps_named(name: str) -> list[Step]:
    """Find a step by its name or C function, or all the steps of a group such as `buffer`."""
    return [
        step
        for step in STEPS.values()
        if f"{step.name}.".startswith(f"{name}.") or name.lower() == (c_name(step) or "").lower()
    ]


def family_named(name: str) -> Family | None:
    word = name.lower().replace("_", "-")
    return next((each for each in families() if each.name in (word, f"hip-{word}")), None)


def steps_about(word: str) -> list[Step]:
    return [
        step
        for step in STEPS.values()
        if word.lower() in f"{step.name} {c_name(step) or ''} {step.description}".lower()
    ]
