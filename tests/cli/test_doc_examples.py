"""The manual's YAML is valid and its command lines parse. Nothing here starts a process."""

import re
import shlex
from itertools import takewhile

import click
import pytest
import yaml

from planrunner.cli import planrunner
from planrunner.core.errors import InvalidInput
from planrunner.plan.expectations import load_expectations
from planrunner.plan.loader import load_plans
from planrunner.plan.overrides import read_overrides
from planrunner.plan.topology import load_topology
from planrunner.plan.waivers import load_waivers
from tests.support import cli
from tests.support.docs import BLOCK, PAGES, blocks_in

OF_OTHER_PROGRAMS = {"jobs", "default", "groups"}
"""The first keys of GitHub's, GitLab's and Prometheus's files."""
FILE_NAME = re.compile(r"# (\S+\.yaml)\n")
COMMAND = re.compile(r"(?:^|[\s/(])planrunner +([-a-z].*)")


def check_yaml(text, folder):
    """Loads a block as the kind of file that it looks like. `# NAME.yaml` on top names it."""
    named = FILE_NAME.match(text)
    path = folder / (named[1] if named else "example.yaml")
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    data = yaml.load(text, yaml.BaseLoader)
    if isinstance(data, list):
        if "case" in data[0]:
            load_expectations([path])
        elif "what" in data[0]:
            load_waivers([path])
        else:
            steps = text.replace("\n", "\n    ")
            load_plans([cli.write_plan(folder, f"tests:\n  - name: t\n    steps:\n    {steps}")])
    elif "tests" in data:
        load_plans([path])
    elif "procedures" in data:
        importer = f"import: [{path.relative_to(folder)}]\ntests: [{{name: t, steps: [sleep: 0]}}]"
        load_plans([cli.write_plan(folder, importer, "importer.yaml")])
    elif "nodes" in data:
        load_topology(str(path))
    elif next(iter(data)) not in OF_OTHER_PROGRAMS:
        load_plans([cli.PLANS], read_overrides([path], []))


def commands_in(text):
    """The words after each `planrunner`, and whether they are in a block and so must be whole."""
    for kind, block in BLOCK.findall(text):
        if kind not in ("text", "python"):
            for line in block.replace("\\\n", " ").splitlines():
                yield from ((words, True) for words in _words_after_planrunner(line))
    for span in re.findall("`([^`]+)`", BLOCK.sub("", text)):
        yield from ((words, False) for words in _words_after_planrunner(" ".join(span.split())))


def _words_after_planrunner(line):
    line = re.sub(r"\bsh '(.*)'", r"\1", line)  # a Jenkinsfile's step
    found = COMMAND.search(line)
    if not found or line.lstrip().startswith("#"):
        return
    command = re.sub(r"\$(\{\w+\}|\w+)", "1", found[1])
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    yield list(takewhile(lambda word: word[0] not in "|&;<>)", lexer))


def parse(words, is_whole=True):
    try:
        with planrunner.make_context("planrunner", list(words)) as context:
            name, command, arguments = planrunner.resolve_command(context, words)
            command.make_context(name, arguments, parent=context)
    except click.exceptions.Exit:  # --help and --version
        pass
    except click.MissingParameter:
        if is_whole:
            raise


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_yaml_is_valid(page, tmp_path):
    for block in blocks_in(page, "yaml"):
        check_yaml(block, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_parse(page):
    for words, is_whole in commands_in(page.read_text(encoding="utf-8")):
        try:
            parse(words, is_whole)
        except click.UsageError as error:
            pytest.fail(f"planrunner {shlex.join(words)}: {error.format_message()}")


@pytest.mark.parametrize(
    "text",
    [
        "- hip.malloc: {bytes: 4}\n",
        "- {case: a/b, expect: maybe, reason: r}\n",
        "- {what: Kernel}\n",
        "procedures: {p: {steps: [hip.mallok: 4]}}\n",
        "nodes: [{id: first}]\n",
        "no_such_param: 8\n",
    ],
)
def test_wrong_yaml_would_be_noticed(text, tmp_path):
    with pytest.raises(InvalidInput):
        check_yaml(text, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "Try `planrunner\nwalk`.",
        "```sh\n.venv/bin/planrunner run plans \\\n  --backend none-such\n```",
        "```groovy\nsh 'planrunner run plans --retry 1'\n```",
        "```sh\nplanrunner compare old\n```",
    ],
)
def test_a_wrong_command_would_be_noticed(text):
    [command] = commands_in(text)
    with pytest.raises(click.UsageError):
        parse(*command)
