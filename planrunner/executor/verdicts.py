"""What a run has to say about the machine as a whole, before any case runs."""

from planrunner.core.records import RUNNER_TEST, CaseRecord, Status
from planrunner.core.text import count
from planrunner.executor.discovery import Discovery, MachineRequest
from planrunner.gpu.sim.faults import why_inert
from planrunner.plan.suite import Suite


def machine_faults(
    request: MachineRequest, found: Discovery, suite: Suite, expect_gpus: int | None
) -> list[CaseRecord]:
    """Each is a bad case, so that no report of the wrong machine is green."""
    records = [
        CaseRecord(
            f"{RUNNER_TEST}[backend {each.backend}]",
            Status.ERROR,
            message=str(each),
            output=each.output,
        )
        for each in found.faults(request, suite.needs_gpu)
    ]
    gpus = len(found.machine.gpus)
    if expect_gpus is not None and gpus != expect_gpus:
        message = f"found {count(gpus, 'GPU')}, and --expect-gpus wants {expect_gpus}"
        records.append(CaseRecord(f"{RUNNER_TEST}[expect-gpus]", Status.FAILED, message=message))
    return records + suite.unmet_expectations()


def machine_notes(request: MachineRequest, found: Discovery, suite: Suite) -> list[str]:
    faults = found.faults(request, suite.needs_gpu)
    notes = [str(each) for each in found.unavailable if each.is_broken and each not in faults]
    notes += suite.idle_criteria()
    if suite.needs_gpu and found.backend.name == "none" and not faults:
        notes.append(
            "no GPU backend is in use, so GPU cases are skipped. `planrunner doctor` says why, "
            "and --backend sim runs them on a simulator"
        )
    for fault in request.faults:
        if reason := why_inert(fault, found.machine):
            notes.append(f"the fault {fault} can have no effect here: {reason}")
    return notes
