"""Writes one case as a C++ program, under a comment on how to build it and what to expect."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from planrunner.codegen.reproducer import Program, Subject, translate
from planrunner.codegen.values import Untranslatable
from planrunner.codegen.writer import comment
from planrunner.core.errors import CommandError, InvalidInput, Position
from planrunner.core.machine import Machine
from planrunner.core.records import CaseRecord, Cause, Status
from planrunner.core.text import count
from planrunner.core.version import VERSION
from planrunner.executor.discovery import Discovery
from planrunner.executor.header import program_of
from planrunner.executor.interrupts import Interrupts
from planrunner.executor.supervisor import Policy, Supervisor
from planrunner.executor.worker import WorkerConfig
from planrunner.expressions import Scope
from planrunner.expressions.machine_view import MachineView
from planrunner.gpu.marshalling import Vendor
from planrunner.plan.cases.case import Case

_LINES_OF_MESSAGE = 8
_USUAL_FOLDER = Path("/opt/rocm/lib")
OUTCOMES = {
    Status.PASSED: "passed",
    Status.FAILED: "failed",
    Status.ERROR: "ended in an error",
}


def subject_of(case: Case, found: Discovery) -> Subject:
    """Describe the case for translation, as its worker would see it."""
    if case.verdict or not case.settings:
        assert case.verdict
        raise _not_run(case, case.verdict)
    settings, program, machine = case.settings, program_of(case.test), found.machine
    if settings.visible_gpus is not None:
        seen = tuple(machine.gpus[gpu] for gpu in dict.fromkeys(settings.visible_gpus))
        machine = replace(machine, gpus=seen)
    view = MachineView(machine)
    view.env = {name: text for name, text in (view.env | settings.env).items() if text is not None}
    device = settings.device or 0 if program.traits.uses_gpu and machine.gpus else None
    return Subject(
        program.steps,
        program.outline,
        Scope(program.params, machine=view),
        Scope(case.names),
        program.folder,
        machine,
        settings.threads,
        device,
        settings.timeout,
    )


def _not_run(case: Case, record: CaseRecord) -> CommandError:
    why = "is skipped on this machine" if record.status is Status.SKIPPED else "has a mistake"
    return CommandError(f"{case.id} {why}, so there is nothing to export: {record.message}")


def translated(case: Case, found: Discovery, vendor: Vendor, outcome: CaseRecord | None) -> Program:
    subject = subject_of(case, found)
    try:
        return translate(subject, vendor, bool(outcome and "returned null" in outcome.message))
    except Untranslatable as refusal:
        position, about = case.test.test.position, f"cannot export {refusal}"
        if refusal.step is not None:
            step = subject.outline[refusal.step]
            position = Position(step.file or position.file, step.line)
            about = f"{step.name}: {about}"
        raise InvalidInput.at(position, about) from None


def run_once(
    case: Case, found: Discovery, policy: Policy, plugins: list[Path], interrupts: Interrupts
) -> CaseRecord:
    """Run the case once, ignoring its xfail marks, and return its record."""
    records: list[CaseRecord] = []
    programs = {case.test.test.id: program_of(case.test)}
    with TemporaryDirectory(prefix="planrunner-", ignore_cleanup_errors=True) as scratch:
        config = WorkerConfig(found.backend, found.machine, programs, Path(scratch), plugins)
        supervisor = Supervisor(config, policy, interrupts, records.append, lambda: None)
        supervisor.run(iter([replace(case, xfails=[])]))
    if interrupts or not records:
        raise KeyboardInterrupt
    record = next((each for each in records if each.status.is_bad), records[0])
    if record.status is Status.SKIPPED or record.cause is Cause.MISTAKE:
        raise _not_run(case, record)
    return record


def build_command(program: Program, machine: Machine, file: str) -> list[str]:
    """The command that builds the program.

    Kernels are compiled as the program runs, so HIP needs only an ordinary compiler.
    """
    compiler, flags = "c++", ["-x", "c++"] * file.endswith((".cu", ".hip"))
    if "cuda" in program.libraries:
        compiler, flags = "nvcc", ["-x", "c++"] * file.endswith(".hip")
    elif program.libraries:
        flags.append("-D__HIP_PLATFORM_AMD__")
        for folder in _library_folders(machine) or [_USUAL_FOLDER]:
            flags += [f"-I{folder.parent / 'include'}", f"-L{folder}", f"-Wl,-rpath,{folder}"]
    source = f"./{file}" if file.startswith("-") else file
    libraries = (f"-l{library}" for library in (*program.libraries, "pthread"))
    return [compiler, "-std=c++17", "-O1", "-g", *flags, source, "-o", "reproducer", *libraries]


def lacks_headers(program: Program, machine: Machine) -> bool:
    """Whether the program needs HIP's headers, and the ROCm in use came without them."""
    folders = _library_folders(machine) if "amdhip64" in program.libraries else []
    has_them = [(each.parent / "include/hip/hip_runtime_api.h").exists() for each in folders]
    return bool(folders) and not any(has_them)


