"""The CPUs and memory of a machine: one protocol, for Linux, Windows and the simulator."""
