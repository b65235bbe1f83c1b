"""Units, lists of ids, and the spellings of flags."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planrunner.core.errors import PlanMistake
from planrunner.core.idlist import format_id_list, parse_id_list
from planrunner.core.units import Duration, Percent, Size, ambiguous_size, parse_quantity
from planrunner.hip.calls.memory import HostMallocFlags
from planrunner.hip.flags import flag_set
from tests.support.properties import seeded

BYTES_IN = {"B": 1, "KB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 2**10, "MiB": 2**20, "TiB": 2**40}
SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600}


@seeded()
@given(
    st.integers(0, 10**12),
    st.sampled_from(["", " "]),
    st.sampled_from(list(BYTES_IN)),
    st.sampled_from([str, str.lower, str.upper]),
)
def test_a_size_is_exact_in_any_letter_case(number, space, unit, recase):
    size = parse_quantity(f"{number}{space}{recase(unit)}")
    assert (type(size), size) == (Size, number * BYTES_IN[unit])
    assert parse_quantity(str(size)) == size


@seeded()
@given(st.decimals(0, 10**5, places=3), st.sampled_from(list(SECONDS_IN)))
def test_a_duration_is_in_seconds(number, unit):
    duration = parse_quantity(f"{number}{unit}")
    assert type(duration) is Duration
    assert duration == pytest.approx(float(number) * SECONDS_IN[unit], rel=1e-12, abs=0)


@seeded()
@given(st.decimals(0, 1000, places=2))
def test_a_percentage_is_the_nearest_float(number):
    share = parse_quantity(f"{number}%")
    assert (type(share), share) == (Percent, float(number / 100))


@pytest.mark.parametrize("text", ["4M", "4Mi", "1.5B", "1,5s", "-1s", "MiB", "4 MiB ", "1m30s"])
def test_what_is_not_clearly_a_quantity_is_not_one(text):
    assert parse_quantity(text) is None


def test_half_a_unit_draws_a_question():
    assert ambiguous_size("64k") == "64k is ambiguous: 64KB or 64KiB?"


@seeded()
@given(st.sets(st.integers(0, 70)))
def test_a_list_of_ids_reads_back(ids):
    assert parse_id_list(format_id_list(ids)) == tuple(sorted(ids))


def test_ids_are_written_as_linux_writes_them():
    assert format_id_list([8, 0, 1, 2]) == "0-2,8"


@pytest.mark.parametrize("text", ["3-1", "1,,2", "-1", "0-99999999", "all"])
def test_a_bad_list_of_ids_is_refused(text):
    with pytest.raises(ValueError, match=r"backwards|not a list|too high"):
        parse_id_list(text)


@pytest.mark.parametrize(
    "flags",
    [
        ["mapped", "numa_user"],
        [["Mapped"], [[], "default", "NUMA_USER"]],
        "hipHostMallocMapped | hipHostMallocNumaUser",
        "hipHostAllocMapped|0x20000000",
        "mapped+numa_user",
        "mapped, numa_user",
        0x2000_0002,
    ],
)
def test_every_spelling_of_flags_gives_the_same_bits(flags):
    assert flag_set(HostMallocFlags).parse(flags) == 0x2000_0002


@pytest.mark.parametrize("flags", ["non_blocking", "mapped |", True, None, 1 << 32, {"mapped": 1}])
def test_other_flags_are_refused(flags):
    with pytest.raises(PlanMistake):
        flag_set(HostMallocFlags).parse(flags)
