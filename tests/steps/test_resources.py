"""What a case allocates is released for it, and is never reached once freed."""

from threading import Event

import pytest

from planrunner.core.errors import CallFailed

FREED = "- {hip.host_malloc: 64, as: b}\n- hip.host_free: $b\n"


def spy(monkeypatch, log, owner, *names):
    for name in names:
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, n=name, r=real: (log.append(n), r(*a))[1])


def test_clean_up_releases_holds_synchronises_and_frees_in_reverse(run, bench, monkeypatch):
    log = []
    calls = ("device_synchronize", "free", "host_free", "host_unregister", "stream_destroy")
    spy(monkeypatch, log, bench.devices.gpu, *calls)
    spy(monkeypatch, log, bench.host, "release")
    ran = run("""
        - buffer.alloc: {size: 4KiB, kind: registered}
        - hip.malloc: 4
        - {hip.stream_create: , as: stream}
        - stream.hold: $stream
        - assert: true
    """).passed()
    flag = ["host_free", "release"]
    rest = ["stream_destroy", "free", "host_unregister", "release"]
    assert log == ["device_synchronize", *flag, *rest]
    assert ran.worker_is_fit


def test_if_the_last_synchronise_fails_so_does_the_case_and_nothing_is_freed(
    run, bench, monkeypatch
):
    def fail():
        raise CallFailed("hipDeviceSynchronize", "hipErrorIllegalAddress")

    log = []
    spy(monkeypatch, log, bench.devices.gpu, "free")
    monkeypatch.setattr(bench.devices.gpu, "device_synchronize", fail)
    ran = run("- hip.malloc: 4\n- assert: true")
    ran.failed("after the last step, hipDeviceSynchronize gave hipErrorIllegalAddress")
    assert (log, ran.worker_is_fit) == ([], False)


def test_success_with_a_null_result_fails(run, bench, monkeypatch):
    monkeypatch.setattr(bench.devices.gpu, "host_malloc", lambda size, flags: 0)
    run("- {hip.host_malloc: 4, expect_status: success}").failed("returned null")


@pytest.mark.parametrize(
    "step",
    [
        "buffer.expect: {buffer: $b, byte: 0}",
        '{buffer.fill: {buffer: "$b.slice(0, 4)", byte: 0}, expect_status: EFAULT}',
        "numa.expect: {buffer: $b, nodes: 0}",
        "hip.host_free: $b",
        "kernel.run: {builtin: fill, args: [$b, 0, 1]}",
    ],
)
def test_a_freed_buffer_is_an_error_and_not_a_crash(run, step):
    run(f"{FREED}- {step}\n- assert: true").erred("was already freed")


@pytest.mark.parametrize(
    "steps",
    [
        FREED + "- {hip.host_free: $b, expect_status: hipErrorInvalidValue}",
        "- {hip.free: {handle: 0x1234}, expect_status: hipErrorInvalidValue}",
        "- {hip.stream_query: {stream: {handle: 7}}, expect_status: hipErrorContextIsDestroyed}",
    ],
)
def test_a_negative_test_may_pass_a_bad_handle_and_then_retires_its_worker(run, steps):
    assert not run(steps).passed().worker_is_fit


def test_a_raw_handle_needs_an_expected_status(run):
    run("- hip.free: {handle: 0x1234}\n- assert: true").erred("is a raw handle")


def test_a_bad_handle_whose_address_is_live_is_refused(run):
    run("""
        - {hip.host_malloc: 64, as: b}
        - {hip.host_free: {handle: $b.address}, expect_status: success}
    """).erred("belongs to something that is")


def test_a_function_goes_with_its_module_and_a_device_pointer_with_its_registration(run):
    run("""
        - {kernel.compile: fill, as: image}
        - {hip.module_load_data: $image, as: module}
        - {hip.module_get_function: {module: $module, name: fill}, as: fill}
        - hip.module_unload: $module
        - hip.module_launch_kernel: {function: $fill, grid: 1, block: 1, args: []}
        - assert: true
    """).erred("function was already freed")
    run("""
        - {buffer.alloc: {size: 64, kind: registered}, as: b}
        - {hip.host_get_device_pointer: $b, as: mapped}
        - hip.host_unregister: $b
        - buffer.expect: {buffer: $b, byte: 0}
        - kernel.run: {builtin: fill, args: [$mapped, 0, 1]}
    """).erred("dst was already freed")


