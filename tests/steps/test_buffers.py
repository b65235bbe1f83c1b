"""The buffer.* steps, on every kind of memory."""

import pytest

KINDS = ["pageable", "pinned", "registered", "device"]
CONTENTS = [
    "byte: 0xCD",
    "seed: 7",
    "value: -1.5",
    "value: 200, type: uint8",
    "ramp: {start: 3, step: 0.5}",
    "ramp: {start: 0x7FFFFFFFFFFFFFFF, step: -3}, type: int64",
]


def allocated(kind, size="$(2MiB + 24)", name="b"):
    """By default, two chunks and a bit."""
    return f"- {{buffer.alloc: {{size: {size}, kind: {kind}}}, as: {name}}}\n"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("contents", CONTENTS)
def test_what_was_filled_is_found_and_a_change_to_its_last_byte_is_too(run, kind, contents):
    fill = allocated(kind) + f"- buffer.fill: {{buffer: $b, {contents}}}\n"
    spoil = """- {buffer.read: {buffer: $b, index: $(b.size - 1), type: uint8}, as: last}
- buffer.fill: {buffer: "$b.slice(b.size - 1, 1)", byte: $(last ^ 1)}
"""
    expect = f"- buffer.expect: {{buffer: $b, {contents}}}"
    run(fill + expect).passed()
    assert run(fill + spoil + expect).failed(" wrong; first at ").record.message.startswith("1 of")


def test_a_mismatch_gives_its_count_its_place_and_both_values(run):
    spoilt = allocated("pageable", "4MiB") + (
        "- buffer.fill: {buffer: $b, value: 1}\n"
        '- buffer.fill: {buffer: "$b.slice(2MiB - 4, 12)", value: 2}\n'
    )
    run(spoilt + "- buffer.expect: {buffer: $b, value: 1}").failed(
        "3 of 1,048,576 elements wrong; first at index 524,287: 2.0, wanted 1.0"
    )
    run(spoilt + "- buffer.expect: {buffer: $b, value: 1, tolerance: 1}").passed()
    run(spoilt + "- buffer.expect: {buffer: $b, byte: 0}").failed("at offset 2: 0x80, wanted 0x00")


def test_not_a_number_is_within_no_tolerance(run):
    run(
        allocated("pageable", 4)
        + "- buffer.fill: {buffer: $b, value: .nan}\n"
        + "- buffer.expect: {buffer: $b, value: 0, tolerance: 1e30}"
    ).failed("nan, wanted 0.0")


@pytest.mark.parametrize("against", ["value: {wanted}", "same_as: $wanted"])
@pytest.mark.parametrize(
    ("type", "found", "wanted", "tolerance", "passes"),
    [
        ("float32", 1, 1.00001, 0.001, True),
        ("float32", 1, 1.01, 0.001, False),
        ("float32", 0, 0.01, "5%", False),
        ("float32", -1040, -1000, "5%", True),
        ("float32", -1060, -1000, "5%", False),
        ("float32", 1, ".inf", "5%", False),
        ("uint8", 96, 100, "5%", True),
        ("int8", 127, -128, 1, False),
        ("int64", 2**62 + 2, 2**62, 1, False),
        ("int64", 2**62 - 1, 2**62, 1, True),
    ],
)
def test_a_tolerance_is_a_distance_and_a_percentage_a_share_of_what_is_wanted(
    run, against, type, found, wanted, tolerance, passes
):
    ran = run(
        allocated("device", 64)
        + allocated("pageable", 64, name="wanted")
        + f"- buffer.fill: {{buffer: $b, value: {found}, type: {type}}}\n"
        + f"- buffer.fill: {{buffer: $wanted, value: {wanted}, type: {type}}}\n"
        + f"- buffer.expect: {{buffer: $b, {against.format(wanted=wanted)}, type: {type}, "
        + f"tolerance: {tolerance}}}"
    )
    if passes:
        ran.passed()
    else:
        ran.failed("elements wrong").failed(f", give or take {tolerance}")


