"""Says where the threads of a case were when its worker stopped."""

from planrunner.core.records import Failure, StepOutline, ThreadState
from planrunner.core.text import count

_MOST_THREADS_NAMED = 8
_STEPS_THAT_WAIT = ("barrier", "parallel")


def likeliest_failure(threads: list[ThreadState], outline: list[StepOutline]) -> Failure:
    """At a thread that was doing more than wait for others, if there is one."""
    places = [Failure(t.step, outline[t.step].line, t.name) for t in threads if t.step is not None]
    return min(
        places, key=lambda at: outline[at.step or 0].name in _STEPS_THAT_WAIT, default=Failure()
    )


def whereabouts(threads: list[ThreadState], outline: list[StepOutline]) -> str:
    by_step: dict[int | None, list[str]] = {}
    for thread in threads:
        by_step.setdefault(thread.step, []).append(thread.name.removeprefix("thread "))
    places = []
    for step, names in by_step.items():
        who = f"thread{'s' if names[1:] else ''} {', '.join(names)}"
        if len(names) > _MOST_THREADS_NAMED:
            who = count(len(names), "thread")
        where = (
            "starting" if step is None else f"in {outline[step].name} (line {outline[step].line})"
        )
        places.append(f"{who} {where}")
    return f", with {'; '.join(places)}" if places else ""
