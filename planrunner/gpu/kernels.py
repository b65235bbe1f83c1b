"""The built-in kernels: their one source, and how to call them."""

from functools import cache
from pathlib import Path

SIGNATURES = {
    "copy": {"src": "pointer", "dst": "pointer", "n": "uint64"},
    "add": {"a": "pointer", "b": "pointer", "out": "pointer", "n": "uint64"},
    "fill": {"dst": "pointer", "value": "float32", "n": "uint64"},
}
"""Each works on `n` float32 values, whatever the shape of its grid."""

HOLD = "hold"
"""hold(const volatile uint32* released, uint64 milliseconds) spins until either says to stop."""

COPY_BYTES = "copy_bytes"
"""copy_bytes(const uint8* src, uint8* dst, uint64 n) needs no alignment."""

COPY_VECTORS, LINK_LINES, CHASE = "copy_vectors", "link_lines", "chase"
MEASURING = {
    COPY_VECTORS: {"src": "pointer", "dst": "pointer", "size": "uint64", "passes": "uint64"},
    LINK_LINES: {"ring": "pointer", "size": "uint64"},
    CHASE: {
        "ring": "pointer",
        **dict.fromkeys(("size", "start", "loads", "block"), "uint64"),
        "end": "pointer",
    },
}
"""The kernels of the `measure` steps. Their buffers start at a multiple of `VECTOR_BYTES`."""
VECTOR_BYTES = 16
LINE_BYTES = 128


@cache
def builtin_source() -> str:
    return Path(__file__).with_name("builtin.hip").read_text(encoding="utf-8")
