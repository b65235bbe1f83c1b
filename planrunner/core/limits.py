"""Every limit on what a plan may ask for. Each is far above real use, and is in the docs."""

from planrunner.core.units import KiB, MiB

FILE_BYTES = 1 * MiB
IMPORTS = 64
"""Files imported by one plan, directly or indirectly."""
NESTING = 64
VALUES_AFTER_ALIASES = 200_000
PROBLEMS = 100
"""Problems reported for one file."""
PROCEDURE_DEPTH = 16
STEPS_PER_TEST = 10_000
"""A procedure's steps count once for each call."""
STEPS_ADDED_UP = 20_000
"""Steps examined across a test's cases, when looking for a case that cannot fit its timeout."""

EXPRESSION_CHARACTERS = 4_000
EXPRESSION_COST = 10_000_000
"""In units of about one element visited."""
HELD_ITEMS = 2_500_000
"""Items in all of a plan's params, or in one list or mapping that contains expressions."""
INTEGER_BITS = 4_096
FORMAT_WIDTH = 1_000
REGEX_SECONDS = 1.0

CASES = 2_000_000
AXES = 64
PAIRWISE_PAIRS = 100_000
PAIRWISE_LINKED_ROWS = 100_000
"""Rows of any one set of axes that are tied together by dependencies or excludes."""
THREADS = 1_024
"""Threads alive at once in one case."""

SERIES_FROM = 20
"""A metric with this many samples keeps a series."""
SERIES_POINTS = 100

KEPT_OUTPUT_BYTES = 16 * KiB
"""Half from the start of what a case printed, and half from its end."""
PRINTED_BYTES = 256 * MiB
"""A case that prints more is stopped, before it fills the disk."""
EXEC_OUTPUT_BYTES = 16 * MiB
"""This also limits a suite's list of tests, and its report on one test."""
LISTING_SECONDS = 60
"""The time that a suite's program may take to list its tests."""
SYSTEM_FILES = 10_000
"""Files matched by one `system.read`."""
SYSTEM_FILE_BYTES = 1 * MiB
