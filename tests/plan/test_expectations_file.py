"""Reading an expectations file, and its globs."""

import random
import re

import pytest

from planrunner.core.errors import InvalidInput
from planrunner.core.globs import Glob, IdIndex
from planrunner.plan.expectations import load_expectations

GOOD = "- case: p/t[n=1,*]\n  expect: fail\n  reason: bug 12\n  match: 404\n  if: n > 0\n"


def load(tmp_path, content):
    path = tmp_path / "k.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [entry.written for entry in load_expectations([path])]


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.replace("fail", "FAIL").replace("n > 0", "$n > 0"),
        GOOD.replace("bug 12", ">\n    bug\n    12"),
        GOOD + GOOD,
    ],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, saved):
    (entry,) = load(tmp_path, saved)
    assert [entry] == load(tmp_path, GOOD)
    assert (entry.case, entry.match, entry.condition) == ("p/t[n=1,*]", "404", "n > 0")


@pytest.mark.parametrize("text", ["", "[]", "# All fixed.\n", "\ufeff# All fixed.\r\n---\r\n"])
def test_a_file_may_have_no_entries(tmp_path, text):
    assert load(tmp_path, text) == []


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("expect: fail", "expect: fails", 2, "did you mean 'fail'"),
        ("expect: fail", "expect: skip", 4, "remove `match`"),
        ("reason:", "reasons:", 3, "did you mean 'reason'"),
        ("bug 12", "''", 3, "cannot be empty"),
        ("p/t[n=1,*]", "[p/a, p/b]", 1, "expected text"),
        ("p/t[n=1,*]", "*gpu=3*", 1, "in quotes"),
        ("p/t[n=1,*]", "*", 1, "in quotes"),
        ("n > 0", "machine.vendr == 'amd'", 5, "did you mean 'vendor'"),
        ("match: ", "match: #", 4, "give match a value"),
        ("n > 0", "", 5, "expected a condition"),
        ("- case", "  case", 1, "expected a list"),
        (GOOD, "- p/t", 1, "must be a mapping"),
    ],
)
def test_a_mistake_is_told_with_its_line(tmp_path, old, new, line, words):
    with pytest.raises(InvalidInput) as invalid:
        load(tmp_path, GOOD.replace(old, new))
    (problem,) = invalid.value.problems
    assert problem.position.line == line and words in problem.message


def test_the_index_finds_what_a_regular_expression_does():
    rng = random.Random(0)
    labels = ["1", "11", "a?b", "a*b", "x y", "(1+2)"]
    ids = ["p/t", *(f"p/t[a={a},b={b},c={c}]" for a in labels for b in labels for c in labels)]
    index, matched = IdIndex(ids), 0
    for _ in range(500):
        text = rng.choice(ids)
        for _ in range(rng.randrange(4)):
            start = rng.randrange(len(text) + 1)
            text = text[:start] + rng.choice("***1,") + text[start + rng.randrange(12) :]
        pattern = re.compile(".*".join(map(re.escape, text.split("*"))))
        wanted = [place for place, each in enumerate(ids) if pattern.fullmatch(each)]
        assert index.find(Glob(text)) == wanted, text
        assert not wanted or Glob(text).may_match_in("p/t") or Glob(text).matches("p/t")
        matched += len(wanted) > 1
    assert matched > 100


def test_many_stars_do_not_backtrack():
    assert not Glob("*a" * 200 + "*b*").matches("a" * 5000)
