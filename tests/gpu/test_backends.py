"""Both real backends over the generated stub, with no GPU and neither vendor's library."""

import ctypes
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from importlib.util import find_spec
from operator import or_
from types import SimpleNamespace

import pytest

from planrunner.core.errors import CallFailed, Unsupported
from planrunner.gpu import runtimes
from planrunner.gpu.amd.runtime import HipGpu
from planrunner.hip import kinds
from planrunner.hip.bits import HostMallocFlag
from planrunner.hip.calls import CALLS
from planrunner.hip.cuda import cuda_call
from planrunner.hip.statuses import STATUSES
from planrunner.host.native import open_host
from tests.gpu.stub import NUMBERS, Stub, signature
from tests.support.needs import need

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stub is built for Linux")

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)


@pytest.fixture(scope="module")
def stubs():
    return {vendor: Stub(vendor) for vendor in ("amd", "nvidia")}


@pytest.fixture
def stub(stubs, vendor):
    stubs[vendor].status.value = 0
    return stubs[vendor]


@pytest.fixture
def gpu(stub, vendor, monkeypatch):
    if vendor == "amd":
        return HipGpu(open_host(), stub.library, None)
    need(find_spec("cuda"), "cuda-bindings")
    from planrunner.gpu.nvidia import runtime

    for layer in "cydriver", "cyruntime":
        names = [n for n in getattr(runtime, layer).__pyx_capi__ if hasattr(stub.library, n)]
        capsules = {name: new_capsule(stub.library[name], None, None) for name in names}
        monkeypatch.setattr(runtime, layer, SimpleNamespace(__pyx_capi__=capsules))
    monkeypatch.setattr(runtimes, "_CUDA_LIBRARY", str(stub.path))
    return runtimes.open_runtime("cuda", open_host())


on_both = pytest.mark.parametrize("vendor", ["amd", "nvidia"])
on_cuda = pytest.mark.parametrize("vendor", ["nvidia"])


def numbers_of(kind, vendor):
    numbers = kind.cuda_values if vendor == "nvidia" else kind.values
    return {name: number for name, number in numbers.items() if number is not None}


def examples(fields, vendor):
    """Values that differ from one another, so that a swap shows."""
    values = kinds.Values()
    order = sorted(fields, key=lambda name: not isinstance(fields[name], kinds.Enum))
    for number, name in enumerate(order, start=2):
        if not fields[name].is_fixed:
            values[name] = example(fields[name], number, values, vendor)
    return values


def example(kind, number, siblings, vendor):
    match kind:
        case kinds.Flags():
            return reduce(or_, map(kind.values.get, numbers_of(kind, vendor)), 0)
        case kinds.Enum():  # If there is one that the vendors number differently, that one.
            names = numbers_of(kind, vendor)
            return max(names, key=lambda name: (names[name] != kind.values[name], names[name]))
        case kinds.Struct():
            return examples(kind.fields, vendor)
        case kinds.Choice():
            return example(kind.chosen(siblings), number, siblings, vendor)
        case kinds.Ref() | kinds.Out():
            return example(kind.of, number, siblings, vendor)
        case kinds.List() | kinds.Array():
            return [example(kind.of, number, siblings, vendor)]
        case kinds.Opaque():
            return "ab" * kind.length
    others = {kinds.KernelArguments: None, kinds.CodeObject: b"image"}
    return (
        "text" if isinstance(kind, kinds.String | kinds.Chars) else others.get(type(kind), number)
    )


def in_c(kind, value, vendor):
    if isinstance(kind, kinds.Flags):
        return reduce(or_, numbers_of(kind, vendor).values(), 0)
    return numbers_of(kind, vendor)[value] if isinstance(kind, kinds.Enum) else value


def is_offered(call, vendor):
    """Whether the backend must bind it. The oldest cuda-bindings that we allow lacks a few."""
    if vendor == "amd":
        return True
    from cuda.bindings import cydriver, cyruntime, driver

    cuda = cuda_call(call)
    names = cydriver.__pyx_capi__.keys() | cyruntime.__pyx_capi__.keys()
    return cuda and cuda.name in names and cuda.since <= driver.CUDA_VERSION // 1000


def check_call(gpu, stub, call):
    symbol, parameters = signature(call, stub.vendor)
    values = examples(call.inputs, stub.vendor)
    bound = gpu.bind(call)
    stub.take_calls()
    result = bound(values)
    assert stub.take_calls() == [symbol]
    outputs = dict(zip(call.outputs, result if len(call.outputs) > 1 else [result], strict=False))
    for position, (name, kind) in enumerate(parameters.items()):
        if name in values and isinstance(kind, NUMBERS) and not kind.is_fixed:
            wanted = in_c(kind, values[name], stub.vendor)
            assert stub.number(position) == wanted % 2**32, name
        elif name in outputs and (symbol, position) in stub.numbered:
            assert isinstance(kind.of, kinds.Enum) or outputs[name] == position + 1, name


@on_both
def test_every_call_is_made_by_the_vendors_name_with_its_order_and_numbers(gpu, stub, vendor):
    gpu.call("hipModuleUnload", module=1)  # On NVIDIA, this gives the thread its context.
    problems, offered = [], [call for call in CALLS.values() if is_offered(call, vendor)]
    for call in offered:
        try:
            check_call(gpu, stub, call)
        except Exception as error:
            problems.append(f"{call.name}: {error!r}")
    assert not problems, "\n".join(problems)
    assert len(offered) >= 180


