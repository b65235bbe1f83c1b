"""Reads kernels' parameters from a code object, through comgr, which comes with HIP."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from typing import Any

from planrunner.gpu.amd.installation import loadable_name
from planrunner.gpu.kernel_arguments import Parameter

_ELF = b"\x7fELF"
_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_EXECUTABLE = 8


class _Unreadable(Exception):
    pass


@lru_cache(maxsize=64)
def parameters_in(image: bytes) -> dict[str, list[Parameter]]:
    """Each kernel's parameters, by name. Empty if unreadable, as in a compressed bundle."""
    if not image.startswith((_ELF, _BUNDLE)):
        return {}
    try:
        with ExitStack() as clean_up:
            comgr = _Comgr(clean_up)
            # A bundle has the same kernels for each architecture, so the first will do.
            kernels = comgr.items(comgr.open(image[image.find(_ELF) :]), "amdhsa.kernels")
            return {comgr.text(each, ".name"): list(_parameters(comgr, each)) for each in kernels}
    except (OSError, _Unreadable):
        return {}


def _parameters(comgr: "_Comgr", kernel: Any) -> Iterator[Parameter]:
    for argument in comgr.items(kernel, ".args"):
        if not comgr.text(argument, ".value_kind").startswith("hidden_"):
            yield Parameter(*(int(comgr.text(argument, key)) for key in (".offset", ".size")))


class _Comgr:
    """Reads metadata through comgr. Each node is a mapping, a list or text."""

    def __init__(self, clean_up: ExitStack) -> None:
        self._library = ctypes.CDLL(loadable_name("amd_comgr", os.environ))
        self._clean_up = clean_up

    def _call(self, function: str, *arguments: object) -> None:
        if self._library[f"amd_comgr_{function}"](*arguments):
            raise _Unreadable(function)

    def _new(self, function: str, *arguments: object, freed_by: str = "destroy_metadata") -> Any:
        handle = ctypes.c_uint64()
        self._call(function, *arguments, ctypes.byref(handle))
        self._clean_up.callback(self._call, freed_by, handle)
        return handle

    def open(self, elf: bytes) -> Any:
        data = self._new("create_data", _EXECUTABLE, freed_by="release_data")
        self._call("set_data", data, ctypes.c_size_t(len(elf)), elf)
        return self._new("get_data_metadata", data)

    def items(self, mapping: Any, key: str) -> list[Any]:
        """The items of the list under a key. Empty if the key is missing."""
        try:
            node, length = self._new("metadata_lookup", mapping, key.encode()), ctypes.c_size_t()
        except _Unreadable:
            return []
        self._call("get_metadata_list_size", node, ctypes.byref(length))
        places = map(ctypes.c_size_t, range(length.value))
        return [self._new("index_list_metadata", node, place) for place in places]

    def text(self, mapping: Any, key: str) -> str:
        node, size = self._new("metadata_lookup", mapping, key.encode()), ctypes.c_size_t()
        self._call("get_metadata_string", node, ctypes.byref(size), None)
        text = ctypes.create_string_buffer(size.value)
        self._call("get_metadata_string", node, ctypes.byref(size), text)
        return text.value.decode(errors="replace")
