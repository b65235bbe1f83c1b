"""A folder with a plan that each node fails, or stalls in, when a test says so."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from tests.support.cli import PLANRUNNER, write_plan
from tests.support.junit import assert_valid_junit
from tests.support.slurm import wait_until

_SCRIPT = """\
echo "$SLURMD_NODENAME $1" >>visits
[ "$1" = second ] || exit 0
env >"$SLURMD_NODENAME.draft" && mv "$SLURMD_NODENAME.draft" "$SLURMD_NODENAME.env"
while [ -e "$SLURMD_NODENAME.stall" ]; do sleep 0.1; done
[ ! -e "$SLURMD_NODENAME.fail" ]
"""
_PLAN = """\
params: {label: plain}
tests:
  - {name: first, steps: [exec: {argv: [sh, case.sh, first]}]}
  - {name: second, timeout: 5m, steps: [exec: {argv: [sh, case.sh, second]}]}
"""
ALL_PASSED = [f"{node}: plan/{test}" for node in ("n1", "n2") for test in ("first", "second")]


@dataclass
class Verdict:
    exit_code: int
    output: str
    out: Path

    @property
    def passed(self):
        return sorted(name for name, story in self._cases() if story is None)

    @property
    def bad(self):
        """Each failure and error, with all that junit.xml says of it."""
        return {name: story for name, story in self._cases() if story is not None}

    def _cases(self):
        assert_valid_junit(self.out / "junit.xml")
        for case in ElementTree.parse(self.out / "junit.xml").iter("testcase"):
            if case.find("skipped") is None:
                problems = [each for each in case if each.tag in ("failure", "error")]
                words = [*(each.get("message") for each in problems), *case.itertext()]
                yield case.get("name"), "\n".join(words) if problems else None


class Site:
    def __init__(self, cluster, folder):
        self.cluster = cluster
        self.folder = folder
        (folder / "case.sh").write_text(_SCRIPT)
        write_plan(folder, _PLAN)

    def start(self, *arguments, plan="plan.yaml", within=(), **options):
        words = [*within, *PLANRUNNER, "fleet", plan, *arguments]
        return self.cluster.start(*words, cwd=self.folder, **options)

    def finish(self, process, out="results"):
        output, _ = process.communicate(timeout=120)
        assert "Traceback" not in output, output
        return Verdict(process.returncode, output, self.folder / out)

    def fleet(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def make(self, node, behaviour):
        (self.folder / f"{node}.{behaviour}").touch()

    def mend(self, node):
        for behaviour in ("fail", "stall", "env"):
            (self.folder / f"{node}.{behaviour}").unlink(missing_ok=True)

    def job_environment(self, node):
        """Waits for the node to reach its second case."""
        path = self.folder / f"{node}.env"
        wait_until(path.exists)
        return dict(line.partition("=")[::2] for line in path.read_text().splitlines())

    def runner_pid(self, node):
        return int(self.job_environment(node)["SLURM_TASK_PID"])

    def keep_log_growing_until_second_case(self, node):
        """So that however slowly the node starts, it is not yet taken for silent."""

        def is_there():
            for folder in self.folder.glob(f"results/nodes/*/{node}"):
                with (folder / "slurm.log").open("a") as log:
                    log.write("\n")
            return (self.folder / f"{node}.env").exists()

        wait_until(is_there)

    def wait_for_end(self, node):
        wait_until(lambda: list(self.folder.glob(f"results/nodes/*/{node}/report.html")))

    def take_visits(self):
        """The cases that have run since the last call."""
        path = self.folder / "visits"
        visits = sorted(path.read_text().splitlines()) if path.exists() else []
        path.unlink(missing_ok=True)
        return visits
