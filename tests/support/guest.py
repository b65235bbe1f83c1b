"""Runs a script on a real Linux kernel with several nodes, under QEMU.

A boot takes seconds and Python runs many times slower there: boot seldom, and do much each time.

| Topology | Nodes |
|---|---|
| `four` | 0 and 1: a CPU and 768 MiB each; 2: 256 MiB only; 3: a CPU only, nearest to 1 |
| `sparse` | 0, 1 and 4, each with a CPU and memory |
| `wide` | 0 and 1 with a CPU and memory; 2 to 67 with 32 MiB only |

Each has the PCI devices 0000:41:00.0 on node 0 and 0000:81:00.0 on node 1.
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.needs import ROOT, need, need_program

_HERE = Path(__file__).parent
_TIMED_OUT, _NO_STATUS = 124, 125
_BOOTS = 3


def run_in_guest(shell_script, cwd, topology="four", env=None, timeout=300):
    """Run a bash script as root, with this Python first on PATH and the checkout importable.

    The guest sees all of this machine's files, but only what it writes under `cwd` is kept.
    """
    _need_guest()
    passed_in = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        **{name: str(value) for name, value in (env or {}).items()},
    }
    settings = {
        "GUEST_TOPO": topology,
        "GUEST_TIMEOUT": str(timeout),
        "GUEST_ENV": " ".join(passed_in),
    }
    # QEMU's threads can race while the kernel patches its own code, and then the guest panics.
    for _ in range(_BOOTS):
        result = subprocess.run(
            ["bash", _HERE / "guest.sh", "bash", "-c", shell_script],
            cwd=cwd,
            env=os.environ | passed_in | settings,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if result.returncode != _NO_STATUS:
            break
    assert result.returncode not in (_TIMED_OUT, _NO_STATUS), result.stdout + result.stderr
    return result


def _need_guest():
    need(sys.platform == "linux" and os.uname().machine == "x86_64", "Linux on x86-64")
    for program in ("qemu-system-x86_64", "busybox", "cpio"):
        need_program(program)
    fetch = subprocess.run(["bash", _HERE / "guest-kernel.sh"], capture_output=True, text=True)
    need(fetch.returncode == 0, f"a Debian kernel for the guest ({fetch.stderr.strip()})")
