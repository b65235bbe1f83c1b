"""Property tests draw the same examples on every run, and keep none between runs."""

from hypothesis import HealthCheck, settings


def seeded(examples=150):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
