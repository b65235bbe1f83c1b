"""Slurm's programs read variables as options. These are the ones that must not reach them.

A site's profile sets some, and every job exports its own request, for its steps to repeat.
"""

import os
import re

_QUERY_DEFAULTS = re.compile("(SQUEUE|SCANCEL|SCONTROL)_|SLURM_TIME_FORMAT")
"""Users set these to filter and format their own queries, which would spoil ours."""

_PLUMBING = re.compile(
    "SBATCH_(ARRAY_INX|CLUSTERS|ERROR|EXPORT|INPUT|OUTPUT|REQUEUE|WAIT$)"
    "|SRUN_(ERROR|EXPORT_ENV|INPUT|OUTPUT)"
    "|SLURM_(ARBITRARY_NODELIST|BCAST|EXIT_ERROR|EXPORT_ENV|HOSTFILE|LABELIO|REMOTE_CWD"
    "|SRUN_MULTI|STD(IN|OUT|ERR)MODE|WORKING_DIR)"
)
"""Variables that set where and how often a command runs, its environment and its output."""

_SHAPE = re.compile(
    "(SLURM|SRUN|SBATCH)_(CORE_SPEC|CPU_BIND|CPUS_PER_|DISTRIBUTION|EXACT|EXCLUSIVE|GPU_BIND|GPUS"
    "|GRES|HINT|MEM_BIND|MEM_PER_|NCORES_PER_|NPROCS|NSOCKETS_PER_|NTASKS|STEP_GRES|THREAD_SPEC"
    "|(JOB_)?SEGMENT_SIZE|THREADS_PER_CORE|TRES_)"
)
"""Variables that set a job's share of a node, such as 64 GPUs in all, or one GPU a task."""


def for_queries() -> dict[str, str]:
    return _without(_QUERY_DEFAULTS)


def for_launching(keep_shape: bool = False) -> dict[str, str]:
    return _without(_PLUMBING) if keep_shape else _without(_PLUMBING, _SHAPE)


def _without(*unwanted: re.Pattern[str]) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not any(pattern.match(name) for pattern in unwanted)
    }
