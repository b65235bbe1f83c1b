"""Fills or checks a buffer, wherever it is."""

import ctypes

from planrunner.engine import access
from planrunner.engine.context import Context
from planrunner.engine.handles import Buffer
from planrunner.gpu.contents import Contents
from planrunner.gpu.sweeps import CHUNK, HostSweeper, Sweep, Verdict


def run_sweep(context: Context, buffer: Buffer, sweep: Sweep) -> Verdict:
    if buffer.kind == "device":
        return _by_copies(context, buffer, sweep)
    return _in_place(context, buffer, sweep)


def _in_place(context: Context, buffer: Buffer, sweep: Sweep) -> Verdict:
    memory = access.read(context, buffer, 0, buffer.size)
    if sweep.writes:
        context.host.note_write(buffer.host_address, buffer.size)
    wanted = sweep.wanted
    if not sweep.checks and isinstance(wanted, Contents) and (byte := wanted.only_byte) is not None:
        ctypes.memset(buffer.host_address, byte, buffer.size)
        return Verdict()
    return HostSweeper(sweep).whole(memory)


def _by_copies(context: Context, buffer: Buffer, sweep: Sweep) -> Verdict:
    sweeper = HostSweeper(sweep)
    chunk = memoryview(bytearray(min(buffer.size, CHUNK)))
    for offset, size in sweep.chunks(buffer.size):
        if sweep.checks:
            access.read_into(context, buffer, offset, chunk[:size])
        sweeper.chunk(offset, chunk[:size])
        if sweep.writes:
            access.write(context, buffer, offset, chunk[:size])
    return sweeper.verdict