def test_a_handle_of_another_kind_is_an_error(run):
    run("- {hip.event_create: , as: e}\n- hip.stream_query: $e\n- assert: true").erred(
        "expected a stream, not <event"
    )


def test_a_copy_may_overrun_only_in_a_negative_test_and_never_ordinary_memory(run):
    buffers = (
        "- {hip.malloc: 8, as: small}\n- {hip.malloc: 16, as: big}\n- {numa.alloc: 8, as: p}\n"
    )
    negative = "\n  expect_status: hipErrorInvalidValue"
    run(buffers + "- hip.memcpy: {dst: $small, src: $big}\n- assert: true").erred("overruns")
    run(buffers + "- hip.memcpy: {dst: $small, src: $big}" + negative).passed()
    run(buffers + "- hip.memcpy: {dst: $p, src: $big}" + negative).erred("overruns")


@pytest.mark.parametrize(
    ("steps", "is_fit"),
    [
        ("- hip.device_enable_peer_access: 1", False),
        ("- hip.malloc_async: {size: 4, stream: null}", False),
        ("- hip.mem_pool_trim_to: {pool: $default, min_bytes_to_hold: 0}", False),
        ("- pool.stats: $default", True),
    ],
)
def test_a_change_that_would_reach_the_next_case_retires_the_worker(run, steps, is_fit):
    ran = run(f"- {{hip.device_get_default_mem_pool: , as: default}}\n{steps}\n- assert: true")
    assert ran.passed().worker_is_fit == is_fit


def test_a_device_is_initialised_from_a_thread_with_no_cases_policy(run, bench, monkeypatch):
    policies = []
    note = lambda device: policies.append(bench.host.get_policy().mode.name)  # noqa: E731
    monkeypatch.setattr(bench.devices.gpu, "initialise_device", note)
    run("- numa.set_policy: {mode: bind, nodes: 1}\n- hip.set_device: 3\n- assert: true").passed()
    assert policies == ["DEFAULT", "DEFAULT"]


def test_a_source_is_compiled_once_for_all_threads_and_cases(run, bench, monkeypatch):
    log = []
    spy(monkeypatch, log, bench.devices.gpu, "compile")
    for kernel in ("copy", "add"):
        run(f"- hip.set_device: $thread\n- kernel.compile: {kernel}\n- assert: true", 8).passed()
    assert log == ["compile"]


@pytest.mark.parametrize("wait", ["hip.stream_synchronize: $s", "hip.device_synchronize"])
def test_memory_under_a_copy_is_unmapped_once_that_is_over(run, bench, monkeypatch, wait):
    log = []
    spy(monkeypatch, log, bench.host, "release", "current", "usage")
    run(f"""
        - {{hip.stream_create: , as: s}}
        - {{numa.alloc: 64, as: b}}
        - {{hip.malloc: 64, as: d}}
        - hip.memcpy_async: {{dst: $d, src: $b, stream: $s}}
        - numa.free: $b
        - numa.current
        - {wait}
        - process.usage
        - assert: true
    """).passed()
    assert log == ["current", "release", "usage"]


@pytest.mark.parametrize(
    ("alloc", "free"), [("numa.alloc", "numa.free"), ("hip.host_malloc", "hip.host_free")]
)
def test_freeing_what_a_sibling_is_writing_is_an_error(run, bench, monkeypatch, alloc, free):
    writing = Event()
    steps = f"""
        - {{{alloc}: 1MiB, as: b}}
        - parallel:
            for: n
            in: 2
            steps:
              - {{buffer.fill: {{buffer: "$b.slice(0, 3)", byte: 1}}, if: n == 0}}
              - process.usage
              - {{{free}: $b, if: n == 1}}
        - assert: true
    """

    def dawdle(address, size):
        if size == 3:  # the fill, and not the allocation
            writing.set()
            Event().wait(1)

    monkeypatch.setattr(bench.host, "note_write", dawdle)
    monkeypatch.setattr(bench.host, "usage", writing.wait)
    run(steps).erred("another thread is using this buffer")
