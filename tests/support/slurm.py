"""A real Slurm of two nodes, n1 and n2, that only commands given to it here can reach."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import environment
from tests.support.needs import need, need_program

_PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
_HOLD_OPEN = 'echo "$$ $SLURM_CONF"; exec cat'


@dataclass
class Cluster:
    pid: str
    conf: str

    def start(self, *words, cwd=None, env=None, **streams):
        """In its own process group, as a shell would start it."""
        outer = {name: None for name in os.environ if name.startswith(("SLURM", "SBATCH"))}
        return subprocess.Popen(
            ["nsenter", f"--net=/proc/{self.pid}/ns/net", *map(str, words)],
            cwd=cwd,
            env=environment(outer | {"SLURM_CONF": self.conf} | (env or {})),
            start_new_session=True,
            text=True,
            stdin=subprocess.DEVNULL,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | streams,
        )

    def call(self, *words):
        process = self.start(*words)
        output, _ = process.communicate(timeout=60)
        assert process.returncode == 0, output
        return output

    def set_node(self, name, state, reason):
        self.call("scontrol", "update", f"nodename={name}", f"state={state}", f"reason={reason}")

    def live_jobs(self):
        return self.call("squeue", "--noheader", "--states=pending,running", "--format=%j").split()

    def reset(self):
        self.call("scancel", "--user=root")
        wait_until(self._is_restored)

    def _is_restored(self):
        rows = self.call("sinfo", "--noheader", "--Node", "--format=%N %t").splitlines()
        states = dict(row.split() for row in rows)
        for name, state in states.items():
            if state.startswith(("down", "drain")):
                self.call("scontrol", "update", f"nodename={name}", "state=resume")
        return set(states.values()) == {"idle"}


@contextmanager
def two_node_cluster(more_conf=""):
    need(sys.platform == "linux" and os.geteuid() == 0, "root on Linux, to start Slurm")
    for program in _PROGRAMS:
        need_program(program)
    has_namespaces = subprocess.run(["unshare", "--net", "true"]).returncode == 0
    need(has_namespaces, "network namespaces")
    command = ["bash", Path(__file__).with_suffix(".sh"), "sh", "-c", _HOLD_OPEN]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"MORE_SLURM_CONF": more_conf}, **pipes) as up:
        announcement = up.stdout.readline().split()
        assert announcement, "Slurm did not start"
        yield Cluster(*announcement)


def wait_until(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value
