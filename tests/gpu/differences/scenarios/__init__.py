from tests.gpu.differences.scenarios import devices, memory, modules, pools, streams

__all__ = ["devices", "memory", "modules", "pools", "streams"]
