"""What the trace adds to a call of the real runtime. Give it `run`'s machine flags.

python -m tests.benchmarks.trace --backend emulated
"""

import sys
import tempfile
from pathlib import Path

from tests.support import cli

CALLS = 2000
PLAN = f"""
    tests:
      - name: call
        matrix:
          step: [get_device, event_query, memcpy]
        steps:
          - hip.event_create:
            as: event
          - hip.host_malloc: 64
            as: host
          - repeat:
              for: mode
              in: $['traced', 'untraced'] * 15
              steps:
                - bench.start: $mode == 'traced'
                - repeat: {{in: {CALLS}, steps: [hip.get_device: ]}}
                  if: step == 'get_device'
                - repeat: {{in: {CALLS}, steps: [hip.event_query: $event]}}
                  if: step == 'event_query'
                - repeat: {{in: {CALLS}, steps: [hip.memcpy: {{dst: $host, src: $host}}]}}
                  if: step == 'memcpy'
                - bench.cpu_seconds:
                  as: seconds
                - metric: {{name: $mode, value: $seconds * 1e6 / {CALLS}}}
"""
PLUGIN = """
import time
from planrunner import Context, step
from planrunner.gpu.protocol import Gpu

traced = Gpu.invoke

def untraced(self, call, values):
    return (self._bound.get(call) or self._bound.setdefault(call, self.bind(call)))(values)

@step("bench.start")
def start(context: Context, is_traced: bool) -> None:
    "Choose, and start the clock."
    Gpu.invoke, context.started = traced if is_traced else untraced, time.thread_time()

@step("bench.cpu_seconds")
def cpu_seconds(context: Context) -> float:
    "Read the clock."
    return time.thread_time() - context.started
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "bench.py").write_text(PLUGIN)
        results = cli.run_text(PLAN, "--plugin", "bench.py", *sys.argv[1:], cwd=scratch)
        assert results.exit_code == 0, results.done.stdout + results.done.stderr
        for case in results.cases:
            on, off = (case["metrics"][mode]["value"] for mode in ("traced", "untraced"))
            print(f"hip.{case['params']['step']}: {on:.2f} µs traced, {off:.2f} µs not")
