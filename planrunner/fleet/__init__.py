"""Runs plans on many nodes, through Slurm."""
