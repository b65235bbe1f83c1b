"""The emulated driver and queues, reached through hip-python as any program would reach them."""

import signal

import pytest

from planrunner.core.units import MiB
from planrunner.gpu.emulator.hardware import Hardware
from planrunner.gpu.emulator.refusal import refusal
from tests.gpu.child import printed_by, run_python
from tests.support.rocm import preloaded

PRELUDE = """
import ctypes, os, struct
import numpy
from rocm.bindings import hip

def ok(result):
    assert result[0] == 0, result
    return result[-1]

ANY = hip.hipMemcpyKind.hipMemcpyDefault
"""
NEW_QUEUE = """
import fcntl, mmap, time
kfd = os.open("/dev/kfd", os.O_RDWR)
page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)
address = ctypes.addressof(ctypes.c_char.from_buffer(page))

def request(number, layout, *values):
    fcntl.ioctl(kfd, ord("K") << 8 | number, bytearray(struct.pack(layout, *values)))

def submit(queue_type, packet, written):
    gpu, write, read = ctypes.c_uint32(1000), 2048, 2056
    page[: len(packet)] = packet
    page[write : write + 8] = struct.pack("Q", written)
    request(0x16, "4Q2I", address, 4096, 0, address, gpu.value, 0x8000_0004)
    request(0x18, "2Q2I", address, ctypes.addressof(gpu), 1, 0)
    request(0x02, "4Q6I", address, address + write, address + read, 0, 1024, gpu.value,
            queue_type, 0, 0, 0)
    time.sleep(60)
"""


def test_a_rectangular_copy_moves_its_rows_and_nothing_else():
    code = """
source = numpy.arange(64 * 256, dtype=numpy.uint32).astype(numpy.uint8).reshape(64, 256) ^ 0x5A
source += numpy.arange(64, dtype=numpy.uint8)[:, None]
pinned, device = ok(hip.hipHostMalloc(source.size, 0)), ok(hip.hipMalloc(64 * 512))
ctypes.memmove(int(pinned), source.ctypes.data, source.size)
ok(hip.hipMemset(device, 7, 64 * 512))
ok(hip.hipMemcpy2D(int(device) + 516, 512, int(pinned) + 8, 256, 100, 50, ANY))
found, wanted = numpy.zeros((64, 512), numpy.uint8), numpy.full((64, 512), 7, numpy.uint8)
ok(hip.hipMemcpy(found, device, found.size, ANY))
wanted[1:51, 4:104] = source[:50, 8:108]
print((found == wanted).all())
"""
    assert printed_by(PRELUDE + code, **preloaded()) == "True"


def test_a_gpu_runs_out_of_its_own_memory_and_gets_it_back():
    code = """
first = ok(hip.hipMalloc(300 << 20))
print(hip.hipMalloc(300 << 20)[0].name, hip.hipHostMalloc(1 << 46, 0)[0].name)
ok(hip.hipSetDevice(1))
ok(hip.hipMalloc(300 << 20))
ok(hip.hipSetDevice(0))
ok(hip.hipFree(first))
ok(hip.hipMalloc(300 << 20))
"""
    printed = printed_by(PRELUDE + code, **preloaded(Hardware(gpu_bytes=512 * MiB)))
    assert printed == "hipErrorOutOfMemory hipErrorOutOfMemory"


def test_a_kernel_that_strays_gets_the_runtimes_own_fault_message():
    code = """
from planrunner.gpu.amd.compiler import compile_source
source = 'extern "C" __global__ void stray() { *(volatile int*)0x12345000 = 1; }'
module = ok(hip.hipModuleLoadData(compile_source(source, "stray.hip", "gfx90a")))
function = ok(hip.hipModuleGetFunction(module, b"stray"))
hip.hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, None, None)
hip.hipDeviceSynchronize()
"""
    done = run_python(PRELUDE + code, **preloaded())
    assert done.returncode == -signal.SIGABRT
    assert "Memory access fault by GPU" in done.stderr
    assert "on address 0x12345000" in done.stderr


def test_a_cooperative_launchs_workgroups_wait_for_each_other():
    code = """
from planrunner.gpu.amd.compiler import compile_source
counts = ok(hip.hipHostMalloc(4096, 0))
ctypes.memset(int(counts), 0, 4096)
source = f'''extern "C" __device__ void __ockl_grid_sync();
extern "C" __global__ void count() {{
    volatile int* counts = (int*){int(counts)};
    for (int round = 0; round < 2; round++) {{
        atomicAdd((int*)counts, 1);
        __ockl_grid_sync();
        counts[1 + 4 * round + blockIdx.x] = counts[0];
        __ockl_grid_sync();
    }}
}}'''
module = ok(hip.hipModuleLoadData(compile_source(source, "count.hip", "gfx90a")))
function = ok(hip.hipModuleGetFunction(module, b"count"))
ok(hip.hipModuleLaunchCooperativeKernel(function, 4, 1, 1, 128, 1, 1, 0, None, None))
ok(hip.hipDeviceSynchronize())
print(*struct.unpack("8i", ctypes.string_at(int(counts) + 4, 32)))
"""
    assert printed_by(PRELUDE + code, **preloaded()) == "512 512 512 512 1024 1024 1024 1024"


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("submit(2, bytes([4]) + bytes(63), 1)", "the AQL packet of type 4 and format 0"),
        ("submit(1, bytes([2, 0, 0, 0]), 4)", "the SDMA packet 0x2"),
        ("submit(1, struct.pack('I', 0x9000_0008), 24)", "the SDMA packet 0x90000008, a poll"),
        ("submit(0, b'', 0)", "a queue of PM4 packets"),
        ("request(0x7E, 'Q', 0)", "the driver's request 0x7e"),
    ],
)
def test_what_it_cannot_run_is_refused_by_name(code, named):
    done = run_python(PRELUDE + NEW_QUEUE + code, **preloaded())
    reason = refusal(done.returncode, done.stderr) or done.stderr
    assert reason.startswith(f"the emulator cannot run {named}")


def test_a_forked_child_cannot_use_its_parents_gpus():
    code = """
request(0x01, "2I", 0, 0)
if not os.fork():
    try:
        request(0x01, "2I", 0, 0)
    except OSError as error:
        print(error.strerror, flush=True)
    os._exit(0)
os.wait()
"""
    assert printed_by(PRELUDE + NEW_QUEUE + code, **preloaded()) == "Bad file descriptor"
