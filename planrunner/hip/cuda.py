"""Derives CUDA's form of a call from its HIP declaration."""

from __future__ import annotations

import re
from copy import copy
from typing import NamedTuple

from planrunner.hip.kinds import Array, Choice, Cuda, Kind, List, Out, Ref, Struct, kinds_in
from planrunner.hip.table import Call


class CudaCall(NamedTuple):
    name: str
    parameters: dict[str, Kind]
    since: int
    """The first major version of cuda-bindings whose signature and structs are these."""

    @property
    def is_the_drivers(self) -> bool:
        return bool(re.match("cu[A-Z]", self.name))


def cuda_call(call: Call) -> CudaCall | None:
    """CUDA's form of a call, or None if CUDA has no such function."""
    if call.cuda is None:
        return None
    parameters = _adapt(call.parameters, call.cuda)
    structs = [kind for kind in kinds_in(parameters.values()) if isinstance(kind, Struct)]
    since = max([call.cuda.since, *(struct.cuda.since for struct in structs)])
    return CudaCall(_name(call.name, call.cuda), parameters, since)


def _name(hips: str, cuda: Cuda) -> str:
    return cuda.name or "cuda" + hips.removeprefix("hip")


def _adapt(kinds: dict[str, Kind], cuda: Cuda) -> dict[str, Kind]:
    known = kinds | cuda.kinds
    return {name: _translate(known[name]) for name in cuda.order or known}


def _translate(original: Kind) -> Kind:
    kind = copy(original)
    match kind:
        case Struct():
            kind.c_name = _name(kind.c_name, kind.cuda)
            kind.fields = _adapt(kind.fields, kind.cuda)
        case Choice():
            kind.cases = {name: _translate(case) for name, case in kind.cases.items()}
            kind.otherwise = _translate(kind.otherwise)
        case Array() | List() | Ref() | Out():
            kind.of = _translate(kind.of)
    return kind
