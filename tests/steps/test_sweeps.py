"""Patterns, verdicts, and who fills and checks a buffer."""

import hashlib
from dataclasses import replace

import pytest

from planrunner.core.errors import InvalidInput
from planrunner.core.numeric import np
from planrunner.core.records import Status
from planrunner.core.shipped import PLANS
from planrunner.engine.devices import Devices
from planrunner.gpu import contents
from planrunner.gpu.sim import SimGpu

ALL_ONES = 2**64 - 1
TEST_MEMORY = {"rest_of_plan": f"import: ['{PLANS / 'lib/memory.yaml'}']"}


@pytest.fixture
def faults():
    return ()


@pytest.fixture
def backend():
    """What plans are told. The GPU is simulated in any case."""
    return "sim"


@pytest.fixture
def gpu_changes():
    return {}


@pytest.fixture
def bench(bench, faults, backend, gpu_changes, tmp_path):
    """A machine with one GPU, which is therefore the last."""
    machine = replace(bench.machine, gpus=(replace(bench.machine.gpus[0], **gpu_changes),))
    devices = Devices(lambda: SimGpu(bench.host, machine.gpus, faults), tmp_path / "images")
    return bench._replace(machine=replace(machine, backend=backend), devices=devices)


def made(wanted, size):
    data = bytearray(size)
    wanted.write(0, memoryview(data))
    return bytes(data)


def test_a_seed_keeps_its_bytes_and_a_short_buffer_is_the_start_of_a_long_one():
    whole = made(contents.seeded(7), 1 << 20)
    assert hashlib.sha256(whole).hexdigest()[:16] == "726abdee093c2ede"
    for size in (1, 13, 8_192, 65_536, 70_001, 262_149):
        assert made(contents.seeded(7), size) == whole[:size]


def test_no_random_word_repeats_within_a_seed_or_between_seeds_and_every_bit_varies():
    words = np.frombuffer(b"".join(made(contents.seeded(s), 1 << 20) for s in range(3)), "uint64")
    assert len(np.unique(words)) == len(words)
    ones = np.unpackbits(words[:8192].view("uint8")).reshape(-1, 64).mean(axis=0)
    assert abs(ones - 0.5).max() < 0.03


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("zeros", [0, 0]),
        ("zeros, inverted: true", [ALL_ONES, ALL_ONES]),
        ("checkerboard", [0xAAAAAAAAAAAAAAAA, 0x5555555555555555]),
        ("walking_bit", [1 << 63, 1]),
        ("walking_bit, round: 3, inverted: true", [ALL_ONES - 4, ALL_ONES - 8]),
        ("address", [504, 512]),
    ],
)
def test_a_patterns_words(run, pattern, words):
    run(f"""
        - {{hip.malloc: 1KiB, as: b}}
        - buffer.fill: {{buffer: $b, pattern: {pattern}}}
        - {{buffer.read: {{buffer: $b, index: 63, type: uint64}}, as: odd}}
        - {{buffer.read: {{buffer: $b, index: 64, type: uint64}}, as: even}}
        - assert: "[odd, even] == {words}"
    """).passed()


@pytest.mark.parametrize(("kind", "by"), [("pinned", "cpu"), ("device", "cpu"), ("device", "gpu")])
def test_inverting_checks_and_leaves_the_complement(run, kind, by):
    steps = f"""
        - {{buffer.alloc: {{size: $(2MiB + 3), kind: {kind}}}, as: b}}
        - buffer.fill: {{buffer: $b, seed: 5}}
        - buffer.invert: {{buffer: $b, pattern: random, round: 5, descending: true, by: {by}}}
        - buffer.expect: {{buffer: $b, pattern: random, round: 5, inverted: true}}
        - buffer.fill: {{buffer: $b, byte: 0xFF}}
        - buffer.fill: {{buffer: "$b.slice(2MiB, 3)", byte: 0xFE}}
        - buffer.fill: {{buffer: "$b.slice(1001, 2)", byte: 0x7F}}
        - buffer.invert: {{buffer: $b, pattern: zeros, inverted: true, descending: true, by: {by}}}
    """
    assert run(steps).failed("").record.message == (
        "5 of 2,097,155 bytes wrong; first at offset 1,001: 0x7f, wanted 0xff; next at 1,002, "
        "2,097,152 and 2,097,153; in 64-bit words, bits 0,8,15-16,23 read 0 for 1"
    )


