"""Code objects. Each source is compiled once for each architecture, for all of a run's workers."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from planrunner.core.errors import CallFailed, PlanMistake
from planrunner.core.values import describe
from planrunner.engine.arguments import COMPILE_ERROR
from planrunner.gpu.protocol import CompileFailed

_CODE_OBJECT_MAGICS = (b"\x7fELF", b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB", b"\x50\xed\x55\xba")


@dataclass(frozen=True, slots=True)
class Image:
    exposed = ("path",)

    path: str
    data: bytes = field(repr=False)


class Source(NamedTuple):
    """All that a code object depends on, besides the architecture."""

    text: str
    name: str
    options: tuple[str, ...] = ()
    headers: tuple[bytes, ...] = ()
    """The headers' contents, only as part of the cache key. The compiler reads the files itself."""


def is_code_object(path: Path, data: bytes) -> bool:
    return data.startswith(_CODE_OBJECT_MAGICS) or path.suffix == ".ptx"


class ImageCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._images: dict[tuple[Source, str], Image] = {}
        self._lock = Lock()

    def get(self, source: Source, arch: str, compile_source: Callable[[], bytes]) -> Image:
        with self._lock:
            if (source, arch) not in self._images:
                digest = hashlib.sha256(ascii((arch, source)).encode()).hexdigest()
                path = self._folder / f"{digest[:24]}.co"
                if not path.exists():
                    _store(path, compile_source)
                self._images[source, arch] = Image(str(path), path.read_bytes())
            return self._images[source, arch]


def _store(path: Path, compile_source: Callable[[], bytes]) -> None:
    try:
        data = compile_source()
    except CompileFailed as log:
        raise CallFailed("hiprtcCompileProgram", COMPILE_ERROR, f"\n{log}".rstrip()) from None
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(data)
    draft.replace(path)


def parse_image(value: object) -> Image | None:
    if value is None or isinstance(value, Image):
        return value
    raise PlanMistake(f"expected the result of kernel.compile, not {describe(value)}")
