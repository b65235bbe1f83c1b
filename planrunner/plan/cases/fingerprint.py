"""Digests of everything that a test's results depend on, so that stale ones are never reused."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from planrunner.core.includes import headers_of, include_folders
from planrunner.core.units import MiB
from planrunner.core.values import to_json
from planrunner.plan.cases.reach import Reach, is_script, texts_in
from planrunner.plan.plan import Test

_LARGEST_FILE_READ = 64 * MiB
_LONGEST_PATH = 1_000
_COMPUTED_FILE = re.compile(r"""\b(file|module_load): ['"]?\$(?!\w+\.path\b)""")
"""A file name that is computed at run time. Every kernel near the plan then counts."""
_INCLUDE = re.compile(r"(?<!\S)-I[^\s\0]{1,255}")
_HASH_ROUNDS = 100_000
_KERNEL_SUFFIXES = (".hip", ".cu", ".cpp", ".h", ".co", ".hsaco", ".cubin", ".fatbin", ".ptx")


def fingerprint(test: Test, params: dict[str, Any], folder: Path, plugins: Sequence[Path]) -> str:
    """Digest a test, and the files that its text names. Layout and comments do not count."""
    digest = hashlib.sha256(repr(to_json(params)).encode(errors="backslashreplace"))
    for source in test.sources:
        digest.update(source.flow_text().encode(errors="backslashreplace"))
    every_text = sorted(set(texts_in([params, [s.data() for s in test.sources]])))
    texts = set(filter(_is_like_a_path, every_text))
    folders = [folder, *_imported_folders(test)]
    files = [*plugins, *(each / text for each in folders for text in sorted(texts))]
    # `exec` starts in the current folder, and not in the plan's.
    files += (Path(text) for text in sorted(texts) if text.startswith(("./", "../")))
    if any(_COMPUTED_FILE.search(source.flow_text()) for source in test.sources):
        nearby = (path for each in folders for path in (*each.glob("*.*"), *each.glob("*/*.*")))
        files += sorted(path for path in nearby if path.suffix in _KERNEL_SUFFIXES)
    if scripts := [path for path in Reach(test, params).scripts() if not path.is_absolute()]:
        named = {path.absolute() for path in files}
        files += (path for path in scripts if path.absolute() not in named)
    for path in files:
        digest.update(_contents(path))
    for each in folders:
        for header in _headers(every_text, files, each):
            digest.update(header)
    return digest.hexdigest()[:16]


def _imported_folders(test: Test) -> list[Path]:
    """The folders of imported procedures, against which their file names are resolved."""
    files = dict.fromkeys(source.position.file for source in test.sources)
    return [Path(file).absolute().parent for file in files if file != test.position.file]


def _headers(texts: Sequence[str], files: Sequence[Path], folder: Path) -> Iterator[bytes]:
    """What kernels include, whether their source is in the plan or in one of these files."""
    options = [option for text in texts for option in _INCLUDE.findall(text)]
    whole = (text for text in texts if text.startswith("-I") and len(text) < _LONGEST_PATH)
    folders = include_folders([*options, *whole], folder)
    sources = [(text.encode(errors="replace"), folder) for text in texts]
    sources += ((_contents(path), path.parent) for path in files)
    for source, beside in sources:
        if b"include" in source and b"\0" not in source:
            yield from headers_of(source, [beside, *folders]).values()


def surroundings(test: Test, params: dict[str, Any], salt: str) -> str:
    """Digest the programs that a test runs and the variables it reads. Empty if it has none.

    These are kept out of the fingerprint, which all the hosts of one sharded run must agree on.
    """
    reach = Reach(test, params)
    paths, digest, scripts = [*reach.scripts(), *reach.programs()], hashlib.sha256(), []
    for contents in map(_contents, paths):
        digest.update(contents)
        if b"\0" not in contents:
            scripts.append(contents.decode(errors="replace"))
    if names := reach.variables(scripts):
        digest.update(_slow_hash(ascii([(name, os.environ.get(name)) for name in names]), salt))
    return digest.hexdigest()[:16] if paths or names else ""


def digest_of_program(path: Path) -> str:
    """Digest a program or script. Empty for any other file, which the test may write."""
    return f"{path} {hashlib.sha256(_contents(path)).hexdigest()}" if is_script(path) else ""


def digest_of_set(texts: Iterable[str]) -> str:
    """Digest texts regardless of order, since hosts may list the same plans differently."""
    hashes = (hashlib.sha256(ascii(text).encode()).digest()[:8] for text in texts)
    return f"{sum(int.from_bytes(each, 'big') for each in hashes) % 2**64:016x}"


@cache
def _slow_hash(values: str, salt: str) -> bytes:
    """Hash slowly, so that a password in a variable is not cheap to guess from a journal."""
    return hashlib.pbkdf2_hmac("sha256", values.encode(), ascii(salt).encode(), _HASH_ROUNDS)


def _is_like_a_path(text: str) -> bool:
    return "." in text and len(text) < _LONGEST_PATH and not text.startswith(("$", "/proc", "/sys"))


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
