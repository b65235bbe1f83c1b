"""A report of a pass does not excuse the way in which the program then ends."""

from xml.etree.ElementTree import fromstring

import pytest

from planrunner.steps.suites.catch2 import Catch2


@pytest.mark.parametrize(("inside", "allowed"), [("", 0), ("<Skip>no GPU</Skip>", 4)])
def test_only_a_skip_lets_catch2_end_with_the_status_for_skips(inside, allowed):
    report = fromstring(f'<TestCase name="t">{inside}<OverallResult success="true"/></TestCase>')
    assert Catch2("tests", None, (), {}).verdict("t", report, "").exit_code == allowed
