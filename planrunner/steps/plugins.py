"""Loads a team's own steps, from files and from installed packages."""

import sys
import traceback
from collections.abc import Sequence
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from planrunner.core.errors import CommandError, InvalidInput, Position
from planrunner.engine.step import STEPS
from planrunner.steps.basic import load_the_rest

ENTRY_POINT_GROUP = "planrunner.steps"


def load_steps(files: Sequence[Path], lazily: bool = False) -> None:
    """Register every step that a plan may use. Checking a plan loads any that `lazily` left out."""
    if files or not lazily:
        load_the_rest()  # First, so that no plugin takes a built-in's name.
    _load_entry_points()
    for file in files:
        _load_file(file.resolve())
    for step in STEPS.values():
        try:
            if not step.is_built_in:
                step.model.model_rebuild()
        except Exception as error:
            code = step.function.__code__
            raise InvalidInput.at(
                Position(code.co_filename, code.co_firstlineno),
                f"{step.name} must take the context, then annotated arguments ({error})",
            ) from None


@cache
def _load_entry_points() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        load_the_rest()
        try:
            entry.load()
        except Exception as error:
            raise CommandError(
                f"the installed plugin {entry.name} ({entry.value}) did not load: {error!r}; "
                "mend it or uninstall it"
            ) from None


@cache
def _load_file(path: Path) -> None:
    spec = spec_from_file_location(f"planrunner_plugin_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise InvalidInput.at(Position(str(path)), "--plugin takes a .py file that exists")
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))  # for the modules beside it
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        message = f"this plugin did not load: {type(error).__name__}: {error}"
        raise InvalidInput.at(Position(str(path), line or 1), message) from None
