"""Buffer contents that are computed at run time, from a formula or from another buffer."""

from dataclasses import dataclass
from typing import Any

from planrunner.core.errors import PlanMistake
from planrunner.engine import access, scalars
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer
from planrunner.expressions import Expression, Scope

_FORMULA_BATCH = 16_384
"""Elements evaluated at once. Each may need hundreds of bytes of temporary memory."""


@dataclass(frozen=True, slots=True)
class SameAs:
    context: Context
    buffer: Buffer
    type_name: str
    is_periodic = False

    def write(self, offset: int, target: memoryview) -> None:
        target[:] = access.read(self.context, self.buffer, offset, len(target))


class Formula:
    is_periodic = False

    def __init__(self, expression: Expression, scope: Scope, type_name: str) -> None:
        from planrunner.expressions import vectorised

        self._formula = vectorised.Formula(expression, scope)
        self.type_name = type_name

    def write(self, offset: int, target: memoryview) -> None:
        width = scalars.size_of(self.type_name)
        end = (offset + len(target)) // width
        batches = (
            (self._formula.values(start, min(start + _FORMULA_BATCH, end)), start)
            for start in range(offset // width, end, _FORMULA_BATCH)
        )
        target[:] = b"".join(_packed(values, start, self.type_name) for values, start in batches)


def _packed(values: Any, first_index: int, type_name: str) -> bytes:
    """Pack values as `scalars.pack` would, falling back to it if any value may not fit the type."""
    from planrunner.core.numeric import np

    with np.errstate(all="ignore"):
        if "float" in type_name:
            largest = float(np.finfo(type_name).max)
            fits = ((-largest <= values) & (values <= largest)).all()
        else:
            least, most = values[[values.argmin(), values.argmax()]].tolist()
            fits = np.iinfo(type_name).min <= least and most <= np.iinfo(type_name).max
            fits = fits and (values.dtype.kind == "i" or (values % 1 == 0).all())
    if fits:
        exact = values.astype("float64") if "float" in type_name else values
        return bytes(exact.astype(type_name).tobytes())
    packed = bytearray()
    for index, value in enumerate(values.tolist(), first_index):
        try:
            packed += scalars.pack(type_name, value)
        except PlanMistake as mistake:
            raise PlanMistake(f"for i = {index:,}, {mistake}") from None
    return bytes(packed)
