"""Tools that some tests need. On a laptop a missing one skips; with CI=true it fails."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "planrunner-tests"
"""Where `.ci/install` keeps what it fetches and builds."""


def need(present, what):
    if present:
        return
    message = f"this test needs {what}; .ci/install sets it up"
    if os.environ.get("CI") == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def need_program(name):
    path = shutil.which(name)
    need(path, name)
    return path
