"""Plays a scenario on the simulator, or on the real runtime in a child that may crash."""

import signal
import subprocess
import sys
from ast import literal_eval
from pathlib import Path

import tests.gpu.differences.scenarios  # noqa: F401  (They register themselves.)
from planrunner.host.native import open_host
from tests.gpu.child import environment
from tests.gpu.conformance.rig import builtin_image, open_gpu
from tests.gpu.differences.scenario import SCENARIOS, SPOILERS, ScenarioRig

_SECONDS_UNTIL_HUNG = 300
_PYTHON_ERROR = 1


def _play(name, patience, gpu, host, image):
    rig = ScenarioRig(gpu, host, image, patience)
    result = SCENARIOS[name](gpu, rig)
    if name not in SPOILERS:
        rig.close()
    return result


class Simulator:
    def __init__(self):
        self._host = open_host()

    def play(self, name, patience):
        gpu = open_gpu("sim", self._host)
        return _play(name, patience, gpu, self._host, builtin_image(gpu))


class RealRuntime:
    """One child plays scenario after scenario, until one spoils it."""

    def __init__(self, variables, folder):
        self._environment = environment(**variables)
        self._image = folder / "builtin.co"
        self._child = None

    def play(self, name, patience):
        """What the scenario gives, or how the child ended if it gives nothing."""
        self._child = child = self._child or subprocess.Popen(
            [sys.executable, "-m", __name__, self._image],
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(name, patience, file=child.stdin, flush=True)
        assert child.stdout.readline() == "playing\n", "the real runtime did not start"
        line = child.stdout.readline()
        exit_status = None if line else child.wait()
        if name in SPOILERS or not line:
            self.close()
        if line:
            return literal_eval(line)
        assert exit_status != _PYTHON_ERROR, "the scenario raised an exception"
        return signal.Signals(-exit_status).name if exit_status < 0 else f"exit {exit_status}"

    def close(self):
        if self._child:
            with self._child as child:
                child.kill()
            self._child = None


def _serve(image_file):
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    host = open_host()
    gpu = open_gpu("hip", host)
    if not image_file.exists():
        image_file.write_bytes(builtin_image(gpu))
    for name, patience in map(str.split, sys.stdin):
        print("playing", flush=True)
        signal.alarm(_SECONDS_UNTIL_HUNG)
        print(repr(_play(name, float(patience), gpu, host, image_file.read_bytes())), flush=True)
        signal.alarm(0)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
