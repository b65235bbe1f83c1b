"""docs/running.md keeps up with the command line."""

import re

from planrunner.cli.commands.run import command
from tests.support.needs import ROOT


def test_the_page_names_every_flag():
    words = re.findall(r"[\w-]+", (ROOT / "docs/running.md").read_text(encoding="utf-8"))
    flags = [each.opts[-1] for each in command.params if each.param_type_name == "option"]

    assert set(flags) - set(words) == set()
