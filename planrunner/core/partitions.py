"""Cards that show as several GPUs, each with a PCI function number of its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from planrunner.core.machine import Device


def short_cards(gpus: Sequence[Device]) -> Iterator[str]:
    """A sentence for each card with fewer partitions than another that is divided like it."""
    cards: defaultdict[str, list[Device]] = defaultdict(list)
    for gpu in gpus:
        if gpu.pci:
            cards[gpu.pci.rpartition(".")[0]].append(gpu)
    for address, own in cards.items():
        alike = (other for other in cards.values() if _kind(other[0]) == _kind(own[0]))
        whole = max(alike, key=len)
        if missing := sorted(_functions(whole) - _functions(own)) if len(own) < len(whole) else []:
            serial = f" (serial {own[0].serial})" if own[0].serial else ""
            yield (
                f"the card at {address}{serial} has {len(own)} of {len(whole)} partitions, "
                f"and lacks {', '.join(f'{address}.{function}' for function in missing)}"
            )


def _kind(gpu: Device) -> tuple[str, int]:
    """A key for how a GPU's card is partitioned: its name, and its memory to the nearest GiB."""
    return gpu.name, round(gpu.total_bytes / (1 << 30))


def _functions(partitions: Sequence[Device]) -> set[str]:
    return {gpu.pci.rpartition(".")[2] for gpu in partitions if gpu.pci}
