"""A digest of everything that a test's results depend on, so that stale ones are never reused."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from planrunner.core.units import MiB
from planrunner.core.values import to_json
from planrunner.plan.plan import Test

_LARGEST_FILE_READ = 64 * MiB
_LONGEST_PATH = 1_000
_COMPUTED_FILE = re.compile(r"""\b(file|module_load): ['"]?\$(?!\w+\.path\b)""")
"""Its name is not known until the case runs, so every kernel near the plan counts."""
_KERNEL_SUFFIXES = (".hip", ".cu", ".cpp", ".h", ".co", ".hsaco", ".cubin", ".fatbin", ".ptx")


def fingerprint(test: Test, params: dict[str, Any], folder: Path, plugins: Sequence[Path]) -> str:
    """Layout and comments do not count. Any text that names a file brings in its contents."""
    digest = hashlib.sha256(repr(to_json(params)).encode(errors="backslashreplace"))
    for source in test.sources:
        digest.update(source.flow_text().encode(errors="backslashreplace"))
    texts = set(_texts([params, *(source.data() for source in test.sources)]))
    files = [*plugins, *(folder / text for text in sorted(texts))]
    # `exec` starts in the current folder, and not in the plan's.
    files += (Path(text) for text in sorted(texts) if text.startswith(("./", "../")))
    if any(_COMPUTED_FILE.search(source.flow_text()) for source in test.sources):
        nearby = (*folder.glob("*.*"), *folder.glob("*/*.*"))
        files += sorted(path for path in nearby if path.suffix in _KERNEL_SUFFIXES)
    for path in files:
        digest.update(_contents(path))
    return digest.hexdigest()[:16]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        if (
            "." in value
            and len(value) < _LONGEST_PATH
            and not value.startswith(("$", "/proc", "/sys"))
        ):
            yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _contents(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        status = path.stat()
        if status.st_size > _LARGEST_FILE_READ:
            return f"{status.st_size} {status.st_mtime_ns}".encode()
        return path.read_bytes()
    except (OSError, ValueError):
        return b""
