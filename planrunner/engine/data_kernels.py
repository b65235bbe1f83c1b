"""The data kernels, as loaded on one GPU."""

from __future__ import annotations

import struct
from threading import Lock

from planrunner.core import memory
from planrunner.core.errors import CheckFailed
from planrunner.core.units import MiB, Percent
from planrunner.gpu import data_kernels
from planrunner.gpu.contents import Contents
from planrunner.gpu.data_kernels import ALL_RIGHT, FOUND_WRONG, MOST_BLOCKS, SWEEP, VERDICT
from planrunner.gpu.protocol import Gpu
from planrunner.gpu.sweeps import Action, Verdict
from planrunner.hip.bits import HostMallocFlag

_REPORT_BYTES = 2 * MiB
"""On NVIDIA a smaller block would share a slab with the plan's buffers, and fix their node."""
_WORD, _DOUBLE = struct.Struct("=Q"), struct.Struct("=d")


class DataKernels:
    """The kernels that fill and check buffers.

    They report through pinned memory, so a verdict needs no copy engine and no device memory.

    Their GPU must be the current one. Hold `lock` from `start_sweep` until `verdict`.
    """

    def __init__(self, gpu: Gpu, device: int, image: bytes) -> None:
        self._gpu = gpu
        self._device = device
        module = gpu.call("hipModuleLoadData", image=image)
        self._functions = {
            name: gpu.call("hipModuleGetFunction", module=module, name=name)
            for name in data_kernels.SIGNATURES
        }
        self._report = gpu.call("hipHostMalloc", size=_REPORT_BYTES, flags=HostMallocFlag.MAPPED)
        receipts = gpu.call("hipHostGetDevicePointer", buffer=self._report)
        self._places = (receipts, receipts + MOST_BLOCKS)
        self._receipts = memory.view(self._report, MOST_BLOCKS)
        self._verdicts = memory.view(self._report + MOST_BLOCKS, MOST_BLOCKS * VERDICT.size)
        self._blocks = 0
        self.lock = Lock()

    def owns(self, handle: int) -> bool:
        return 0 <= handle - self._report < _REPORT_BYTES or handle in self._functions.values()

    def start_sweep(
        self,
        stream: int,
        address: int,
        size: int,
        action: Action,
        contents: Contents,
        tolerance: float = 0,
        other: int = 0,
    ) -> None:
        """Launch a sweep. With `other`, compare with the bytes there, typed as `contents` says."""
        self._blocks = blocks = data_kernels.sweep_blocks(size)
        self._receipts[:blocks] = bytes(blocks)
        words = map(_WORD.pack, (address, other, *self._places, size, action, *contents))
        arguments = [*words, _DOUBLE.pack(tolerance), _WORD.pack(isinstance(tolerance, Percent))]
        self._launch(SWEEP, blocks, arguments, stream)

    def verdict(self) -> Verdict:
        """Read the sweep's result once its stream is idle. Fails unless every block reported."""
        receipts, verdict = bytes(self._receipts[: self._blocks]), Verdict()
        if (silent := len(receipts) - receipts.count(ALL_RIGHT)) == 0:
            return verdict
        if silent := silent - receipts.count(FOUND_WRONG):
            raise CheckFailed(
                f"GPU {self._device} did not run the kernel for this step, though the runtime "
                f"reported success: {silent:,} of its {len(receipts):,} blocks left no receipt"
            )
        for block, receipt in enumerate(receipts):
            if receipt == FOUND_WRONG:
                found = data_kernels.unpack_verdict(self._verdicts, block)
                if not (found.wrong and found.offsets):
                    raise CheckFailed(f"GPU {self._device} found wrong data, and did not say where")
                verdict.add(found)
        return verdict

    def start_count_up(
        self, stream: int, type_name: str, address: int, count: int, rounds: int
    ) -> None:
        blocks = count // (data_kernels.THREADS * data_kernels.CHAINS)
        arguments = list(map(_WORD.pack, (address, count, rounds)))
        self._launch(data_kernels.COUNT_UP[type_name], blocks, arguments, stream)

    def _launch(self, name: str, blocks: int, arguments: list[bytes], stream: int) -> None:
        self._gpu.call(
            "hipModuleLaunchKernel",
            function=self._functions[name],
            grid_x=blocks,
            block_x=data_kernels.THREADS,
            stream=stream,
            params=arguments,
        )
