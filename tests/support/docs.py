"""The manual's pages, and their blocks of code."""

import re
import textwrap

from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def blocks_in(page, language):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [textwrap.dedent(text) for kind, text in blocks if kind == language]