def test_a_ramp_goes_on_across_chunks_and_a_seed_does_not_repeat(run):
    filled = allocated("device") + "- buffer.fill: {buffer: $b, ramp: {step: 2}, type: int32}\n"
    run(
        filled
        + "- {buffer.read: {buffer: $b, index: 524290, type: int32}, as: n}\n"
        + "- assert: n == 1048580"
    ).passed()
    run(
        allocated("pageable")
        + "- buffer.fill: {buffer: $b, seed: 1}\n"
        + '- buffer.expect: {buffer: "$b.slice(0, 1MiB)", same_as: "$b.slice(1MiB, 1MiB)"}'
    ).failed("wrong")


@pytest.mark.parametrize("kind", KINDS)
def test_same_as_copies_and_compares_across_kinds(run, kind):
    run(
        allocated("device", name="source")
        + allocated(kind)
        + "- buffer.fill: {buffer: $source, seed: 5}\n"
        + "- buffer.fill: {buffer: $b, same_as: $source}\n"
        + "- buffer.expect: {buffer: $b, seed: 5}\n"
        + "- buffer.expect: {buffer: $source, same_as: $b}"
    ).passed()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("buffer.expect: {buffer: $b, same_as: $b}", "would prove nothing"),
        ('buffer.expect: {buffer: "$b.slice(0, 0)", byte: 0}', "the buffer is empty"),
        ('buffer.expect: {buffer: "$b.slice(0, 4)", same_as: $b}', "slice the larger"),
        ('buffer.expect: {buffer: "$b.slice(4, 61)", byte: 0}', "overruns a buffer of 64"),
        ('buffer.expect: {buffer: "$b.slice(0, 6)", value: 0}', "no whole number of float32"),
        ("buffer.expect: {buffer: $b, byte: 0, tolerance: 1}", "tolerance goes with value"),
        (
            'buffer.expect: {buffer: "$b.slice(0, 6)", same_as: "$b.slice(8, 6)", tolerance: 1}',
            "no whole number of float32",
        ),
        ("buffer.expect: {buffer: $b, byte: $null}", "exactly one of"),
        ("buffer.expect: {buffer: $b, value: 256, type: uint8}", "does not fit"),
        ("buffer.expect: {buffer: $b, ramp: {step: 5}, type: uint8}", "315 does not fit"),
        ("buffer.expect: {buffer: $b, ramp: {step: 0.5}, type: int8}", "0.5 does not fit"),
        ("{buffer.read: {buffer: $b, index: 16}, expect_status: success}", "outside a buffer"),
    ],
)
def test_a_request_that_is_empty_or_out_of_range_is_an_error(run, step, message):
    run(allocated("pageable", 64) + f"- {step}").erred(message)


def test_a_plan_that_forgets_to_synchronise_fails(run):
    launched = allocated("device", 256) + (
        "- buffer.fill: {buffer: $b, value: 0}\n- kernel.run: {builtin: fill, args: [$b, 1, 64]}\n"
    )
    expect = "- buffer.expect: {buffer: $b, value: 1}"
    run(launched + "- hip.device_synchronize\n" + expect).passed()
    run(launched + expect).failed("64 of 64 elements wrong")


@pytest.mark.parametrize(
    ("kind", "args", "message"),
    [
        ("device", "[$b, 1, 65]", "n is 65, but dst holds 64"),
        ("device", "[$b, 1, 0x100000001]", "n is 4,294,967,297"),
        ("device", "[$b, 1]", "fill takes [dst, value, n]"),
        ("device", "[1, 1, 1]", "dst must be a buffer"),
        ("pageable", "[$b, 1, 64]", "which a kernel cannot reach"),
    ],
)
def test_a_built_in_kernel_never_starts_with_arguments_that_do_not_fit(run, kind, args, message):
    steps = f"- kernel.run: {{builtin: fill, args: {args}}}\n- assert: true"
    run(allocated(kind, 256) + steps).erred(message)
