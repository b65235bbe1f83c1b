"""Files, `--set` and `--params`, however they were typed and saved."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planrunner.core.errors import CommandError, InvalidInput
from planrunner.plan.cases.selection import Selection
from planrunner.plan.cases.suite import Suite
from planrunner.plan.loader import load_plans
from planrunner.plan.overrides import read_overrides
from planrunner.plan.yaml import read_text
from tests.plan.helpers import MACHINE, problems, rows, suite, with_test_keys
from tests.plan.valid import VALID
from tests.support.cli import PLANS
from tests.support.needs import ROOT
from tests.support.properties import seeded

SHIPPED = sorted(PLANS.glob("*.yaml"))
SAMPLE = (ROOT / "tests/fixtures/plan-v1.yaml").read_text(encoding="utf-8")


def data(text):
    root, slips = read_text(text, "file")
    assert not slips
    return root.data()


@pytest.mark.parametrize("text", VALID)
def test_a_valid_plan_draws_no_remark(text):
    assert problems(text) == []


@pytest.mark.parametrize("text", ["off", "no", "8:15", "0000:41:00.0", "2025-13-45", "1_000", "="])
def test_what_older_yaml_would_convert_is_text(text):
    assert data(text) == text


def test_numbers_follow_the_core_schema():
    assert data("[07, 08, 010, 1e6, 0o17, 0xCD, -.5, ~]") == [7, 8, 10, 1e6, 15, 205, -0.5, None]


def test_a_merge_key_gives_way_to_written_keys_and_earlier_merges():
    text = "a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {<<: [*a, *b], y: 3}"
    assert data(text)["c"] == {"x": 1, "y": 3, "z": 2}


def test_json_is_read_with_its_escapes():
    value = {"name": "caf\u00e9 \U0001f52c"}
    assert data(json.dumps(value, indent="\t")) == value


def test_a_blank_device_asks_for_no_gpu():
    assert not suite(with_test_keys("device:")).needs_gpu
    assert suite(with_test_keys("device: 0")).needs_gpu


def cases_of(path):
    cases = Suite(load_plans([path]), MACHINE, Selection()).cases()
    return [(case.id, case.names, case.settings) for case in cases]


SAVED_AS = [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.encode("utf-16-be"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: f"---\n{text}...\n".encode(),
    lambda text: text.replace("\n", "  \n").rstrip().encode(),
    lambda text: re.sub(r"(?<=\d)([KMG])iB", lambda m: f" {m[1].lower()}ib", text).encode(),
]


@pytest.mark.parametrize("plan", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_plan_saved_by_another_editor_gives_the_same_cases(plan, tmp_path):
    expected, copy = cases_of(plan), tmp_path / f"{plan.stem}.YML"
    imports = load_plans([plan])[0].imports
    for save in SAVED_AS:
        copy.write_bytes(save(plan.read_text(encoding="utf-8")))
        for imported in imports:
            beside = tmp_path / imported.relative_to(PLANS)
            beside.parent.mkdir(exist_ok=True)
            beside.write_bytes(save(imported.read_text(encoding="utf-8")))
        assert cases_of(copy) == expected


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: re.sub("(?m)^  ", "\t", text).encode(), "indented with a tab"),
        (lambda text: re.sub("(?m)^  ", "\u00a0 ", text).encode(), "no-break space"),
        (lambda text: text.replace(": ", ":\u00a0").encode(), "no-break space"),
        (lambda text: text.replace("- name", "\u2013 name").encode(), "not a hyphen"),
        (lambda text: f"# caf\u00e9\n{text}".encode("cp1252"), "save the file as UTF-8"),
        (lambda text: f"```yaml\n{text}```\n".encode(), "Markdown's fence"),
        (lambda text: f"<<<<<<< HEAD\n{text}".encode(), "merge conflict"),
        (lambda text: f"{text}\x1a".encode(), "U+001A"),
    ],
)
@pytest.mark.parametrize("plan", SHIPPED, ids=lambda path: path.stem)
def test_a_spoilt_plan_gets_a_message_that_names_the_cause(plan, spoil, cause, tmp_path):
    (tmp_path / plan.name).write_bytes(spoil(plan.read_text(encoding="utf-8")))
    with pytest.raises(InvalidInput, match=re.escape(cause)):
        load_plans([tmp_path])


def test_every_file_is_checked_though_the_first_is_missing(tmp_path):
    (tmp_path / "b.yaml").write_text("tests: []")
    with pytest.raises(InvalidInput, match=r"a.yaml:1:1: cannot read.*\n.*b.yaml:1:8: tests"):
        load_plans([tmp_path / "a.yaml", tmp_path / "b.yaml"])


_PIECES = st.sampled_from(
    [*"[]{}:,-&*!|>'\"#$?%\n\t ", "  ", ": ", "- ", "null", "<<", "[]", "{}", "1", "*a", "&a ", ""]
)
_WORDS = re.split(r"(\W)", SAMPLE)


@seeded(400)
@given(st.dictionaries(st.integers(0, len(_WORDS) - 1), _PIECES | st.text(max_size=3), max_size=3))
def test_any_edit_gives_a_plan_or_located_problems(edits):
    text = "".join(edits.get(place, word) for place, word in enumerate(_WORDS))
    for problem in problems(text):
        line, column, message = problem.split(":", 2)
        assert 1 <= int(line) <= len(text.splitlines()) + 1
        assert int(column) >= 1
        assert message.strip()


@pytest.mark.parametrize("value", ["", "null", "1", "x", "$x", "[]", "[[]]", "{}", "{1: [x]}"])
def test_any_key_may_hold_a_value_of_any_kind_without_a_crash(value):
    lines = SAMPLE.splitlines()
    refused = 0
    for number, line in enumerate(lines):
        if key := re.match(r"([ -]*)[\w.]+:", line):
            rest = lines[number + 1 :]
            while rest and rest[0].startswith(" " * (len(key[1]) + 1)):
                del rest[0]
            refused += bool(problems("\n".join([*lines[:number], f"{key[0]} {value}", *rest])))
    assert refused > 10


@seeded()
@given(st.text() | st.lists(_PIECES).map("".join))
def test_any_text_gives_located_problems(text):
    found = problems(text)
    assert found
    assert all(re.match(r"[1-9]\d*:[1-9]\d*: \S", problem) for problem in found)


PARAMS = """
    params: {size: 4MiB, modes: [bind], counts: [1], strict: false, wanted: null}
    tests:
      - name: t
        matrix: {size: $size, mode: $modes, n: $counts}
        threads: $n
        steps:
          - numa.alloc: {size: $size, mode: $mode, nodes: 0}
          - assert: mode == 'bind'
    """


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("size=1 gib", ["size=1GiB,mode=bind,n=1"]),
        ("size=$(2 * machine.page_size)", ["size=8192,mode=bind,n=1"]),
        ("modes=Bind", ["size=4MiB,mode=bind,n=1"]),
        ("counts = [08, 010]", ["size=4MiB,mode=bind,n=8", "size=4MiB,mode=bind,n=10"]),
    ],
)
def test_set_takes_yaml(setting, expected):
    assert rows(PARAMS, setting) == expected


@pytest.mark.parametrize(
    ("setting", "fragment"),
    [
        ("size=4M", "4MB or 4MiB?"),
        ("size=big", "expected a size"),
        ("size='8'", "for a number, remove them"),
        ("size=4MiB #2", "takes # for a comment"),
        ("size=\u201c4MiB\u201d", "curly quotes"),
        ("counts=1,4", "write [1,4]"),
        ("counts=[1", "not valid YAML"),
        ("modes=[bind, prefered]", "did you mean 'preferred'?"),
        ("strict=no", "expected true or false"),
        ("wanted='8'", "warning: wanted: in quotes, 8 is text"),
    ],
)
def test_a_mistake_in_set_is_laid_at_the_option(setting, fragment):
    (found,) = problems(PARAMS, setting)
    assert found.startswith(f"--set {setting.partition('=')[0]}:1:")
    assert fragment in found


@pytest.mark.parametrize("setting", ["size", "size=", "=1"])
def test_set_needs_a_name_and_a_value(setting):
    with pytest.raises(CommandError, match="write NAME=VALUE"):
        read_overrides([], [setting])


def test_set_outranks_a_params_file(tmp_path):
    (tmp_path / "p.yaml").write_text("a: 1\r\nb: 010\r\n", encoding="utf-16", newline="")
    assert read_overrides([tmp_path / "p.yaml"], ["a=2"]).data() == {"a": 2, "b": 10}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sise: 1", "p.yaml:1:1: unknown param 'sise'; did you mean 'size'?"),
        ("size: 1\nsize: 2", "p.yaml:2:1: the key 'size' is on line 1 and again"),
        ("size:", "p.yaml:1:6: size has no value"),
        ("size=1", "p.yaml:1:1: expected `name: value` lines"),
    ],
)
def test_a_mistake_in_a_params_file_is_laid_at_its_line(text, message, tmp_path):
    (tmp_path / "p.yaml").write_text(text)
    (tmp_path / "plan.yaml").write_text(PARAMS)
    with pytest.raises(InvalidInput, match=re.escape(message)):
        load_plans([tmp_path / "plan.yaml"], read_overrides([tmp_path / "p.yaml"], []))
