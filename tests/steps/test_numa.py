"""The numa.* steps, which judge every page."""

import pytest

PLACED = """
- numa.alloc: {size: $(1024 * machine.page_size), mode: bind, nodes: 2}
  as: b
- buffer.fill: {buffer: $b, byte: 1}
"""
LAST_PAGE_ASTRAY = PLACED + '- numa.move: {buffer: "$b.slice(b.size - 1, 1)", node: 0}\n'
INTERLEAVED = PLACED.replace("bind, nodes: 2", "interleave, nodes: 0-1")


def test_one_misplaced_page_fails_and_is_named(run):
    record = run(LAST_PAGE_ASTRAY + "- numa.expect: {buffer: $b, nodes: 2}").record
    assert record.message == "1 of 1,024 pages on node 0, wanted node 2; first at page 1,023"
    assert record.failure.actual == "1 page on node 0, 1,023 pages on node 2"
    assert record.failure.pages.runs == [(2, 1023), (0, 1)]


def test_at_least_allows_that_many_misses_and_no_more(run):
    run(LAST_PAGE_ASTRAY + "- numa.expect: {buffer: $b, nodes: 2, at_least: 99.9%}").passed()
    run(LAST_PAGE_ASTRAY + "- numa.expect: {buffer: $b, nodes: 2, at_least: 99.91%}").failed(
        "wanted at least 99.91% on node 2"
    )


def test_pages_that_were_never_written_are_misses_named_apart(run):
    run("""
        - {numa.alloc: {size: 16KiB, nodes: 2}, as: b}
        - buffer.fill: {buffer: "$b.slice(0, 4KiB)", byte: 1}
        - numa.expect: {buffer: $b, nodes: 2}
    """).failed(
        "3 of 4 pages on no node (never written, or swapped), wanted node 2; first at page 1"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nodes: $[]", "nodes is empty"),
        ("nodes: $null", "null is none of them"),
        ("nodes: 0, at_least: $0", "could not fail"),
        ("nodes: 2, tolerance: 5", "tolerance goes with"),
        ("nodes: 2-3, spread: even, tolerance: 512", "would pass for an even spread"),
    ],
)
def test_an_expectation_that_says_nothing_is_an_error(run, arguments, message):
    lines = "".join(f"\n    {pair}" for pair in ["buffer: $b", *arguments.split(", ")])
    run(f"{PLACED}- numa.expect:{lines}").erred(message)


def test_an_even_spread_needs_every_node_to_have_its_share(run):
    run(INTERLEAVED + "- numa.expect: {buffer: $b, nodes: 0-1, spread: even}").passed()
    run(INTERLEAVED + "- numa.expect: {buffer: $b, nodes: 0-3, spread: even}").failed(
        "512 of 1,024 pages on node 0, wanted 256 pages on each of nodes 0-3, give or take 1"
    )


@pytest.mark.parametrize(("tolerance", "passes"), [(1, 0), (2, 1), ("0.3%", 0), ("0.4%", 1)])
def test_tolerance_is_pages_or_a_part_of_the_share(run, tolerance, passes):
    ran = run(
        INTERLEAVED
        + '- numa.move: {buffer: "$b.slice(0, 16KiB)", node: 0}\n'
        + f"- numa.expect: {{buffer: $b, nodes: 0-1, spread: even, tolerance: {tolerance}}}"
    )
    assert ran.record.status == ("passed" if passes else "failed")


def test_pages_counts_by_node_and_names_a_node_only_if_it_has_them_all(run):
    run(
        LAST_PAGE_ASTRAY
        + "- {numa.pages: $b, as: all_}\n"
        + '- {numa.pages: "$b.slice(0, 1)", as: first}\n'
        + "- assert: ['all_.by_node == {0: 1, 2: 1023}', all_.node == null, first.node == 2]\n"
        + "- assert: [all_.total == 1024, all_.unknown == 0]"
    ).passed()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("numa.set_policy: {mode: bind, nodes: [1, 9]}", "set bind on node 1, wanted bind on"),
        ("numa.set_policy: {mode: preferred, nodes: 1-2}", "set preferred on node 1"),
        ("numa.alloc: {size: 1, mode: interleave, nodes: 3-4}", "set interleave on node 3"),
        ("numa.run_on: {cpus: 127-128}", "got CPU 127, wanted CPUs 127-128"),
        ("numa.run_on: {nodes: [0, 9]}", "may use no CPU of node 9"),
    ],
)
def test_a_request_that_the_kernel_would_narrow_in_silence_fails(run, step, message):
    run(f"- {step}\n- assert: true").failed(message)


def test_default_and_local_ignore_nodes(run):
    run("""
        - numa.set_policy: {mode: MPOL_LOCAL, nodes: 9}
        - {numa.get_policy: , as: policy}
        - assert: [policy.mode == 'local', "policy.nodes == []"]
    """).passed()


def test_only_a_whole_unregistered_buffer_of_ordinary_memory_can_be_freed(run):
    run(PLACED + '- numa.free: "$b.slice(0, 1)"\n- assert: true').erred("this is a slice")
    run(PLACED + "- hip.host_register: $b\n- numa.free: $b\n- assert: true").erred("registered")
    run("- {hip.host_malloc: 4, as: b}\n- numa.free: $b\n- assert: true").erred("hip.host_free")
