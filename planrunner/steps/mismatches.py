"""Describes the mismatches that a buffer check found."""

from planrunner.core.errors import CheckFailed
from planrunner.core.idlist import name_ids
from planrunner.core.text import count
from planrunner.engine import scalars
from planrunner.gpu.contents import Contents, Kind
from planrunner.gpu.sweeps import Sweep, Verdict


def failure(verdict: Verdict, sweep: Sweep, size: int, is_typed: bool) -> CheckFailed:
    """Build the failure, counting wrong elements, or wrong bytes if the check has no type."""
    type_name = sweep.wanted.type_name
    width = scalars.size_of(type_name)
    noun, place = ("element", "index") if is_typed else ("byte", "offset")
    first, *others = (f"{offset // width:,}" for offset in verdict.offsets)
    found, wanted = (
        _element(word, verdict.offsets[0] % 8, type_name, is_typed)
        for word in (verdict.found, verdict.wanted)
    )
    if sweep.tolerance:
        wanted += f", give or take {sweep.tolerance}"
    parts = [
        f"{verdict.wrong:,} of {count(size // width, noun)} wrong",
        f"first at {place} {first}: {found}, wanted {wanted}",
    ]
    if others:
        *most, last = others
        parts.append(f"next at {', '.join(most)} and {last}" if most else f"next at {last}")
    if not is_typed:
        parts.append(_flipped_bits(verdict))
    if (other := _other_offset(verdict, sweep, size)) is not None:
        own = verdict.offsets[0] // 8 * 8
        parts.append(f"the word at offset {own:,} is the one that belongs at offset {other:,}")
    return CheckFailed("; ".join(parts), expected=wanted, actual=found)


def _element(word: int, start: int, type_name: str, is_typed: bool) -> str:
    from planrunner.core.numeric import np

    element = np.frombuffer(word.to_bytes(8, "little"), type_name, 1, start)[0]
    return str(element) if is_typed else f"{element:#04x}"


def _flipped_bits(verdict: Verdict) -> str:
    if verdict.raised == verdict.dropped:
        return f"in 64-bit words, {_name_bits(verdict.raised)} flipped both ways"
    ways = ((verdict.raised, "1 for 0"), (verdict.dropped, "0 for 1"))
    flips = (f"{_name_bits(mask)} read {way}" for mask, way in ways if mask)
    return f"in 64-bit words, {', and '.join(flips)}"


def _name_bits(mask: int) -> str:
    return name_ids("bit", (bit for bit in range(64) if mask >> bit & 1))


def _other_offset(verdict: Verdict, sweep: Sweep, size: int) -> int | None:
    """For the address pattern, the offset at which the first wrong word belongs, if any."""
    wanted = sweep.wanted
    if isinstance(wanted, Contents) and wanted.kind == Kind.ADDRESS:
        offset = verdict.found ^ wanted.flip
        if offset % 8 == 0 and 0 < offset < size:  # A 0 is more likely a word never written.
            return offset
    return None