def _library_folders(machine: Machine) -> list[Path]:
    """The runtime's comes first. It may be the user's own build, apart from the rest of ROCm."""
    loaded = machine.libraries if machine.vendor == "amd" else ()
    paths = sorted((Path(each.path) for each in loaded), key=_is_not_the_runtime)
    return list(dict.fromkeys(path.parent for path in paths))


def _is_not_the_runtime(library: Path) -> bool:
    return "amdhip64" not in library.name


def run_command(case: Case, found: Discovery) -> list[str]:
    """The command that runs the program, with its `env`, `visible_gpus` and emulator settings."""
    assert case.settings
    changes = found.backend.worker_environment(case.settings.env, case.settings.visible_gpus)
    unset = [word for name, value in changes.items() if value is None for word in ("-u", name)]
    words = unset + [f"{name}={value}" for name, value in changes.items() if value is not None]
    return ["env", *words, "./reproducer"] if words else ["./reproducer"]


def whole_file(
    case: Case, found: Discovery, vendor: Vendor, file: str, outcome: CaseRecord | None
) -> str:
    program, test = translated(case, found, vendor, outcome), case.test.test
    lines = [comment(case.id), *map(comment, filter(None, [test.description])), "//"]
    commands = {
        "Build:": build_command(program, found.machine, file),
        "Run:  ": run_command(case, found),
    }
    lines += [f"// {caption} {_typed(words)}" for caption, words in commands.items()]
    lines += [
        "// It exits with 0 if the case passes, 1 if it fails, and 77 if a step skips it.",
        "//",
    ]
    lines += map(comment, _provenance(case, found, outcome))
    return "\n".join([*lines, "", program.source])


def _typed(words: list[str]) -> str:
    """Quote a command for a shell, on one line that never ends in a backslash."""

    def quote(word: str) -> str:
        if word.isprintable():
            return shlex.quote(word)
        return "$'" + "".join(f"\\x{byte:02x}" for byte in word.encode(errors="replace")) + "'"

    return " ".join(map(quote, words))


def _provenance(case: Case, found: Discovery, outcome: CaseRecord | None) -> list[str]:
    machine, position = found.machine, case.test.test.position
    lines = [
        f"From {position.file}:{position.line}, by planrunner {VERSION}.",
        "Comments give the plan's lines. Its params and the machine's facts are constants here.",
    ]
    if machine.gpus:
        version = ".".join(map(str, machine.runtime_version))
        sort = {"emulated": "emulated ", "sim": "simulated "}.get(machine.backend, "")
        gpus = count(len(machine.gpus), f"{sort}GPU")
        lines.append(f"That machine had {gpus} ({machine.gpus[0].arch}) and runtime {version}.")
    if outcome:
        message = outcome.message.splitlines()[:_LINES_OF_MESSAGE]
        lines += [f"There the case {OUTCOMES[outcome.status]}{':' if message else '.'}", *message]
    return lines
