"""The health script's settings, as people type and save them. No Slurm is needed."""

import shutil
import subprocess

import pytest

from tests.executor.helpers import linux_only
from tests.support.cli import PLANS

pytestmark = linux_only
# The script stops at its first question to Slurm, and tells what it has read by then.
STAND_INS = """logger() { :; }
squeue() { log "read $RESUME $DEADLINE ${ARGUMENTS[*]}"; exit; }
"""


@pytest.mark.parametrize(
    ("settings", "logged"),
    [
        ("RESUME=no\r\nARGUMENTS=(\r\n  a.yaml\r\n)\r\n", "read no 30 a.yaml\n"),
        ("DEADLINE=40\n[ -d /absent ] && export A=1", "read yes 40 \n"),
        ("RESUME = no\nKEEP=1", "is not NAME=VALUE, or failed: RESUME = no"),
        ("ARGUMENTS=(a.yaml", "is not NAME=VALUE"),
        ("RESUME=true", "RESUME must be yes or no"),
        ("WHILE_JOBS_RUN=Yes", "WHILE_JOBS_RUN must be yes or no"),
        ("DEADLINE=60", "DEADLINE must be from 1 to 40"),
        ("DEADLINE=30s", "DEADLINE must be from 1 to 40"),
        ("STATE=state", "STATE must be a folder's full path"),
    ],
)
def test_settings_are_read_as_meant_or_refused_by_name(tmp_path, settings, logged):
    script = shutil.copy(PLANS / "slurm" / "planrunner-health", tmp_path)
    text = f"{STAND_INS}STATE={tmp_path}\n{settings}"
    (tmp_path / "planrunner-health.conf").write_bytes(text.encode())
    done = subprocess.run([script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert logged in done.stderr
