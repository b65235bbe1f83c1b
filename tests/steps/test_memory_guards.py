"""A mistake about memory is a located error, and never reaches the runtime."""

from itertools import count

import pytest

from planrunner.core.errors import Unsupported
from planrunner.core.records import Status
from planrunner.core.units import GiB

HOST = "- {buffer.alloc: {size: SIZE, kind: pageable}, as: host}\n- {hip.malloc: 1MiB, as: gpu}\n"
ARRAY = "- {hip.malloc_3d_array: {format: {x: 32, y: 32}, extent: [8, 8, 8]}, as: array}\n"
DRIVERS_ARRAY = (
    "- {hip.array_create: {descriptor: {width: 8, format: half, num_channels: 4}}, as: array}\n"
)
LEVEL = (
    "- {hip.malloc_mipmapped_array: {format: {x: 32, y: 32}, extent: [8, 8], levels: 2}, as: m}\n"
    "- {hip.get_mipmapped_array_level: {mipmap: $m, level: 0}, as: array}\n"
)
FROM_ARRAY = "memcpy_3d: {params: {src_array: $array, dst_ptr: [$host, 256], extent: [4, 2]}}"


@pytest.fixture
def answers(bench, monkeypatch):
    """Calls that the simulator lacks succeed, and give a new handle unless this says otherwise."""
    gpu, handles = bench.devices.gpu, count(1 << 60, 1 << 40)
    answers = {"hipDeviceGetAttribute": 1, "hipMemGetInfo": (3 * GiB, 4 * GiB), "hipFree": None}
    invoke = gpu.invoke

    def answer(call, values):
        if call.name in answers:
            return answers[call.name]
        try:
            return invoke(call, values)
        except Unsupported:
            return next(handles)

    monkeypatch.setattr(gpu, "invoke", answer)
    return answers


@pytest.mark.parametrize(
    ("before", "step", "span"),
    [
        ("", "memset_d16: {buffer: $host, value: 0, count: 5}", 10),
        ("", "memset_d32_async: {buffer: $host, value: 0, count: 5, stream: null}", 20),
        ("", "memset_2d: {buffer: $host, pitch: 16, byte: 0, width: 5, height: 3}", 37),
        ("", "memset_3d: {buffer: [$host, 16, 16, 4], byte: 0, extent: [5, 2, 3]}", 149),
        ("", "memset_3d: {buffer: [$host, 16], byte: 0, extent: [5, 2, 3]}", 85),
        ("", "memcpy_2d: {dst: $gpu, src: $host, src_pitch: 16, width: 5, height: 3}", 37),
        ("", "memcpy_2d: {dst: $host, dst_pitch: 0, src: $gpu, width: 5, height: 3}", 15),
        (
            "",
            "memcpy_param_2d: {params: {src_device: $gpu, dst_host: $host, dst_pitch: 16, "
            "dst_x_in_bytes: 2, dst_y: 1, width_in_bytes: 5, height: 3}}",
            55,
        ),
        (
            "",
            "drv_memcpy_3d: {params: {dst_device: $gpu, src_host: $host, src_z: 1, "
            "width_in_bytes: 5, height: 3, depth: 2}}",
            45,
        ),
        (ARRAY, "memcpy_2d_from_array: {dst: $host, src: $array, width: 16, height: 3}", 48),
        (ARRAY, FROM_ARRAY, 288),
        (DRIVERS_ARRAY, FROM_ARRAY, 288),
        (LEVEL, FROM_ARRAY, 288),
    ],
)
def test_a_buffer_must_hold_the_last_byte_that_a_call_reaches(run, answers, before, step, span):
    steps = f"{HOST}{before}- hip.{step}\n- assert: true"
    run(steps.replace("SIZE", str(span))).passed()
    run(steps.replace("SIZE", str(span - 1))).erred(f"a span of {span} bytes overruns")


@pytest.mark.parametrize(
    ("sizes", "room"), [(["4GiB"], 3 * GiB), (["3GiB", "1GiB", "1"], 0), (["3GiB", "2GiB"], GiB)]
)
def test_only_nvidia_is_kept_from_more_managed_memory_than_is_free(
    run, bench, answers, monkeypatch, sizes, room
):
    steps = "".join(f"- hip.malloc_managed: {size}\n" for size in sizes)
    steps += "  expect_status: success"
    run(steps).passed()
    monkeypatch.setattr(type(bench.machine), "vendor", "nvidia")
    ran = run(steps).erred(f"more than the {room:,} that GPU 0 has free")
    assert ran.failing_step == len(sizes)


def test_a_gpu_without_images_skips_arrays(run, answers):
    answers["hipDeviceGetAttribute"] = 0
    run(f"{ARRAY}- assert: true").ended(Status.SKIPPED, "need image_support, which GPU 0 lacks")


@pytest.mark.parametrize(
    ("steps", "use"),
    [
        (f"{LEVEL}- hip.free_mipmapped_array: $m", "hip.get_channel_desc: $array"),
        (
            ARRAY + "- {hip.create_texture_object: {resource: {res: $array}}, as: texture}\n"
            "- hip.free_array: $array",
            "hip.get_texture_object_texture_desc: $texture",
        ),
    ],
)
def test_levels_and_textures_end_with_their_array(run, answers, steps, use):
    run(f"{steps}\n- {use}\n- assert: true").erred("was already freed")


def test_an_answer_cannot_be_longer_than_its_room(run, answers):
    run("""
        - {hip.malloc_managed: 4KiB, as: buffer}
        - hip.mem_range_get_attribute: {attribute: accessed_by, buffer: $buffer, value_size: 1KiB}
          expect_status: any_error
    """).erred("value_size is 1,024; the limit is 512")


@pytest.mark.parametrize("kind", ["unregistered", "device", "managed"])
def test_is_managed_is_true_or_false_though_cuda_has_no_such_field(run, answers, kind):
    answers["hipPointerGetAttributes"] = {"type": kind, "device": 0}
    run(f"""
        - {{hip.pointer_get_attributes: null, as: found}}
        - assert: found.is_managed == {str(kind == "managed").lower()}
    """).passed()
