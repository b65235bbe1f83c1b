"""The lines of a journal. Every report derives from these records and from nothing else.

Readers ignore keys that they do not know, so a key can be added without a new format.
"""

from planrunner.core.records.cases import (
    NEVER_RETURNED,
    RUNNER_TEST,
    SUCCESS,
    Attempt,
    CaseRecord,
    Cause,
    Failure,
    Metric,
    PageStrip,
    Status,
    StepMark,
    ThreadState,
    TracedCall,
    id_of_test,
)
from planrunner.core.records.outlines import StepOutline, TestOutline
from planrunner.core.records.reading import Json
from planrunner.core.records.runs import JOURNAL_FORMAT, MissingRun, Result, Run, RunEnd, RunHeader

__all__ = [
    "JOURNAL_FORMAT",
    "NEVER_RETURNED",
    "RUNNER_TEST",
    "SUCCESS",
    "Attempt",
    "CaseRecord",
    "Cause",
    "Failure",
    "Json",
    "Metric",
    "MissingRun",
    "PageStrip",
    "Result",
    "Run",
    "RunEnd",
    "RunHeader",
    "Status",
    "StepMark",
    "StepOutline",
    "TestOutline",
    "ThreadState",
    "TracedCall",
    "id_of_test",
]
