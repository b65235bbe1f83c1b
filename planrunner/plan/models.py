"""The keys of a plan. These models validate them, and give the JSON Schema.

Each nested mapping is validated apart, so that one mistake does not hide the others.
"""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from planrunner.core import limits
from planrunner.core.errors import PlanMistake
from planrunner.core.spelling import Vocabulary
from planrunner.core.values import as_text, show
from planrunner.engine.arguments import (
    Boolean,
    Count,
    Text,
    Timeout,
    integer_kind,
    word_kind,
)
from planrunner.engine.kinds import Form, Kind
from planrunner.engine.spawning import Environment, GpuNumbers
from planrunner.plan.param_types import PARSERS
from planrunner.steps.other_programs import Texts, parse_texts

PLAN_VERSION = 1
TEST_AXIS = "test"
"""The axis of a suite's inner tests."""


def _version(value: object) -> int:
    if value not in (PLAN_VERSION, str(PLAN_VERSION)) or isinstance(value, bool):
        raise PlanMistake(
            f"this planrunner reads plans of version {PLAN_VERSION}, not {show(value)}; "
            "upgrade it, or correct the version"
        )
    return PLAN_VERSION


def _title(value: object) -> str:
    if not (text := as_text(value)).strip():
        raise PlanMistake("it cannot be empty")
    return text


def _word_of_a_command(value: object) -> str:
    return parse_texts(as_text(value))[0]


def _markers(value: object) -> tuple[str, ...]:
    if not all(map(str.strip, markers := parse_texts(value))):
        raise PlanMistake("blank text is in any output, and would skip every test")
    return markers


def _choice(noun: str, *names: str) -> Kind:
    return word_kind("", Vocabulary(noun, names))


_SCALAR = ["string", "number", "boolean"]
_TYPE: dict[str, Any] = {"enum": list(PARSERS)}
Title = Annotated[str, Kind("", {"type": _SCALAR}, _title, Form.TEXT)]
Word = Annotated[str, Kind("", {"type": _SCALAR}, _word_of_a_command, Form.TEXT)]
Markers = Annotated[tuple[str, ...], Kind("", {"type": ["array", "string"]}, _markers, Form.TEXT)]
Condition = Annotated[Any, Kind("", {"type": ["string", "boolean"]}, form=Form.CONDITIONS)]
System = Annotated[str, _choice("system", "linux", "windows", "darwin")]
StepList = Annotated[list[Any], Field(min_length=1)]


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Computed(Keys):
    """Keys whose values may be expressions."""


class Requires(Computed):
    gpus: Count = Field(0, description="At least this many GPUs.")
    memory_nodes: Count = Field(0, description="At least this many usable nodes with memory.")
    pools: Boolean = Field(False, description="Every GPU supports memory pools.")
    vendor: Annotated[str, _choice("vendor", "amd", "nvidia")] | None = Field(
        None, description="The GPUs' vendor. The simulator's is amd."
    )
    os: System | None = Field(None, description="The operating system.")


class Skip(Computed):
    if_: Condition = Field(True, alias="if", description="When this applies. By default, always.")
    reason: Title = Field(description="Why. Reports show it.")


class Xfail(Skip):
    match: Text = Field("", description="Text that the failure's message must hold.")
    status: Annotated[str, _choice("status", "failed", "error")] = Field(
        "failed", description="`error` for a known crash or hang."
    )


class SuiteKeys(Computed):
    kind: Annotated[str, _choice("kind", "catch2", "gtest", "ctest")] = Field(
        description="The program's test framework."
    )
    path: Word = Field(
        description="The program, or CTest's build folder, from where planrunner is started."
    )
    filter: Word = Field("", description="Which of its tests, in the framework's own syntax.")
    cwd: Word | None = Field(None, description="Where it starts. By default, in its own folder.")
    args: Texts = Field((), description="More arguments, for listing and for running.")
    skip_if_output: Markers = Field(
        (), description="A test that prints this text, or one of these, and does not fail, skips."
    )


