"""Runs declarative YAML test plans against GPUs and NUMA hosts."""
