"""A machine's facts as numactl, lscpu, lspci, sysfs and the vendors' tools print them."""

import re
from fractions import Fraction

from planrunner.core import units
from planrunner.core.errors import PlanMistake
from planrunner.core.idlist import HIGHEST_ID
from planrunner.core.values import as_text
from planrunner.engine.arguments import parse_ids, parse_size, whole_number

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) *([km]i?b|[gt]ib)", re.IGNORECASE)
_BINARY = {"k": units.KiB, "m": units.MiB, "g": units.GiB, "t": units.TiB}
_CPU_MASK = re.compile("[0-9a-f]{1,8}(,[0-9a-f]{8})+|[0-9a-f]{8}")
_PCI = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])\b", re.IGNORECASE)
_NO_NODE = (-1, "-1", "N/A")

_parse_node = whole_number(0, HIGHEST_ID)
_parse_distance = whole_number(0, (1 << 63) - 1)


def id_list(value: object) -> tuple[int, ...]:
    """Parse a list of ids, which may be separated by spaces, as numactl prints them."""
    if isinstance(value, list):
        return tuple(sorted({each for item in value for each in id_list(item)}))
    if isinstance(value, str | int) and _CPU_MASK.fullmatch(as_text(value)):
        raise PlanMistake("this is a bit mask; give a list such as 0-3,8, as in sysfs's cpulist")
    if isinstance(value, str):
        value = re.sub(r"(?<=[0-9])\s+(?=[0-9])", ",", value)
    return parse_ids(value)


def size(value: object) -> int:
    """Parse a size, possibly rounded. numactl's MB is a MiB, and /proc's kB is a KiB."""
    match = _SIZE.fullmatch(as_text(value)) if isinstance(value, str | int) else None
    return parse_size(int(Fraction(match[1]) * _BINARY[match[2][0].lower()]) if match else value)


def total_size(value: object) -> int:
    total = size(value)
    if 0 < total < units.MiB and as_text(value).isdecimal():
        raise PlanMistake(f"a bare number is bytes; give its unit too, as in {total}MiB")
    return total


def distances(value: object) -> tuple[int, ...]:
    """A list, or a row of numactl's table, with or without its `0:`."""
    if isinstance(value, list):
        return tuple(each for item in value for each in distances(item))
    if not isinstance(value, str):
        return (_parse_distance(value),)
    words = re.sub("^ *[0-9]+:", "", value).replace(",", " ").split()
    return tuple(_parse_distance(int(w) if re.fullmatch("[0-9]{1,19}", w) else w) for w in words)


def gpu_node(value: object) -> int | None:
    return None if value in _NO_NODE else _parse_node(value)


def pci_address(value: object) -> str:
    """Convert to sysfs's form. lspci omits the domain, and nvidia-smi gives it eight digits."""
    text = as_text(value)
    match = _PCI.match(text)
    return f"{int(match[1] or '0', 16):04x}:{match[2].lower()}" if match else text
