"""The manual keeps up with the command line and the journal."""

import re
from dataclasses import fields, is_dataclass

import pytest

from planrunner.cli import COMMANDS, planrunner
from planrunner.core import expectations, machine, records
from tests.support.needs import ROOT

NOT_IN_A_JOURNAL = (records.Run, records.MissingRun)


def words_of(*pages):
    text = " ".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)
    return set(re.findall(r"[\w-]+", text))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_names_every_command_and_flag(name):
    params = planrunner.get_command(None, name).params
    flags = {flag for each in params if each.param_type_name == "option" for flag in each.opts}
    pages = ["running.md"] if name == "run" else ["commands.md", "running.md", "slurm.md"]

    assert {name, *flags} - words_of(*pages) == set()


def test_the_manual_names_every_key_of_the_journal():
    classes = [
        each for module in (records, machine, expectations) for each in vars(module).values()
    ]
    kept = [each for each in classes if is_dataclass(each) and each not in NOT_IN_A_JOURNAL]
    keys = {field.name for each in kept for field in fields(each)}
    page = (ROOT / "docs/formats.md").read_text(encoding="utf-8")

    assert "steps_run" in keys
    assert keys - set(re.findall(r"`(\w+)`", page)) == set()
