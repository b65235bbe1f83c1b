"""Range attributes, virtual memory and IPC in the emulated driver, reached through hip-python."""

import signal

import pytest

from tests.gpu.child import printed_by, run_python
from tests.gpu.emulator.test_driver import PRELUDE
from tests.support.rocm import preloaded

HELPERS = (
    PRELUDE
    + """
MiB = 1 << 20

def values_in(address, size):
    found = numpy.zeros(size, numpy.uint8)
    ok(hip.hipMemcpy(found, address, size, ANY))
    return sorted(set(found.tobytes()))

def fill(address, value, size):
    ok(hip.hipMemset(address, value, size))
    ok(hip.hipDeviceSynchronize())
"""
)
DRIVER = """
import ctypes, fcntl, mmap, os, struct
kfd = os.open("/dev/kfd", os.O_RDWR)

def request(number, layout, *values):
    data = bytearray(struct.pack(layout, *values))
    fcntl.ioctl(kfd, ord("K") << 8 | number, data)
    return struct.unpack(layout, data)

def errno_of(*arguments):
    try:
        request(*arguments)
    except OSError as error:
        return error.errno
"""


def test_a_range_reports_what_all_its_pages_have_in_common_until_it_is_unmapped():
    code = """
PREFERRED, ACCESS, IN_PLACE, NO_ACCESS, SET_FLAGS, NOWHERE = 0, 2, 3, 4, 5, 2**32 - 1
SVM = 0x20, "2Q4I"

def new_pages():
    pages = mmap.mmap(-1, 4 * 4096, mmap.MAP_PRIVATE)
    return pages, ctypes.addressof(ctypes.c_char.from_buffer(pages))

def put(first, count, *attribute):
    request(*SVM, start + first * 4096, count * 4096, 0, 1, *attribute)

def get(first, count, kind, value=0):
    return request(*SVM, start + first * 4096, count * 4096, 1, 1, kind, value)[-2:]

pages, start = new_pages()
put(0, 4, ACCESS, 1000)
put(1, 2, PREFERRED, 1001)
put(2, 2, SET_FLAGS, 0x20)
put(3, 1, IN_PLACE, 1000)
assert [get(n, 1, PREFERRED)[1] for n in range(4)] == [NOWHERE, 1001, 1001, NOWHERE]
assert (get(1, 2, PREFERRED)[1], get(1, 3, PREFERRED)[1]) == (1001, NOWHERE)
assert (get(2, 2, SET_FLAGS)[1], get(1, 2, SET_FLAGS)[1]) == (0x23, 3)
assert [get(n, 2, ACCESS, 1000)[0] for n in (1, 2)] == [ACCESS, NO_ACCESS]
assert get(3, 1, ACCESS, 1000)[0] == IN_PLACE
assert errno_of(*SVM, start, 4096, 0, 1, PREFERRED, 1002) == 22
pages.close()
assert errno_of(*SVM, start, 4096, 1, 1, PREFERRED, 0) == 14
before, (pages, start) = start, new_pages()
print(start == before, get(1, 2, PREFERRED)[1] == NOWHERE)
"""
    assert printed_by(DRIVER + code, **preloaded()) == "True True"


def test_exported_memory_lives_until_its_last_holder_lets_go():
    code = """
def free_bytes():
    return request(0x23, "Q2I", 0, 1000, 0)[0]

def import_and_read(name):
    handle, _, offset, *_ = request(0x80, "3Q6I", 0, 0, 0, *name, 1000, 0)
    return handle, mmap.mmap(kfd, 4096, offset=offset)[:5]

at_first = free_bytes()
*_, handle, offset, _, _ = request(0x16, "4Q2I", 0, 4 << 20, 0, 0, 1000, 0x8000_0001)
mmap.mmap(kfd, 4096, offset=offset)[:5] = b"hello"
name = request(0x81, "Q6I", handle, 0, 0, 0, 0, 1000, 0)[1:5]
dmabuf = request(0x24, "Q2I", handle, 0, 0)[-1]
assert at_first - free_bytes() == 4 << 20
request(0x17, "Q", handle)
handle, data = import_and_read(name)
os.close(dmabuf)
request(0x17, "Q", handle)
stale, made_up = (errno_of(0x80, "3Q6I", 0, 0, 0, *n, 1000, 0) for n in (name, [0] * 4))
print(data, stale, made_up, free_bytes() == at_first, os.fstat(kfd).st_blocks)
"""
    assert printed_by(DRIVER + code, **preloaded()) == "b'hello' 22 22 True 0"


def test_a_gpu_reaches_virtual_memory_only_while_it_is_mapped():
    code = """
from planrunner.gpu.amd.compiler import compile_source
prop, access = hip.hipMemAllocationProp(), hip.hipMemAccessDesc()
prop.type = hip.hipMemAllocationType.hipMemAllocationTypePinned
prop.location.type = access.location.type = hip.hipMemLocationType.hipMemLocationTypeDevice
access.flags = hip.hipMemAccessFlags.hipMemAccessFlagsProtReadWrite
start = int(ok(hip.hipMemAddressReserve(4 * MiB, 0, 0, 0)))
physical = ok(hip.hipMemCreate(2 * MiB, prop, 0))
for address in (start, start + 2 * MiB):
    ok(hip.hipMemMap(address, 2 * MiB, 0, physical, 0))
    ok(hip.hipMemSetAccess(address, 2 * MiB, access, 1))
fill(start, 7, 4096)
print(values_in(start + 2 * MiB, 8192), hex(start), flush=True)
ok(hip.hipMemUnmap(start, 2 * MiB))
source = f'extern "C" __global__ void stray() {{ *(volatile int*){start} = 1; }}'
module = ok(hip.hipModuleLoadData(compile_source(source, "stray.hip", "gfx90a")))
function = ok(hip.hipModuleGetFunction(module, b"stray"))
hip.hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, None, None)
hip.hipDeviceSynchronize()
"""
    done = run_python(HELPERS + code, **preloaded())
    assert done.stdout.startswith("[0, 7] 0x"), done.stderr
    assert done.returncode == -signal.SIGABRT
    assert f"on address {done.stdout.split()[2]}" in done.stderr


@pytest.mark.parametrize("is_legacy", ["1", "0"])
def test_a_second_process_reads_and_writes_shared_memory(is_legacy):
    second = """
import sys
handle = hip.hipIpcMemHandle_t()
ctypes.memmove(int(handle), bytes.fromhex(sys.argv[1]), 64)
shared = ok(hip.hipIpcOpenMemHandle(handle, 1))
print(values_in(shared, MiB), end=" ", flush=True)
fill(shared, 9, 4096)
ok(hip.hipIpcCloseMemHandle(shared))
"""
    first = f"""
import subprocess, sys
ok(hip.hipMalloc(4096))
memory = ok(hip.hipMalloc(MiB))
fill(memory, 7, MiB)
handle = ok(hip.hipIpcGetMemHandle(memory))
digits = ctypes.string_at(int(handle), 64).hex()
subprocess.run([sys.executable, "-c", {HELPERS + second!r}, digits], check=True)
print(values_in(memory, MiB))
"""
    environment = preloaded(HSA_ENABLE_IPC_MODE_LEGACY=is_legacy)
    assert printed_by(HELPERS + first, **environment) == "[7] [7, 9]"
