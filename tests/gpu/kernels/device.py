"""The little of HIP that these tests need, called in a worker that has already loaded it."""

import ctypes
import os
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_size_t, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

_BY_ADDRESS = 4  # hipMemcpyDefault


@cache
def _library(name):
    return ctypes.CDLL(str(Path(os.environ["ROCM_PATH"], "lib", f"lib{name}.so")))


def hip(function, *arguments):
    status = getattr(_library("amdhip64"), function)(*arguments)
    assert status == 0, f"{function} gave {status}"


def compile_source(source, options):
    hiprtc, program, size = _library("hiprtc"), c_void_p(), c_size_t()
    hiprtc.hiprtcCreateProgram(byref(program), source.encode(), b"checks.hip", 0, None, None)
    words = (c_char_p * len(options))(*(option.encode() for option in options))
    failed = hiprtc.hiprtcCompileProgram(program, len(options), words)
    output = "hiprtcGetProgramLog" if failed else "hiprtcGetCode"
    getattr(hiprtc, f"{output}Size")(program, byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    getattr(hiprtc, output)(program, buffer)
    assert not failed, buffer.value.decode()
    return buffer.raw


class OnDevice:
    """A copy of an array in the GPU's memory."""

    def __init__(self, array):
        self.array, self.pointer = array, c_void_p()
        hip("hipMalloc", byref(self.pointer), c_size_t(array.nbytes))
        self._copy(self.pointer, c_void_p(array.ctypes.data))

    def __enter__(self):
        return self.pointer

    def __exit__(self, *_):
        """Brings the array up to date."""
        self._copy(c_void_p(self.array.ctypes.data), self.pointer)
        hip("hipFree", self.pointer)

    def _copy(self, to, source):
        hip("hipMemcpy", to, source, c_size_t(self.array.nbytes), _BY_ADDRESS)


class Kernel:
    def __init__(self, module, name):
        self.function = c_void_p()
        hip("hipModuleGetFunction", byref(self.function), module, name.encode())

    def __call__(self, *arguments, items, block=64, shared=0):
        """Runs to the end. Arrays are copied there and back, and numpy's scalars go by value."""
        with ExitStack() as copies:
            self.start(
                *(
                    copies.enter_context(OnDevice(value))
                    if isinstance(value, np.ndarray)
                    else value
                    for value in arguments
                ),
                items=items,
                block=block,
                shared=shared,
            )
            hip("hipDeviceSynchronize")

    def start(self, *arguments, items, block=64, shared=0, stream=None):
        """`items` counts work-items, so the last workgroup of each axis may be partial."""
        cells = [
            ctypes.create_string_buffer(value.tobytes()) if isinstance(value, np.generic) else value
            for value in arguments
        ]
        addresses = (c_void_p * len(cells))(*map(ctypes.addressof, cells))
        shape = (*_three(items), *_three(block), c_size_t(shared))
        hip("hipExtModuleLaunchKernel", self.function, *shape, stream, addresses, *[None] * 3, 0)


def load_module(image):
    module = c_void_p()
    hip("hipModuleLoadData", byref(module), image)
    return module


def _three(size):
    return (*(size if isinstance(size, tuple) else (size,)), 1, 1)[:3]
