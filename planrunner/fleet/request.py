"""What to ask of Slurm for one node: the user's options, and the whole node unless told not to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from planrunner.core.errors import CommandError

_RESERVED = re.compile(
    r":|-[wFNnoeJaWDM].*|--(nodelist|nodefile|nodes|ntasks|output|error|job-name|array|wrap|wait"
    r"|chdir|clusters?|test-only)(=.*)?"
)
_MEMORY = re.compile(r"--mem(-per-cpu|-per-gpu)?(=.*)?")
_GPUS = re.compile(r"-G.*|--(gres|gpus|gpus-per-\w+)(=.*)?|(--tres-per-task=)?(.*,)?gres/gpu\b.*")
_QUIET = ("-Q", "--quiet")


@dataclass(frozen=True, slots=True)
class Request:
    options: Sequence[str] = ()
    """The user's options for sbatch or srun."""
    whole_node: bool = True

    def __post_init__(self) -> None:
        takes_value = False
        for word in self.options:
            is_option = word.startswith("-") and word.strip("-") != ""
            if not is_option and not takes_value:
                raise CommandError(f"{word!r} is not a Slurm option; plans go before the `--`")
            if _RESERVED.fullmatch(word):
                raise CommandError(
                    f"the Slurm option {word} cannot be passed on: fleet itself places, names and "
                    "logs one job for each node of --nodelist"
                )
            takes_value = is_option and "=" not in word

    def for_job(self, gpus: int) -> list[str]:
        """The options for sbatch.

        `--exclusive` gives every CPU, but not the memory, nor on every site the GPUs.
        """
        words = list(self.options)
        if self.whole_node:
            memory = [] if self._sets(_MEMORY) else ["--mem=0"]
            words = ["--exclusive", *memory, *self._with_gpus(gpus)]
        # A quiet sbatch would not print the job's id.
        return [word for word in words if word not in _QUIET]

    def for_step(self, gpus: int) -> list[str]:
        """The options for srun: the node's whole allocation, even if a shell holds part of it."""
        return [
            "--whole",
            "--overlap",
            "--cpu-bind=none",
            "--mem-bind=none",
            *self._with_gpus(gpus),
        ]

    def _with_gpus(self, gpus: int) -> list[str]:
        asks = gpus and not self._sets(_GPUS)
        return [f"--gres=gpu:{gpus}", *self.options] if asks else list(self.options)

    def _sets(self, resource: re.Pattern[str]) -> bool:
        return any(resource.fullmatch(word) for word in self.options)