@on_both
def test_every_call_reports_a_failure_under_hips_names(gpu, stub, vendor):
    gpu.call("hipModuleUnload", module=1)
    bound = {c: gpu.bind(c) for c in CALLS.values() if is_offered(c, vendor) and not c.returns}
    stub.status.value = 2
    for call, function in bound.items():
        with pytest.raises(CallFailed, match=f"^{call.name} gave hipErrorOutOfMemory$"):
            function(examples(call.inputs, vendor))


@on_cuda
def test_what_cuda_lacks_is_unsupported_and_no_call_is_made(gpu, stub, vendor):
    stub.take_calls()
    for call in CALLS.values():
        if not is_offered(call, vendor):
            with pytest.raises(Unsupported, match=call.name):
                gpu.invoke(call, {})
    with pytest.raises(Unsupported, match=r"no flag coherent$"):
        gpu.call("hipHostMalloc", size=1, flags=HostMallocFlag.COHERENT)
    with pytest.raises(Unsupported, match=r"no device attribute is_large_bar$"):
        gpu.call("hipDeviceGetAttribute", attribute="is_large_bar", device=0)
    assert stub.take_calls() == []


@on_cuda
def test_some_calls_as_cudas_headers_have_them(gpu, stub):
    stub.take_calls()
    gpu.call("hipHostMalloc", size=0, flags=HostMallocFlag.MAPPED | HostMallocFlag.NUMA_USER)
    assert (stub.number(1), stub.number(2)) == (0, 2)
    gpu.call("hipDeviceGetAttribute", attribute="warp_size", device=3)
    assert (stub.number(1), stub.number(2)) == (10, 3)
    gpu.call("hipMemPoolCreate", properties={"location": {"id": 3}, "max_size": 4096})
    assert struct.unpack_from("4iPN", stub.argument(1)) == (1, 0, 1, 3, 0, 4096)
    gpu.call("hipMemcpy", dst=1, src=2, size=3)
    assert [stub.number(position) for position in range(4)] == [1, 2, 3, 4]
    made = ["cudaHostAlloc", "cudaDeviceGetAttribute", "cudaMemPoolCreate", "cudaMemcpy"]
    assert stub.take_calls() == made


@on_cuda
def test_a_thread_gets_a_context_before_its_first_call_of_the_driver(gpu, stub):
    def unload_twice():
        stub.take_calls()
        gpu.call("hipModuleUnload", module=1)
        gpu.call("hipModuleUnload", module=2)
        return stub.take_calls()

    for _ in range(2):
        with ThreadPoolExecutor(1) as thread:
            made = thread.submit(unload_twice).result()
        assert made == ["cudaGetDevice", "cudaSetDevice", "cuModuleUnload", "cuModuleUnload"]


@on_both
def test_the_runtime_describes_its_gpu(gpu, vendor):
    runtime = gpu.describe()
    [device] = runtime.gpus
    assert (runtime.vendor, device.name, device.pci) == (vendor, "Stub GPU", "0000:c1:00.0")
    assert runtime.runtime_version == {"amd": (6, 3, 42134), "nvidia": (13, 0)}[vendor]


def failure_of(gpu, stub, status):
    stub.status.value = status
    with pytest.raises(CallFailed) as caught:
        gpu.call("hipFree", buffer=0)
    return str(caught.value).removeprefix("hipFree gave ")


@pytest.mark.parametrize(
    ("vendor", "status", "reported"),
    [
        ("amd", 911, "hipErrorInvalidChannelDescriptor"),
        ("amd", 4242, "hipErrorUnknown: status 4242"),
        ("amd", -1, "hipErrorUnknown: status -1"),
        ("nvidia", 1, "hipErrorInvalidValue"),
        ("nvidia", 20, "hipErrorInvalidChannelDescriptor"),
        ("nvidia", 719, "hipErrorLaunchFailure"),
        ("nvidia", 716, "hipErrorIllegalAddress: CUDA's status 716, cudaErrorMisalignedAddress"),
        ("nvidia", 911, "hipErrorUnknown: CUDA's status 911, cudaErrorExternalDevice"),
        ("nvidia", 4242, "hipErrorUnknown: CUDA's status 4242"),
        ("nvidia", -1, "hipErrorUnknown: CUDA's status -1"),
    ],
)
def test_a_status_has_hips_name_or_else_its_number(gpu, stub, status, reported):
    assert failure_of(gpu, stub, status) == reported


@on_cuda
def test_a_status_that_both_vendors_name_alike_keeps_its_name(gpu, stub):
    from cuda.bindings.runtime import cudaError_t

    cudas = {f"hip{name[4:]}": int(value) for name, value in cudaError_t.__members__.items()}
    alike = {name: cudas[name] for name in STATUSES.values() if name in cudas}
    assert len(alike) > 40
    reported = {name: failure_of(gpu, stub, number) for name, number in alike.items()}
    assert {name: text for name, text in reported.items() if text.split(":")[0] != name} == {}


@on_cuda
def test_the_refusal_of_an_unloaded_module_has_hips_name(gpu, stub):
    gpu.call("hipModuleUnload", module=1)
    stub.status.value = 400
    with pytest.raises(CallFailed, match=r"hipErrorNotFound: CUDA_ERROR_INVALID_HANDLE$"):
        gpu.call("hipModuleUnload", module=1)
    with pytest.raises(CallFailed, match=r"hipErrorInvalidHandle$"):
        gpu.call("hipModuleUnload", module=0)
