"""The table of HIP's calls. `calls/` fills it in, with a file for each family."""

from __future__ import annotations

import re
import sys
from functools import cached_property

from planrunner.hip.kinds import NAMESAKE, Cuda, InOut, Kind, Out

_WORD = re.compile(r"[A-Z]to[A-Z]|P2P|D2D\d+|\dD|[A-Z]+(?![a-z])\d*|[A-Z][a-z]+(?:\d\d)?|v\d")

CALLS: dict[str, Call] = {}
"""Every declared call, by C name."""


def snake_case(c_name: str) -> str:
    """Convert a C name such as `hipMemcpy2DAsync` to `memcpy_2d_async`."""
    return "_".join(_WORD.findall(c_name.removeprefix("hip"))).lower()


class Call:
    """One function. Its arguments stand in C's order, under the names that plans give them.

    cuda: How CUDA differs, or None if it has no such function.
    needs: A device attribute without which the case is skipped.
    returns: What it returns, if that is not a status.
    symbol: The library's name for it, where HIP's header renames it.
    in_rocm_6: The arguments that are of another kind before ROCm 7.
    is_queued: It has no stream, and yet its work may go on after it returns.
    explains_failure: Its outputs say why it failed, so a step that expects that gets them.
    taints: Its effect outlives the case, so the worker runs no other.
    is_listed: It goes in the table. One that is drafted for `hip.call` does not.
    """

    def __init__(
        self,
        name: str,
        about: str,
        /,
        *,
        cuda: Cuda | None = NAMESAKE,
        needs: str | None = None,
        returns: Kind | None = None,
        symbol: str | None = None,
        in_rocm_6: dict[str, Kind] | None = None,
        is_queued: bool = False,
        explains_failure: bool = False,
        taints: bool = False,
        is_listed: bool = True,
        **parameters: Kind,
    ) -> None:
        self.name = name
        self.about = about
        self.cuda = cuda
        self.needs = needs
        self.returns = returns
        self.symbol = symbol or name
        self.in_rocm_6 = in_rocm_6 or {}
        self.is_queued = is_queued
        self.explains_failure = explains_failure
        self.taints = taints
        self.parameters = parameters
        self.family: str = sys._getframe(1).f_globals["__name__"]
        """The module that declares it."""
        if is_listed and CALLS.setdefault(name, self) is not self:
            raise ValueError(f"{name} is declared twice")

    @cached_property
    def inputs(self) -> dict[str, Kind]:
        return {
            name: kind
            for name, kind in self.parameters.items()
            if isinstance(kind, InOut) or not isinstance(kind, Out)
        }

    @cached_property
    def outputs(self) -> dict[str, Out]:
        return {name: kind for name, kind in self.parameters.items() if isinstance(kind, Out)}
