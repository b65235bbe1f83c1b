"""Calls about devices and their peers."""

from planrunner.core.errors import Unsupported
from planrunner.gpu.protocol import Runtime
from planrunner.gpu.sim.attributes import ADDED_IN, device_attributes
from planrunner.gpu.sim.sim_device import SimDevice
from planrunner.gpu.sim.state import SimState, hip_call
from planrunner.gpu.sim.status import INVALID_DEVICE, INVALID_VALUE, HipError


class DeviceCalls(SimState):
    def describe(self) -> Runtime:
        return Runtime(
            vendor="amd",
            runtime_version=self._release.hip,
            driver_version=self._host.machine.driver_version,
            rocm_version=self._release.rocm,
            gpus=tuple(sim_device.device for sim_device in self._sim_devices),
        )

    @hip_call
    def initialise_device(self, device: int) -> None:
        self._sim_device(device)

    @hip_call
    def set_device(self, device: int) -> None:
        self._caller.device = self._sim_device(device).index

    @hip_call
    def get_device(self) -> int:
        return self._current_sim_device().index

    @hip_call
    def get_device_count(self) -> int:
        self._current_sim_device()
        return len(self._sim_devices)

    @hip_call
    def device_get_attribute(self, attribute: str, device: int) -> int:
        attributes = device_attributes(self._sim_device(device).device, self._host.machine)
        if attribute not in attributes:
            raise Unsupported(f"the simulator has no attribute {attribute}")
        if self._release.hip < ADDED_IN.get(attribute, ()):
            raise HipError(INVALID_VALUE, f"this HIP runtime has no attribute {attribute}")
        return attributes[attribute]

    @hip_call
    def mem_get_info(self) -> tuple[int, int]:
        sim_device = self._current_sim_device()
        return sim_device.free_bytes, sim_device.device.total_bytes

    @hip_call
    def device_can_access_peer(self, device: int, peer: int) -> bool:
        return self._sim_device(device) is not self._sim_device(peer)

    @hip_call
    def device_enable_peer_access(self, peer: int) -> None:
        peers, other = self._current_sim_device().peers, self._peer(peer)
        if other in peers:
            raise HipError("hipErrorPeerAccessAlreadyEnabled")
        peers.add(other)

    @hip_call
    def device_disable_peer_access(self, peer: int) -> None:
        peers, other = self._current_sim_device().peers, self._peer(peer)
        if other not in peers:
            raise HipError("hipErrorPeerAccessNotEnabled")
        peers.remove(other)

    def _peer(self, peer: int) -> SimDevice:
        if peer == self._caller.device:
            raise HipError(INVALID_DEVICE, "a GPU is not its own peer")
        return self._sim_device(peer)
