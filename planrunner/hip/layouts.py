"""Rectangles and boxes in linear memory, and how far into a buffer they reach."""

from planrunner.hip.kinds import Count, Formula, Size, Values

Pitch = Size("Bytes from the start of one row to the next.")
Width = Size("Bytes in a row.")
Height = Count("How many rows.")


def rows_of(pitch: str) -> Formula:
    """The bytes that `height` rows of `width` span, at the pitch of this name."""

    def formula(a: Values) -> int:
        return int((a.height - 1) * a[pitch] + a.width) if a.width and a.height else 0

    return formula
