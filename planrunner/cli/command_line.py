"""Writes parsed options back as a command that a user, or a node, can run."""

import shutil
import sys
from collections.abc import Collection
from pathlib import Path

import click
from click.core import ParameterSource


def how_we_were_started() -> list[str]:
    script = Path(sys.argv[0])
    if script.stem != "planrunner":
        return [sys.executable, "-m", "planrunner"]
    on_path = shutil.which("planrunner")
    return ["planrunner" if on_path and Path(on_path) == script else sys.argv[0]]


def given_arguments(context: click.Context, names: Collection[str]) -> list[str]:
    """The words for those of these parameters that the user gave."""
    words: list[str] = []
    for parameter in context.command.params:
        name = parameter.name or ""
        if name not in names or context.get_parameter_source(name) is ParameterSource.DEFAULT:
            continue
        value = context.params[name]
        if isinstance(parameter, click.Argument):
            words += (f"./{path}" if str(path).startswith("-") else str(path) for path in value)
        elif value is True:
            words.append(parameter.opts[-1])
        else:
            for each in value if parameter.multiple else [value]:
                text = "/".join(map(str, each)) if isinstance(each, tuple) else str(each)
                words += (parameter.opts[-1], text)
    return words
