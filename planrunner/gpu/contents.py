"""What `buffer.fill` writes and `buffer.expect` looks for, as a function of the place in a buffer.

`contents.h` gives the same bytes in C, for kernels. Contents are made of little-endian 64-bit
words, counted from the buffer's start, so they stay the same when they are copied elsewhere.
"""

from __future__ import annotations

import struct
from array import array
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple

ALL_BITS = (1 << 64) - 1
PAGE_WORDS = 32_768
"""Random data is one table of noise, shifted and XORed with a key for each page of this size.

So numpy makes it in a single pass, from a table that stays in the cache.
"""
_SHIFT_BITS = 10
_EACH_BYTE = 0x0101010101010101
_MOST_WITHOUT_NUMPY = 64 * 1024
"""Up to this many bytes, importing numpy would take a thousand times as long as the work."""


class Kind(IntEnum):
    REPEATED = 0
    """Even words are `first`, and odd ones `second`."""
    ADDRESS = 1
    """Each word is its own offset, in bytes."""
    WALKING_BIT = 2
    """Word i has only bit (i + `first`) % 64 set."""
    RANDOM = 3
    """`first` comes from the seed."""
    RAMP = 4
    """Element i is `first` + i * `second`. For floats, those two are the bits of doubles."""


class Number(IntEnum):
    UNSIGNED = 0
    SIGNED = 1
    FLOAT = 2


_PREFIXES = ("uint", "int", "float")
_TYPES = {f"{_PREFIXES[n]}{8 * width}": (n, width) for n in Number for width in (1, 2, 4, 8)}


