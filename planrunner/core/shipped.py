"""The plans and the schema that come with planrunner."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package. In a checkout they are beside it.
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent

PLANS = _ROOT / "plans"
SCHEMA = _ROOT / "schemas" / "plan.schema.json"
