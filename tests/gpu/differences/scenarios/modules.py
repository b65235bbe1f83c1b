from tempfile import NamedTemporaryFile

from planrunner.core.units import MiB
from planrunner.gpu.kernels import builtin_source
from tests.gpu.differences.scenario import answer, destroyed, scenario, spoiler, status

COPY_NOTHING = (0, 0, 0)


def launched(gpu, rig, kernel, *arguments, **options):
    """The status of a launch, and of the synchronise after it."""
    return answer(rig.launch, kernel, *arguments, **options), answer(gpu.device_synchronize)


# Loading


@scenario
def loading_what_is_no_image(gpu, rig):
    return [status(gpu.module_load_data, image) for image in (None, b"junk" * 100)]


@scenario
def loading_what_is_no_code_file(gpu, rig):
    with NamedTemporaryFile() as empty:
        return [status(gpu.module_load, path) for path in ("", "/", empty.name, "absent.co")]


@scenario
def loading_an_image_for_another_gpu(gpu, rig):
    return status(gpu.module_load_data, gpu.compile(builtin_source(), "builtin.hip", "gfx908"))


@scenario
def functions_that_are_not_there(gpu, rig):
    module = gpu.module_load_data(rig.image)
    wanted = (module, "absent"), (module, ""), (0, "copy")
    return [status(gpu.module_get_function, *each) for each in wanted]


@scenario
def unloading_null_or_twice(gpu, rig):
    unloaded = destroyed(gpu.module_load_data(rig.image), gpu.module_unload)
    return answer(gpu.module_unload, 0), answer(gpu.module_unload, unloaded)


# Launching


@scenario
def launch_shapes(gpu, rig):
    shapes = {
        "no blocks": {"grid": 0},
        "no threads": {"block": 0},
        "too many threads along x": {"block": 1025},
        "too many threads in all": {"block": (64, 32, 1)},
        "too much shared memory": {"shared": 65_537},
        "more blocks along y than stated": {"grid": (1, 65_537, 1), "block": 1},
        "2**32 threads along x": {"grid": 1 << 22, "block": 1024},
        "2**32 threads along y": {"grid": (1, 1 << 22, 1), "block": (1, 1024, 1)},
    }
    return {name: launched(gpu, rig, "copy", *COPY_NOTHING, **how) for name, how in shapes.items()}


@scenario
def launching_null(gpu, rig):
    return launched(gpu, rig, 0, *COPY_NOTHING)


@spoiler
def launching_across_gpus(gpu, rig):
    with rig.on_gpu(1):
        stream = rig.stream()
        function = gpu.module_get_function(gpu.module_load_data(rig.image), "copy")
    on_foreign_stream = launched(gpu, rig, "copy", *COPY_NOTHING, stream=stream)
    return on_foreign_stream, launched(gpu, rig, function, *COPY_NOTHING)


@spoiler
def launching_from_an_unloaded_module(gpu, rig):
    module = gpu.module_load_data(rig.image)
    function = gpu.module_get_function(module, "copy")
    gpu.module_unload(module)
    return launched(gpu, rig, function, *COPY_NOTHING)


@spoiler
def launching_with_too_few_arguments(gpu, rig):
    return launched(gpu, rig, "copy", 0, 0)


@spoiler
def a_kernel_writes_just_past_the_end(gpu, rig):
    return launched(gpu, rig, "fill", rig.device(256), 1.0, 65)


@spoiler
def a_kernel_writes_pageable_memory(gpu, rig):
    return launched(gpu, rig, "fill", rig.pageable(256), 1.0, 1)


@spoiler
def a_kernel_writes_to_a_gpu_that_is_no_peer(gpu, rig):
    with rig.on_gpu(1):
        foreign = rig.device(4 * MiB)
    return launched(gpu, rig, "fill", foreign, 1.0, 1)
