"""Where the emulator keeps what it makes."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from planrunner.gpu.protocol import NoRuntime


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "planrunner").absolute()


def cached(kind: str, contents: object, make: Callable[[Path], None]) -> Path:
    """A cache folder keyed by `contents`, created atomically so that concurrent runs are safe."""
    digest = hashlib.sha256(ascii(contents).encode()).hexdigest()[:16]
    folder = cache_folder() / f"{kind}-{digest}"
    try:
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder.parent) as scratch:
                draft = Path(scratch, kind)
                draft.mkdir()
                make(draft)
                with suppress(OSError):  # Another run finished first.
                    draft.rename(folder)
    except OSError as error:
        raise NoRuntime(
            f"cannot write to {folder.parent} ({error.strerror}); "
            "set XDG_CACHE_HOME to a folder that you may write to"
        ) from None
    return folder
