"""Calls that copy and set memory.

They block exactly where HIP's do. A copy that touches pageable memory, or that stays on the host,
is finished when the call returns, even hipMemcpyAsync. So is hipMemcpy, unless it stays on one GPU.
That one, hipMemcpyPeer, and hipMemset of device memory are only queued on the null stream.
"""

import ctypes
from collections.abc import Iterable

from planrunner.gpu.sim import timing
from planrunner.gpu.sim.regions import Region, Span, is_mapped
from planrunner.gpu.sim.sim_device import SimDevice, Stream
from planrunner.gpu.sim.state import SimState, hip_call
from planrunner.gpu.sim.status import INVALID_VALUE, HipError
from planrunner.gpu.sim.work import Work


class CopyCalls(SimState):
    @hip_call
    def memcpy(self, dst: int, src: int, size: int) -> None:
        if size:
            target, source = self._span(dst, size), self._span(src, size)
            work = self._copy(target, source, self._stream(0))
            if not _on_one_gpu(target.region, source.region):
                self._wait([work])

    @hip_call
    def memcpy_async(self, dst: int, src: int, size: int, stream: int) -> None:
        queue = self._stream(stream)
        if size:
            self._copy(self._span(dst, size), self._span(src, size), queue)

    @hip_call
    def memcpy_peer(self, dst: int, dst_device: int, src: int, src_device: int, size: int) -> None:
        ends = [self._sim_device(device).null_stream for device in (dst_device, src_device)]
        if size:
            target, source = self._span(dst, size), self._span(src, size)
            # It takes its turn on the null streams of both GPUs, as well as the current one's.
            work = self._copy(target, source, self._stream(0), [self._submit(end) for end in ends])
            for end in ends:
                self._submit(end, after=[work])

    @hip_call
    def memset(self, address: int, byte: int, size: int) -> None:
        if not size:
            return
        target = self._span(address, size)
        if target.region.kind == "pageable":
            raise HipError(INVALID_VALUE, f"{address:#x} is pageable memory")

        def set_bytes(began: float) -> int:
            ctypes.memset(target.for_writing(self._host), byte & 0xFF, size)
            rate = timing.DEVICE_RATE if target.region.on_device else timing.HOST_RATE
            return timing.nanoseconds(size, rate)

        work = self._submit(self._stream(0), set_bytes)
        if not target.region.on_device:
            self._wait([work])

    def _span(self, address: int, size: int) -> Span:
        region = self._addresses.find(address)
        if not region and address and is_mapped(address, size):
            region = Region("pageable", address, size, self._current_sim_device())
        if not region:
            raise HipError(INVALID_VALUE, f"there are no {size:,} bytes of memory at {address:#x}")
        if not 0 < size <= region.end - address:
            raise HipError(
                INVALID_VALUE,
                f"{size:,} bytes at offset {address - region.address:,} do not fit in "
                f"{region.size:,} bytes of {region.kind} memory",
            )
        return Span(region, address, size)

    def _copy(self, target: Span, source: Span, stream: Stream, after: Iterable[Work] = ()) -> Work:
        def copy_bytes(began: float) -> int:
            self._move(target, source)
            return timing.nanoseconds(target.size, self._rate(target, source))

        work = self._submit(stream, copy_bytes, after)
        ends = (target.region, source.region)
        if any(end.kind == "pageable" for end in ends) or not any(end.on_device for end in ends):
            self._wait([work])
        return work

    def _move(self, target: Span, source: Span) -> None:
        ctypes.memmove(target.for_writing(self._host), source.for_reading(), target.size)

    def _rate(self, target: Span, source: Span) -> float:
        if _on_one_gpu(target.region, source.region):
            return timing.DEVICE_RATE
        if target.region.on_device == source.region.on_device:
            return timing.PEER_LINK_RATE if target.region.on_device else timing.HOST_RATE
        on_gpu, on_host = (target, source) if target.region.on_device else (source, target)
        sim_device = on_gpu.region.sim_device
        return self._host_link_rate(sim_device) * timing.share_of_link(
            self._host, on_host, sim_device
        )

    def _host_link_rate(self, sim_device: SimDevice) -> float:
        return timing.HOST_LINK_RATE


def _on_one_gpu(a: Region, b: Region) -> bool:
    return a.on_device and b.on_device and a.sim_device is b.sim_device
