"""Checks that a junit.xml is one that CI systems read correctly."""

import os
from collections import Counter
from functools import cache
from xml.etree import ElementTree

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from lxml import etree


def assert_valid_junit(path):
    """Check the file, against the schema too if JUNIT_XSD names it. Give its counts."""
    if schema := _schema():
        schema.assertValid(etree.parse(str(path), etree.XMLParser(huge_tree=True)))
    root = ElementTree.parse(path).getroot()
    totals = Counter(dict.fromkeys(["tests", "failures", "errors", "skipped"], 0))
    names = []
    for suite, element in zip(JUnitXml.fromfile(str(path)), root, strict=True):
        cases = list(suite)
        counted = {
            "tests": len(cases),
            "failures": _count(cases, Failure),
            "errors": _count(cases, Error),
            "skipped": _count(cases, Skipped),
        }
        assert counted == {name: int(element.get(name)) for name in counted}
        assert all(result.message for case in cases for result in case.result)
        totals.update(counted)
        names += [case.name for case in cases]
    assert len(set(names)) == len(names), "GitLab drops cases that share a name"
    assert all(int(root.get(name)) == totals[name] for name in ("tests", "failures", "errors"))
    return dict(totals)


def need_junit_schema():
    """The schema is not ours to ship, so its absence skips even in CI."""
    if not _schema():
        pytest.skip("set JUNIT_XSD to the path of junit-10.xsd")


def _count(cases, kind):
    return sum(any(isinstance(result, kind) for result in case.result) for case in cases)


@cache
def _schema():
    path = os.environ.get("JUNIT_XSD")
    return etree.XMLSchema(etree.parse(path)) if path else None