class Settings(Computed):
    """How one case runs."""

    device: Annotated[int, integer_kind("", 0, 1 << 16)] | None = Field(
        None, description="The GPU that every thread starts on."
    )
    threads: Annotated[int, integer_kind("", 1, limits.THREADS)] = Field(
        1, description="Run the steps on this many threads at once, each numbered by `thread`."
    )
    env: Environment = Field({}, description="The worker's environment. null unsets a variable.")
    visible_gpus: GpuNumbers | None = Field(
        None, description="The GPUs that the worker sees, of those that planrunner sees."
    )
    isolation: Annotated[str, _choice("isolation", "shared", "process")] = Field(
        "shared", description="`process` starts a new worker for each case."
    )
    exclusive: Boolean = Field(False, description="Nothing else runs meanwhile, despite --jobs.")
    timeout: Timeout = Field(60.0, description="How long a case may take.")


class TestKeys(Settings):
    name: Title = Field(description="Part of each case's id.")
    description: Text = Field("", description="What the test proves.")
    tags: SkipValidation[list[Text] | Text] = Field([], description="For --tag.")
    requires: SkipValidation[Requires | None] = Field(
        None, description="What the machine must have. If it does not, the test is skipped."
    )
    matrix: dict[Any, Any] = Field(
        {}, description="Each axis's values: a list, or an expression that may use earlier axes."
    )
    include: SkipValidation[list[dict[str, Any]] | dict[str, Any]] = Field(
        [], description="Whole extra rows."
    )
    exclude: SkipValidation[list[dict[str, Any] | Condition] | dict[str, Any] | Condition] = Field(
        [], description="Partial rows or conditions. Rows that match are left out."
    )
    coverage: Annotated[str, _choice("coverage", "full", "pairwise")] = Field(
        "full", description="`pairwise` runs only enough rows to hold every pair of values."
    )
    let: dict[Any, Any] = Field({}, description="Names worked out for each case, in order.")
    skip: SkipValidation[list[Skip] | Skip] = Field([], description="When a case does not apply.")
    xfail: SkipValidation[list[Xfail] | Xfail] = Field(
        [], description="When a case is known to fail. If it then passes, it fails."
    )
    steps: StepList = Field(
        [], description="What each case does. With `suite`, it does them first."
    )
    suite: SkipValidation[SuiteKeys | None] = Field(
        None, description="A test program. Each of its tests is a case, on a last axis, `test`."
    )


class ProcedureKeys(Keys):
    description: Text = Field("", description="What the procedure does.")
    params: SkipValidation[list[str] | dict[str, Any]] = Field(
        [], description="Its arguments: a list of names, or a mapping of names to defaults."
    )
    steps: StepList = Field(description="What it does.")
    result: Any = Field(None, description="What `call` gives.")


class ParamKeys(Keys):
    name: Title = Field(description="What expressions and --set call it.")
    description: Text = Field("", description="What it is for.")
    type: Any = Field(
        None,
        description="What values it takes. In brackets, a list of them.",
        json_schema_extra={"anyOf": [_TYPE, {"type": "array", "items": _TYPE, "maxItems": 1}]},
    )
    default: Any = Field(None, description="Its value unless one is given. By default, null.")
    choices: list[Any] = Field([], min_length=1, description="The only values that it takes.")
    min: Any = Field(None, description="The least value that it takes.")
    max: Any = Field(None, description="The greatest value that it takes.")
    nullable: Boolean = Field(False, description="It takes null, though its default is not null.")


class LibraryKeys(Keys):
    """A file that is imported. It may be a whole plan, whose tests are then left alone."""

    version: Annotated[int, Kind("", {"enum": [PLAN_VERSION, str(PLAN_VERSION)]}, _version)] = (
        Field(PLAN_VERSION, description="The version of the plan language.")
    )
    name: Title = Field("", description="The first part of each case's id. By default, the file's.")
    description: Text = Field("", description="What the plan proves.")
    import_: SkipValidation[list[Text] | Text] = Field(
        [], alias="import", description="Files whose procedures and params this one uses."
    )
    params: SkipValidation[dict[str, Any] | list[ParamKeys]] = Field(
        {}, description="Values that --set and --params can replace."
    )
    expect_machine: SkipValidation[list[Condition] | Condition] = Field(
        [], description="Conditions on the machine. A false one fails the run, with exit status 3."
    )
    procedures: dict[Any, Any] = Field({}, description="Named lists of steps, for `call`.")
    defaults: dict[Any, Any] = Field({}, description="Keys for each test that does not set them.")
    tests: list[Any] = Field([], description="The tests.")


class PlanKeys(LibraryKeys):
    tests: list[Any] = Field(min_length=1, description="The tests.")