class Contents(NamedTuple):
    """A description of a buffer's contents, with fields as in the struct `pr_contents`."""

    kind: Kind
    first: int = 0
    second: int = 0
    flip: int = 0
    """0, or `ALL_BITS` for the complement. A ramp has none."""
    number: Number = Number.UNSIGNED
    width: int = 1
    """The size of an element, in bytes."""

    @property
    def type_name(self) -> str:
        return _PREFIXES[self.number] + str(8 * self.width)

    def typed(self, type_name: str) -> Contents:
        return Contents(*self[:4], *_TYPES[type_name])

    @property
    def is_periodic(self) -> bool:
        """Whether every page is like the first."""
        return self.kind in (Kind.REPEATED, Kind.WALKING_BIT)

    @property
    def only_byte(self) -> int | None:
        """The value of every byte, if they are all the same."""
        byte = self.first & 0xFF
        is_same = self.kind == Kind.REPEATED and self.first == self.second == byte * _EACH_BYTE
        return byte ^ self.flip & 0xFF if is_same else None

    @property
    def ramp_numbers(self) -> tuple[float, float]:
        """A ramp's start and step."""
        if self.number != Number.FLOAT:
            return self.first, self.second
        return struct.unpack("=2d", struct.pack("=2Q", self.first, self.second))

    def write(self, offset: int, target: memoryview) -> None:
        """Fill `target` with the bytes from an offset, which is a multiple of 8."""
        index, done = offset // 8, 0
        if self.is_periodic:
            period = _period(self, index % 64)
            target[:] = (period * -(-len(target) // len(period)))[: len(target)]
            return
        while done < len(target):
            words = min(PAGE_WORDS - index % PAGE_WORDS, (len(target) - done) // 8)
            if words:
                self._write_words(index, target[done : done + 8 * words])
            else:
                self._write_words(index, last := memoryview(bytearray(8)))
                target[done:] = last[: len(target) - done]
            index, done = index + words, done + 8 * (words or 1)

    def _write_words(self, index: int, target: memoryview) -> None:
        """Write words from `index` on, which must all be in one page."""
        count = len(target) // 8
        if self.kind == Kind.RANDOM:
            key = mix(self.first + index // PAGE_WORDS & ALL_BITS)
            _write_noise(index % PAGE_WORDS + (key >> 64 - _SHIFT_BITS), key ^ self.flip, target)
        elif self.kind == Kind.ADDRESS:
            from planrunner.core.numeric import np

            # A complement counts down as the offset counts up.
            operate = np.subtract if self.flip else np.add
            start = np.uint64(8 * index ^ self.flip)
            operate(start, _multiples(8, 8)[:count], out=np.frombuffer(target, "uint64"))
        else:
            self._write_ramp(index * 8 // self.width, target)

    def _write_ramp(self, first_element: int, target: memoryview) -> None:
        from planrunner.core.numeric import np

        if self.number != Number.FLOAT:
            # Integers wrap, which is exact here, since both ends of the ramp fit the type.
            unsigned = np.frombuffer(target, f"u{self.width}")
            first = (self.first + self.second * first_element) % (1 << 8 * self.width)
            multiples = _multiples(self.second, self.width)[: len(unsigned)]
            np.add(multiples, unsigned.dtype.type(first), out=unsigned)
            return
        elements, (start, step) = np.frombuffer(target, self.type_name), self.ramp_numbers
        values = np.arange(first_element, first_element + len(elements), dtype="f8")
        with np.errstate(all="ignore"):
            values *= step
            np.add(values, start, out=elements, casting="unsafe")


@lru_cache(maxsize=512)
def repeated(element: bytes) -> Contents:
    word = int.from_bytes(element * (8 // len(element)), "little")
    return Contents(Kind.REPEATED, word, word)


def seeded(seed: int) -> Contents:
    return Contents(Kind.RANDOM, mix(seed + 0x9E3779B97F4A7C15 & ALL_BITS))


def ramp(start: float, step: float, type_name: str) -> Contents:
    if "float" in type_name:
        first, second = struct.unpack("=2Q", struct.pack("=2d", start, step))
    else:
        first, second = int(start) & ALL_BITS, int(step) & ALL_BITS
    return Contents(Kind.RAMP, first, second).typed(type_name)


PATTERNS = ("zeros", "checkerboard", "walking_bit", "address", "random")


def pattern(name: str, round_number: int = 0, is_inverted: bool = False) -> Contents:
    match name:
        case "zeros":
            plain = Contents(Kind.REPEATED)
        case "checkerboard":
            plain = Contents(Kind.REPEATED, 0x55 * _EACH_BYTE, 0xAA * _EACH_BYTE)
        case "walking_bit":
            plain = Contents(Kind.WALKING_BIT, round_number % 64)
        case "address":
            plain = Contents(Kind.ADDRESS)
        case _:
            plain = seeded(round_number)
    return plain._replace(flip=ALL_BITS * is_inverted)


def mix(x: Any) -> Any:
    """The finaliser of SplitMix64, for an integer or an array of uint64."""
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & ALL_BITS
    x = (x ^ x >> 27) * 0x94D049BB133111EB & ALL_BITS
    return x ^ x >> 31


@lru_cache(maxsize=512)
def _period(contents: Contents, index: int) -> bytes:
    first, second = contents.first, contents.second
    if contents.kind == Kind.REPEATED:
        words = [second, first] if index % 2 else [first, second]
    else:
        words = [1 << (index + first + i) % 64 for i in range(64)]
    return array("Q", [word ^ contents.flip for word in words]).tobytes()


def _write_noise(start: int, key: int, target: memoryview) -> None:
    size, end = len(target), start + len(target) // 8
    if 8 * end <= _MOST_WITHOUT_NUMPY + (8 << _SHIFT_BITS):
        noise = int.from_bytes(_short_noise(end >> _SHIFT_BITS)[8 * start : 8 * end], "little")
        keys = int.from_bytes(key.to_bytes(8, "little") * (size // 8), "little")
        target[:] = (noise ^ keys).to_bytes(size, "little")
    else:
        from planrunner.core.numeric import np

        np.bitwise_xor(_noise()[start:end], np.uint64(key), out=np.frombuffer(target, "uint64"))


@cache
def _short_noise(last_block: int) -> bytes:
    words = range(last_block << _SHIFT_BITS, last_block + 1 << _SHIFT_BITS)
    earlier = _short_noise(last_block - 1) if last_block else b""
    return earlier + array("Q", map(mix, words)).tobytes()


@cache
def _noise() -> Any:
    from planrunner.core.numeric import np

    return mix(np.arange(PAGE_WORDS + (1 << _SHIFT_BITS), dtype="uint64"))


@lru_cache(maxsize=4)
def _multiples(step: int, width: int) -> Any:
    """A page of the multiples of `step` from 0, as unsigned integers of `width` bytes."""
    from planrunner.core.numeric import np

    return (np.arange(8 * PAGE_WORDS // width, dtype="u8") * np.uint64(step)).astype(f"u{width}")
