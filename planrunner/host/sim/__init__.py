"""A whole simulated machine that places pages by Linux's rules."""

from planrunner.host.sim.host import SimHost

__all__ = ["SimHost"]
