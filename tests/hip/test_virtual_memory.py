"""A plan's mistake with virtual memory is a located error, and never a GPU fault."""

import pytest

from planrunner.core.errors import PlanMistake
from planrunner.engine.handles import Allocation, Buffer
from planrunner.engine.reservations import Mapping, Reservation
from tests.support import cli
from tests.support.rocm import emulated

PLAN = """\
tests:
  - name: t
    matrix: {mistake: [touch, unmap, free]}
    steps:
      - {hip.mem_create: 2MiB, as: physical}
      - {hip.mem_address_reserve: 4MiB, as: buffer}
      - hip.mem_map: {buffer: $buffer, size: 2MiB, handle: $physical}
      - hip.mem_set_access: {buffer: $buffer, size: 2MiB}
      - {hip.memset: {buffer: $buffer, byte: 0}, if: mistake == 'touch'}
      - {hip.mem_unmap: $buffer, if: mistake == 'unmap'}
      - {hip.mem_address_free: $buffer, if: mistake == 'free'}
      - assert: mistake == 'none'
"""


def test_each_mistake_is_named_at_its_step(tmp_path):
    cases = cli.run_text(PLAN, "--backend", "emulated", cwd=tmp_path, env=emulated()).cases

    assert [(case["status"], case["failure"]["line"]) for case in cases] == [
        ("error", line) for line in (9, 10, 11)
    ]
    wanted = ("addresses with no memory", "whole mappings", "still mapped")
    assert all(text in case["message"] for text, case in zip(wanted, cases, strict=True))


def test_a_buffer_needs_one_gpu_with_access_to_all_of_it():
    allocation, reservation = Allocation("device", 0x1000, 0x4000, device=0), Reservation()
    for address, gpus in ((0x1000, {0, 1}), (0x2000, {1}), (0x3000, {0})):
        reservation.mappings.append(Mapping(allocation, address, 0x1000))
        reservation.mappings[-1].gpus = gpus

    def gpu_for(offset, size):
        reservation.admit("dst", buffer := Buffer(allocation, offset, size))
        return buffer.device

    assert (gpu_for(0, 0x1000), gpu_for(0xFFF, 2)) == (0, 1)
    with pytest.raises(PlanMistake, match="no GPU has access to all of dst"):
        gpu_for(0x1FFF, 2)
    with pytest.raises(PlanMistake, match="dst has addresses with no memory"):
        gpu_for(0x2FFF, 2)
