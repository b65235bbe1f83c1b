"""The kernels that fill and check buffers, and load the arithmetic units: how to call them.

They are apart from the built-in kernels, so that only a run which needs them compiles them.
"""

import struct
from functools import cache
from pathlib import Path

from planrunner.core.units import KiB
from planrunner.gpu.contents import Contents
from planrunner.gpu.sweeps import OFFSETS_KEPT, Action, Verdict

SWEEP = "sweep"
COUNT_UP = {"float32": "count_up_float32", "float64": "count_up_float64"}
SIGNATURES = {
    SWEEP: {
        **dict.fromkeys(("data", "other", "receipts", "verdicts"), "pointer"),
        **dict.fromkeys(("size", "action", *Contents._fields), "uint64"),
        "tolerance": "float64",
        "is_share": "uint64",
    },
    **{
        name: {"numbers": "pointer", "count": "uint64", "rounds": "uint64"}
        for name in COUNT_UP.values()
    },
}
"""`sweep` wants the bytes at `other`, or the contents if that is null. Each of its blocks leaves a
byte in `receipts`, and a verdict too if it found something wrong. `count_up_*` adds `rounds` to
each number, and needs exactly one thread for every `CHAINS` of them.
"""

THREADS = 256
TILE_BYTES = 32 * KiB
"""A block sweeps this much at a time. It divides a page of random data."""
MOST_BLOCKS = 8192
ALL_RIGHT, FOUND_WRONG = 1, 2
CHAINS = 8
OPERATIONS_PER_ROUND = 4
"""Two fused multiply-adds."""

VERDICT = struct.Struct(f"={5 + OFFSETS_KEPT}Q")
_NO_OFFSET = (1 << 64) - 1


def sweep_blocks(size: int) -> int:
    return min(-(-size // TILE_BYTES), MOST_BLOCKS)


def pack_verdict(verdict: Verdict) -> bytes:
    offsets = verdict.offsets + [_NO_OFFSET] * (OFFSETS_KEPT - len(verdict.offsets))
    words = (verdict.wrong, verdict.found, verdict.wanted, verdict.raised, verdict.dropped)
    return VERDICT.pack(*words, *offsets)


def unpack_verdict(verdicts: memoryview, block: int) -> Verdict:
    wrong, found, wanted, raised, dropped, *offsets = VERDICT.unpack_from(
        verdicts, block * VERDICT.size
    )
    kept = [offset for offset in offsets if offset != _NO_OFFSET]
    return Verdict(wrong, kept, found, wanted, raised, dropped)


@cache
def source() -> str:
    constants = {
        "THREADS": THREADS,
        "TILE_BYTES": TILE_BYTES,
        "OFFSETS_KEPT": OFFSETS_KEPT,
        "ALL_RIGHT": ALL_RIGHT,
        "FOUND_WRONG": FOUND_WRONG,
        "CHAINS": CHAINS,
        **Action.__members__,
    }
    files = (Path(__file__).with_name(name) for name in ("contents.h", "data_kernels.hip"))
    definitions = "".join(f"#define {name} {value:d}\n" for name, value in constants.items())
    return definitions + "".join(file.read_text(encoding="utf-8") for file in files)
