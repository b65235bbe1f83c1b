"""The tests as their plans wrote them, so that a report needs no plan."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class StepOutline:
    """A step as the plan wrote it. A test's steps are numbered by their place in its outline."""

    name: str
    arguments: str
    line: int
    depth: int
    """How many steps, such as `repeat` and `call`, enclose it."""
    label: str = ""
    file: str = ""
    """The imported file that contains the step. Empty for the test's own file."""
    options: dict[str, str] = field(default_factory=dict)
    """The keys beside it, as written: `if`, `as`, `expect_status` and `label`."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"line {self.line}"


@dataclass(frozen=True, slots=True)
class TestOutline:
    __test__ = False  # for pytest, which collects by name

    id: str
    """`plan/test`."""
    description: str
    file: str
    line: int
    tags: list[str]
    axes: list[str]
    fingerprint: str
    steps: list[StepOutline]
    surroundings: str = ""
    """A digest of the variables and installed programs that it uses. Hosts may differ in it."""
    gpu_axes: list[str] | None = None
    """The axes whose values are GPUs' numbers. Older journals do not say."""
    labels: dict[str, list[str]] = field(default_factory=dict)
    """Under `--shuffle`: each axis's labels in the plan's order, which the cases do not show."""
    is_exportable: bool = False
    """Whether every step can be translated to C++."""
