"""Mistakes by which a check of a buffer would prove less than it says. `codegen` shares them."""

from planrunner.core.errors import PlanMistake
from planrunner.core.text import count
from planrunner.engine import scalars


def count_elements(size: int, type_name: str) -> int:
    elements, spare = divmod(size, scalars.size_of(type_name))
    if spare:
        raise PlanMistake(f"{count(size, 'byte')} is no whole number of {type_name} elements")
    return elements


def check_tolerance(tolerance: object, is_of_bytes: bool) -> None:
    if tolerance and is_of_bytes:
        raise PlanMistake("tolerance goes with value, ramp, each or same_as, and not with bytes")


def check_same_size(size: int, other_size: int) -> None:
    if size != other_size:
        raise PlanMistake(f"the buffers have {size:,} and {other_size:,} bytes; slice the larger")


def check_another_buffer(is_itself: bool) -> None:
    if is_itself:
        raise PlanMistake("same_as is the buffer itself, so this step would prove nothing")
