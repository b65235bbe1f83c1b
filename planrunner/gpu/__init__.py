"""GPU runtimes: one protocol in HIP's terms, for HIP, CUDA and the simulator."""