@pytest.mark.parametrize("faults", [["no-kernel-runs"]])
@pytest.mark.parametrize(
    ("size", "steps", "needs_a_kernel"),
    [
        ("64", "buffer.expect: {buffer: $b, pattern: zeros}", True),
        ("64", "buffer.fill: {buffer: $b, pattern: zeros}", True),
        ("64", "buffer.expect: {buffer: $b, byte: 0xDB, by: gpu}", True),
        ("64MiB", "buffer.expect: {buffer: $b, byte: 0}", True),
        ("64", "stream.hold: null\n- buffer.expect: {buffer: $b, byte: 0}", True),
        ("64", "measure.arithmetic: {}", True),
        ("64", "buffer.expect: {buffer: $b, byte: 0xDB}", False),
        ("64", "buffer.fill: {buffer: $b, pattern: zeros, by: cpu}", False),
    ],
)
def test_a_kernel_that_did_not_run_fails_its_step(run, size, steps, needs_a_kernel):
    ran = run(f"- {{hip.malloc: {size}, as: b}}\n- {steps}\n- assert: true")
    ran.failed("GPU 0 did not run the kernel") if needs_a_kernel else ran.passed()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("buffer.fill: {buffer: $host, byte: 0, by: gpu}", "cannot reach pageable memory"),
        ("buffer.expect: {buffer: $b, same_as: $host, by: gpu}", "cannot reach pageable memory"),
        ("buffer.fill: {buffer: $b, each: i, by: gpu}", "only the CPU works out a formula"),
        ("buffer.fill: {buffer: $b, ramp: {start: .inf}, by: gpu}", "the ramp is not finite"),
        (
            'buffer.fill: {buffer: "$b.slice(0, 9)", same_as: "$b.slice(8, 9)", by: gpu}',
            "the two buffers overlap",
        ),
        ("buffer.expect: {buffer: $b, pattern: zeros, tolerance: 1}", "tolerance goes with"),
        ("measure.memory: $host", "expected device memory"),
    ],
)
def test_what_a_kernel_cannot_do_is_an_error(run, step, message):
    steps = f"- {{hip.malloc: 64, as: b}}\n- {{numa.alloc: 64, as: host}}\n- {step}\n- assert: true"
    run(steps).erred(message)


def test_a_patterns_options_go_with_nothing_else(run):
    with pytest.raises(InvalidInput, match=r"with inverted, buffer\.expect also needs pattern"):
        run("- {hip.malloc: 64, as: b}\n- buffer.expect: {buffer: $b, byte: 0, inverted: true}")


ON_A_SMALL_REAL_GPU = pytest.mark.parametrize(
    ("backend", "gpu_changes"), [("hip", {"total_bytes": 10 << 20})]
)


@ON_A_SMALL_REAL_GPU
def test_the_memory_test_takes_nearly_all_and_says_how_much(run):
    metrics = run("- call: test-memory", **TEST_MEMORY).passed().record.metrics
    assert (metrics["memory tested"].value, metrics["share tested"].value) == (8, 80)


@ON_A_SMALL_REAL_GPU
@pytest.mark.parametrize("most", ["null", "9MiB"])
def test_the_memory_test_does_not_pass_on_a_gpu_that_is_mostly_taken(run, most):
    call = f"{{procedure: test-memory, with: {{most_bytes: ${most}}}}}"
    ran = run(f"- hip.malloc: 6MiB\n- call: {call}", **TEST_MEMORY)
    ran.ended(Status.SKIPPED, "only 20% of GPU 0's memory was free")


@pytest.mark.parametrize(
    ("gpu_changes", "message"),
    [
        ({"health": {"rising": {"ecc_corrected": 11}}}, "ECC corrected too many errors in GPU 0"),
        ({"health": {"rising": {"ecc_uncorrected": 1}}}, "GPU 0 counted uncorrectable"),
    ],
)
def test_the_memory_test_sees_what_ecc_hides(run, message):
    run("- call: test-memory", **TEST_MEMORY).failed(message)


@pytest.mark.parametrize(("dropped", "label"), [(0, "to and from the GPU"), (1, "a copy from")])
def test_the_pcie_load_fails_if_one_direction_copies_nothing(run, monkeypatch, dropped, label):
    """The runner's own copies are smaller, and are all made."""
    real, sources = SimGpu.invoke, []

    def invoke(gpu, call, values):
        if call.name == "hipMemcpyAsync" and values["size"] == 2 << 20:
            sources.append(values["src"])
            if sources[dropped:] and values["src"] == sources[dropped]:
                return None
        return real(gpu, call, values)

    monkeypatch.setattr(SimGpu, "invoke", invoke)
    rest = f"import: ['{PLANS / 'lib/load.yaml'}']\nparams: {{load_size: 2MiB}}"
    ran = run("- call: {procedure: load-pcie, with: {gpu: 0}}", rest_of_plan=rest)
    ran.failed(label)
