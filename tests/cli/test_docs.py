"""The docs' plans run, and their links lead somewhere."""

import re

import pytest

from tests.support import cli
from tests.support.docs import PAGES, blocks_in
from tests.support.rocm import emulated

TESTED_ELSEWHERE = ("tutorial.md", "suites.md")
"""Their plans fail on purpose, or need a program."""
IS_WHOLE_PLAN = re.compile(r"^tests:", re.MULTILINE)
IMPORTS = re.compile(r"^import:", re.MULTILINE)


def plans_in(page):
    blocks = blocks_in(page, "yaml")
    return [block for block in blocks if IS_WHOLE_PLAN.search(block) and not IMPORTS.search(block)]


@pytest.mark.parametrize(
    "plan",
    [
        pytest.param(plan, id=f"{page.name}-{number}")
        for page in PAGES
        if page.name not in TESTED_ELSEWHERE
        for number, plan in enumerate(plans_in(page), 1)
    ],
)
def test_a_plan_in_the_docs_passes_without_a_gpu(tmp_path, plan):
    results = cli.run_text(plan, "--backend", "sim", cwd=tmp_path)
    if any("--backend emulated" in case["message"] for case in results.having("skipped")):
        results = cli.run_text(plan, "--backend", "emulated", cwd=tmp_path, env=emulated())
    assert (results.exit_code, results.done.stderr) == (0, ""), results.done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{file}#{anchor}"
