"""The variables that choose which GPUs a process sees.

For HIP, ROCR_VISIBLE_DEVICES filters first. HIP_VISIBLE_DEVICES then indexes what is left, or
CUDA_VISIBLE_DEVICES does where that is unset. Every list ends at its first bad entry, and an empty
one hides every GPU.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

from planrunner.core.errors import PlanMistake
from planrunner.core.text import count as counted

_ROCR, _HIP, _CUDA = "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"
_NAMES_A_GPU = re.compile(r"0|[1-9][0-9]{0,8}|(GPU|MIG)-.+")
_NO_GPU = "-1"
"""Not the empty text, which on Windows unsets a variable."""


def filters(backend: str, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables in force for a backend, in the order that they apply."""
    if backend == "cuda":
        return {_CUDA: environ[_CUDA]} if _CUDA in environ else {}
    first = [_ROCR] if _ROCR in environ else []
    second = [name for name in (_HIP, _CUDA) if name in environ][:1]
    return {name: environ[name] for name in first + second}


def hides_every_gpu(backend: str, environ: Mapping[str, str]) -> bool:
    """Whether a variable says "none". One that names a GPU which is missing does not."""
    return any(not _entries(*setting) for setting in filters(backend, environ).items())


def visible_indices(count: int, environ: Mapping[str, str]) -> list[int]:
    """Which of `count` GPUs HIP would show, in its order. They have no UUIDs to be named by."""
    visible = list(range(count))
    for name, value in filters("hip", environ).items():
        by_entry = {str(position): gpu for position, gpu in enumerate(visible)}
        visible = [by_entry[e] for e in takewhile(by_entry.__contains__, _entries(name, value))]
    return visible


def narrow_visibility(
    backend: str, indices: Sequence[int], environ: Mapping[str, str]
) -> dict[str, str | None]:
    """The changes to `environ` that leave a new process only these of the GPUs it shows now."""
    in_force = filters(backend, environ)
    in_force.pop(_ROCR, None)  # It stays as it is, and our variable indexes what it leaves.
    given = next((_entries(*setting) for setting in in_force.items()), None)
    chosen = []
    for index in dict.fromkeys(indices):
        if index < 0:
            raise PlanMistake(f"there is no GPU {index}: GPUs count from 0")
        if given is not None and index >= len(given):
            raise PlanMistake(
                f"there is no GPU {index}: this process was given {counted(len(given), 'GPU')}"
            )
        chosen.append(str(index) if given is None else given[index])
    return {_CUDA if backend == "cuda" else _HIP: ",".join(chosen) or _NO_GPU}


def _entries(name: str, value: str) -> list[str]:
    entries: list[str] = []
    for written in value.split(","):
        entry = written if name == _HIP else written.strip()
        # A repeat ends ROCR's list, while HIP passes over it.
        if not _NAMES_A_GPU.fullmatch(entry) or (name == _ROCR and entry in entries):
            break
        if entry not in entries:
            entries.append(entry)
    return entries
