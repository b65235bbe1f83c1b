from planrunner.gpu.sim.attributes import DEVICE_ATTRIBUTES
from tests.gpu.differences.scenario import answer, scenario, spoiler

ABSENT = 9


@scenario
def the_version_of_hip(gpu, rig):
    return gpu.describe().runtime_version


@scenario
def a_gpu_that_is_not_there(gpu, rig):
    return (
        answer(gpu.set_device, ABSENT),
        answer(gpu.set_device, -1),
        answer(gpu.device_get_attribute, "warp_size", ABSENT),
        answer(gpu.memcpy_peer, rig.device(64), ABSENT, rig.device(64), 0, 64),
        answer(gpu.mem_pool_create, ABSENT, 0),
        answer(gpu.device_get_default_mem_pool, ABSENT),
    )


@scenario
def who_can_be_a_peer(gpu, rig):
    return [answer(gpu.device_can_access_peer, 0, peer) for peer in (1, 0, ABSENT)]


@spoiler
def enabling_and_disabling_peer_access(gpu, rig):
    enable, disable = gpu.device_enable_peer_access, gpu.device_disable_peer_access
    refused = [answer(disable, 1), answer(enable, 0), answer(enable, ABSENT), answer(disable, 0)]
    return refused, [answer(call, 1) for call in (enable, enable, disable)]


@scenario
def attributes_that_the_runtime_lacks(gpu, rig):
    answers = {name: answer(gpu.device_get_attribute, name, 0) for name in DEVICE_ATTRIBUTES}
    return {name: value for name, value in answers.items() if isinstance(value, str)}


@scenario
def attributes_that_the_runtime_decides(gpu, rig):
    """The others describe one model of GPU, or are what the emulator says."""
    names = (
        *("max_grid_dim_x", "max_grid_dim_y", "max_grid_dim_z", "max_threads_per_block"),
        *("can_use_host_pointer_for_registered_mem", "host_register_supported"),
        *("managed_memory", "concurrent_managed_access", "memory_pools_supported"),
        *("async_engine_count", "unified_addressing"),
    )
    return {name: gpu.device_get_attribute(name, 0) for name in names}


@scenario
def virtual_memory_is_supported(gpu, rig):
    return gpu.device_get_attribute("virtual_memory_management_supported", 0)


@scenario
def constant_memory_is_all_that_an_int_can_count(gpu, rig):
    _, total = gpu.mem_get_info()
    return gpu.device_get_attribute("total_constant_memory", 0) == min(total, 2**31 - 1)
