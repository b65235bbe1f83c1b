"""A bad case carries its last calls."""

import mmap
import re
import xml.etree.ElementTree as ET

import pytest

from planrunner.core.records import CaseRecord
from planrunner.engine.breadcrumbs import Breadcrumbs
from planrunner.executor.traces import read_trace
from planrunner.gpu.trace import RUNNER
from tests.support import browser, cli

PLAN = """
    tests:
      - name: passes
        steps:
          - hip.malloc: 7KiB
          - assert: 1 < 2
      - name: fails
        steps:
          - numa.set_policy: {mode: bind, nodes: 1}
          - hip.host_malloc: {size: 4MiB, flags: [mapped, numa_user]}
            as: pinned
          - hip.malloc: 1000
            as: device
          - hip.stream_create: [non_blocking]
            as: stream
          - hip.memcpy: {dst: "$pinned.slice(4096, 8)", src: $device, size: 8}
          - hip.set_device: 99
            expect_status: hipErrorInvalidDevice
          - hip.mem_pool_create: {max_size: 1GiB}
          - numa.expect: {buffer: $pinned, nodes: 2}
      - name: hangs-among-busy-threads
        timeout: 1s
        threads: 20
        steps:
          - hip.set_device: 1
            if: thread == 0
          - stream.hold: null
            if: thread == 0
          - hip.device_synchronize:
            if: thread == 0
          - repeat: {in: 100, steps: [hip.get_device: ]}
          - barrier:
          - assert: 1 < 2
      - name: fails-after-many
        steps:
          - repeat:
              for: i
              in: 100
              steps: [hip.malloc: $i + 1]
          - hip.set_device: 99
          - assert: 1 < 2
      - name: misses-a-bound
        steps:
          - repeat: {in: 50, steps: [hip.malloc: 1KiB]}
          - metric: {name: used, value: 2, max: 1}
      - name: crashes-in-a-spawn
        steps:
          - hip.malloc: 1KiB
          - spawn:
              steps:
                - hip.malloc: 2KiB
                - test.crash: 11
          - assert: 1 < 2
      - name: secret
        steps: [exec: [$'fal' + 'se', $'hun' + 'ter2']]
"""
PLUGIN = """
from signal import raise_signal
from planrunner import Context, step

@step("test.crash")
def crash(context: Context, signal: int) -> None:
    "Kill this process."
    raise_signal(signal)
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    (folder / "crash.py").write_text(PLUGIN)
    return cli.run_text(PLAN, "--topology", "mi250x-nps4", "--plugin", "crash.py", cwd=folder)


def named(case):
    return [call for call in case["trace"] if not call["by_runner"]]


def test_a_failure_has_its_own_calls_in_order_with_arguments_and_statuses(results):
    calls = named(results["fails"])
    assert [(call["line"], call["call"], call["status"]) for call in calls] == [
        (9, "numa.set_policy", "success"),
        (10, "hipHostMalloc", "success"),
        (12, "hipMalloc", "success"),
        (14, "hipStreamCreateWithFlags", "success"),
        (16, "hipMemcpy", "success"),
        (17, "hipSetDevice", "hipErrorInvalidDevice"),
        (19, "hipMemPoolCreate", "success"),
        (20, "numa.expect", "failed"),
    ]
    policy, pin, _, stream, copy, _, pool, check = calls
    assert policy["arguments"] == {"mode": "bind", "nodes": "[1]"}
    assert pin["arguments"] == {"size": "4MiB", "flags": "mapped+numa_user"}
    assert re.fullmatch(r"buffer1 \(0x[0-9a-f]+\)", pin["result"])
    assert copy["arguments"] == {
        "dst": "buffer1+4096",
        "src": "buffer2",
        "size": "8",
        "kind": "default",
    }
    assert stream["result"] == "stream1"
    assert "max_size=1GiB" in pool["arguments"]["properties"]
    assert (check["thread"], check["arguments"]["buffer"]) == ("thread 0", "buffer1")


def test_a_pass_has_no_trace(results):
    assert "trace" not in results["passes"]


def test_only_the_last_calls_are_kept(results):
    *allocations, last = results["fails-after-many"]["trace"]
    assert [int(call["arguments"]["size"]) for call in allocations] == list(range(70, 101))
    assert (last["call"], last["status"]) == ("hipSetDevice", "hipErrorInvalidDevice")


def test_a_long_clean_up_does_not_hide_the_plans_calls(results):
    assert {call["call"] for call in results["misses-a-bound"]["trace"]} == {"hipMalloc"}


def test_busy_threads_do_not_hide_the_call_that_hung(results):
    trace = results["hangs-among-busy-threads"]["trace"]
    hung = [(c["thread"], c["call"]) for c in trace if c["status"] == "never returned"]
    assert ("thread 0", "hipDeviceSynchronize") in hung
    assert "barrier" in {call for _, call in hung}


def test_a_spawned_process_has_its_calls_after_its_parents(results):
    calls = named(results["crashes-in-a-spawn"])
    assert [(c["thread"], c["call"], c["arguments"], c["status"]) for c in calls] == [
        ("thread 0", "hipMalloc", {"size": "1KiB"}, "success"),
        ("thread 0.spawn", "hipMalloc", {"size": "2KiB"}, "success"),
        ("thread 0.spawn", "test.crash", {"signal": "11"}, "never returned"),
    ]


def test_a_commands_words_stay_out_of_the_trace(results):
    assert [call["call"] for call in results["secret"]["trace"]] == ["exec"]
    assert "hunter2" not in (results.out / "results.jsonl").read_text()


def test_a_trace_survives_the_journal(results):
    assert CaseRecord.from_json(results["fails"]).to_json()["trace"] == results["fails"]["trace"]


def test_every_report_shows_the_trace(results):
    hung = "hipDeviceSynchronize() never returned"
    assert hung in results.done.stdout
    junit = ET.parse(results.out / "junit.xml")
    assert hung in junit.findtext(".//testcase[@name='plan/hangs-among-busy-threads']/error")
    with browser.chromium() as chromium:
        page = chromium.new_page()
        page.goto((results.out / "report.html").as_uri())
        browser.wait_until_ready(page)
        page.click(".failure[open] [data-case]")
        page.wait_for_selector("#drawer .calls")
        marked = page.locator("#drawer .calls .here .step").all_inner_texts()
    (failed,) = marked  # and not the error that the plan expected
    assert failed.startswith("numa.expect(")


def test_a_crash_in_the_runtime_shows_the_call_that_never_returned(tmp_path):
    plan = """
        tests:
          - name: crashes
            device: 1
            steps:
              - hip.host_malloc: {size: 1MiB, flags: [mapped]}
              - hip.host_malloc: {size: 2MiB, flags: [mapped, numa_user]}
              - assert: 1 < 2
    """
    flags = ("--backend", "sim", "--sim-fault", "call-segfaults")
    case = cli.run_text(plan, *flags, cwd=tmp_path)["crashes"]
    assert "SIGSEGV" in case["message"]
    assert [(call["arguments"], call["status"]) for call in named(case)] == [
        ({"size": "1MiB", "flags": "mapped"}, "success"),
        ({"size": "2MiB", "flags": "mapped+numa_user"}, "never returned"),
    ]


def test_large_values_are_abridged_and_a_spoilt_entry_is_passed_over():
    memory = mmap.mmap(-1, Breadcrumbs.SIZE)
    breadcrumbs = Breadcrumbs(memory)
    breadcrumbs.begin(1)
    ring, now = breadcrumbs.ring(0), breadcrumbs.began
    spoilt = ring.begin(RUNNER, "hipFree", {"buffer": 1}, now)
    memory[spoilt + 8 : spoilt + 200] = b"\xff" * 192
    large = {"image": bytes(5000), "options": ["x" * 999] * 99, "count": 3}
    ring.begin(RUNNER, "hipUnknown", large, now)
    (call,) = read_trace(breadcrumbs, [], None)
    assert call.arguments == {"image": "<5,000 bytes>", "options": "...", "count": "3"}
