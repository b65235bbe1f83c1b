"""Linux's notation for sets of CPUs and nodes, such as `0-2,8`."""

import re
from collections.abc import Iterable
from itertools import groupby

HIGHEST_ID = 65_535
_ITEM = re.compile(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?")


def parse_id_list(text: str) -> tuple[int, ...]:
    """Give the ids in order, each once. Empty text is the empty set."""
    ids: set[int] = set()
    for item in set(text.split(",")) if text.strip() else ():
        match = _ITEM.fullmatch(item)
        if not match:
            raise ValueError(f"{text!r} is not a list of ids, such as 0-2,8")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise ValueError(f"the range {item.strip()} runs backwards; write {last}-{first}")
        if last > HIGHEST_ID:
            raise ValueError(f"{last} is too high for a CPU or node; the limit is {HIGHEST_ID}")
        ids.update(range(first, last + 1))
    return tuple(sorted(ids))


def format_id_list(ids: Iterable[int]) -> str:
    spans = []
    for _, numbered in groupby(enumerate(sorted(ids)), key=lambda pair: pair[1] - pair[0]):
        span = [value for _, value in numbered]
        spans.append(str(span[0]) if len(span) == 1 else f"{span[0]}-{span[-1]}")
    return ",".join(spans)


def name_ids(noun: str, ids: Iterable[int]) -> str:
    """Describe ids as `node 2`, `nodes 0-1,4` or `no node`."""
    distinct = set(ids)
    if not distinct:
        return f"no {noun}"
    return f"{noun}{'s' if len(distinct) > 1 else ''} {format_id_list(distinct)}"
