"""Exports one case of each shipped test, and sees that each program ends as its case does.

    python -m tests.codegen.sweep BACKEND [PLAN...] [--every N] [--jobs N] [-k TEXT]

Many programs share one run of the compiler, each in a namespace of its own.
"""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from planrunner.core.errors import InvalidInput
from planrunner.executor import export
from planrunner.executor.discovery import MachineRequest, Search
from planrunner.executor.interrupts import Interrupts
from planrunner.plan.cases.selection import Selection
from planrunner.plan.cases.suite import Suite
from planrunner.plan.loader import load_plans
from planrunner.plan.overrides import read_overrides
from planrunner.steps.plugins import load_steps
from tests.support import cli
from tests.support.rocm import ROCM

SHIPPED = (cli.PLANS, cli.PLANS / "hip")
WARNINGS = ("-Wall", "-Werror", "-Wno-deprecated-declarations", "-Wno-unused-variable")


@dataclass
class Exported:
    case: object
    source: str
    binary: Path | None = None
    record: dict | None = None

    @property
    def name(self):
        return "case_" + re.sub(r"\W", "_", self.case.test.test.id)


def discover(backend):
    return Search(MachineRequest(backend)).finish(Interrupts())


def one_case_of_each_test(found, paths=SHIPPED):
    """The last that is not skipped, since a matrix tends to end with its most varied row."""
    load_steps([])
    suite = Suite(load_plans(list(paths), read_overrides([], [])), found.machine, Selection())
    return list({case.test: case for case in suite.cases() if not case.verdict}.values())


def export_all(cases, found, vendor):
    """The programs, and by test the reason for each refusal."""
    programs, refusals = [], {}
    for case in cases:
        try:
            programs.append(Exported(case, export.translated(case, found, vendor, None).source))
        except InvalidInput as refusal:
            refusals[case.test.test.id] = refusal.problems[0].message
    return programs, refusals


def bundle(programs):
    include = re.compile(r"^#include .*", re.M)
    parts = sorted({"#include <string.h>"}.union(*(include.findall(p.source) for p in programs)))
    for each in programs:
        parts += [
            f'namespace {each.name} {{\n#line 1 "{each.name}"',
            include.sub("", each.source),
            "}",
        ]
    calls = (f'if (!strcmp(argv[1], "{p.name}")) return {p.name}::main();' for p in programs)
    return "\n".join([*parts, "int main(int, char** argv) {", *calls, "return 99;\n}\n"])


def hip_compiler(headers):
    libraries = [ROCM / "lib" / name for name in ("libamdhip64.so", "libhiprtc.so")]
    link = [*libraries, f"-Wl,-rpath,{ROCM}/lib", "-Wl,--allow-shlib-undefined", "-pthread"]
    return ["g++", "-std=c++17", *WARNINGS, f"-I{headers}", "-D__HIP_PLATFORM_AMD__"], link


NVCC = ["nvcc", "-std=c++17", "-Xcompiler", ",".join(WARNINGS)], ["-lnvrtc", "-lcuda"]


def build(programs, binary, compiler, only_check=False):
    source, (command, link) = binary.with_suffix(".cpp"), compiler
    source.write_text(bundle(programs))
    rest = ["-fsyntax-only"] if only_check else ["-o", binary, *link]
    done = subprocess.run([*command, source, *rest], capture_output=True, text=True)
    assert not done.returncode, "\n".join(re.findall(".*(?:error|undefined).*", done.stderr)[:60])
    for each in programs:
        each.binary = binary


def disagreement(program, found):
    """How the program's end differs from its case's. A failure must be at the same line."""
    settings, record = program.case.settings, program.record
    changes = found.backend.worker_environment(settings.env, settings.visible_gpus)
    try:
        done = subprocess.run(
            [program.binary, program.name],
            env=cli.environment(changes),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=settings.timeout,
        )
    except subprocess.TimeoutExpired:
        return None if "timed out" in record["message"] else "the program hung"
    failure = record.get("failure")
    if record["status"] == "passed":
        is_alike = done.returncode == 0 and "PASSED" in done.stdout
    elif any(thread["state"] == "running" for thread in record.get("threads", ())):
        is_alike = done.returncode < 0
    else:
        lines = re.findall(r"FAILED at line (\d+)", done.stderr)
        text = program.source.splitlines()[int(lines[0]) - 1] if lines else ""
        line = (failure or {}).get("line")
        is_alike = done.returncode != 0 and (not line or re.search(rf"// \D*{line}\b", text))
    return None if is_alike else f"{record['status']} ({record.get('message')}), but {done}"


def run_cases(programs, found, folder, jobs=1, plans=SHIPPED):
    """Gives the programs whose cases were not skipped, each with its record."""
    ids = [word for each in programs for word in ("--case", each.case.id)]
    flags = ("--backend", found.backend.name, "-j", jobs)
    results = cli.run(*plans, *flags, *ids, cwd=folder, timeout=1800)
    records = {record["id"]: record for record in results.cases}
    for each in programs:
        each.record = records[each.case.id]
    return [each for each in programs if each.record["status"] != "skipped"]


def disagreements(programs, found, jobs=1):
    """An exclusive case may count the GPU's free memory, so its program runs alone too."""
    alone = [each for each in programs if each.case.settings.exclusive]
    together = [each for each in programs if not each.case.settings.exclusive]
    with ThreadPoolExecutor(jobs) as threads:
        reasons = list(threads.map(lambda each: disagreement(each, found), together))
    reasons += [disagreement(each, found) for each in alone]
    return {each.case.id: why for each, why in zip(together + alone, reasons, strict=True) if why}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("backend", choices=["emulated", "cuda"])
    parser.add_argument("plans", nargs="*", type=lambda name: Path(name).absolute())
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("-k", default="")
    options = parser.parse_args()
    found = discover(options.backend)
    plans = options.plans or SHIPPED
    cases = [c for c in one_case_of_each_test(found, plans) if re.search(options.k, c.id)]
    cases = [c for n, c in enumerate(cases) if not n % options.every or c.xfails]
    programs, refusals = export_all(cases, found, found.machine.vendor)
    if options.backend == "cuda":
        compiler = NVCC
    else:
        from tests.codegen.hip_header import include_folder

        compiler = hip_compiler(include_folder())
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as threads:
        ran = run_cases(programs, found, scratch, options.jobs, plans)
        groups = filter(None, (ran[n :: options.jobs] for n in range(options.jobs)))
        list(threads.map(lambda g: build(g, Path(scratch, g[0].name), compiler), groups))
        wrong = disagreements(ran, found, options.jobs)
    for name, why in [*refusals.items(), *wrong.items()]:
        print(f"{name}: {why}")
    passed = sum(each.record["status"] == "passed" for each in ran)
    print(f"{len(cases)} tests, {len(refusals)} refused, {len(programs) - len(ran)} skipped here")
    print(f"{passed} cases passed, {len(ran) - passed} failed, {len(wrong)} programs differed")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
