"""The commands that help to write plans."""

import subprocess

import pytest

import planrunner
from planrunner.cli import COMMANDS
from planrunner.engine.step import STEPS
from planrunner.plan.checking.step_syntax import unknown_step
from planrunner.steps.catalogue import families
from planrunner.steps.plugins import load_steps
from tests.support import cli
from tests.support.needs import ROOT, need_program


def test_the_starter_passes_with_and_without_gpus_and_points_to_its_schema(tmp_path):
    assert cli.planrunner("init", "mine", cwd=tmp_path).returncode == 0
    plan = tmp_path / "mine" / "plans" / "starter.yaml"
    schema = plan.read_text().splitlines()[0].partition("$schema=")[2]
    assert (plan.parent / schema).read_bytes() == (ROOT / "schemas/plan.schema.json").read_bytes()
    assert cli.run(plan, "--backend", "none", cwd=tmp_path).counts == {"passed": 4, "skipped": 1}
    assert cli.run("mine", "--backend", "sim", cwd=tmp_path).counts == {"passed": 6}


def test_init_writes_the_shipped_plans_and_never_overwrites(tmp_path):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans" / "numa.yaml").write_text("my edits")
    done = cli.planrunner("init", "--examples", cwd=tmp_path)
    assert "kept  plans/numa.yaml, which differs" in done.stdout
    assert (tmp_path / "plans" / "numa.yaml").read_text() == "my edits"
    assert (tmp_path / "plans" / "params" / "mi250x.yaml").is_file()


def test_the_shipped_plans_are_valid_without_a_warning_and_point_to_the_schema():
    done = cli.planrunner("validate", "plans", cwd=ROOT)
    assert (done.returncode, done.stderr) == (0, "")
    for plan in cli.PLANS.glob("*.yaml"):
        assert "$schema=../schemas/plan.schema.json" in plan.read_text().splitlines()[0]


def test_steps_lists_them_all_and_corrects_a_near_miss(tmp_path):
    load_steps([])
    listed = cli.planrunner("steps", cwd=tmp_path).stdout.split()
    listed += [step.name for each in families() if each.name in listed for step in each.steps]
    assert {name for name, step in STEPS.items() if step.is_built_in} <= set(listed)
    done = cli.planrunner("steps", "numa.expcet", cwd=tmp_path)
    assert done.returncode == 2
    assert "did you mean 'numa.expect'?" in done.stderr


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("hipMemcpy2DAsync", "hip.memcpy_2d_async: dst,"),
        ("hipmalloc", "Calls `hipMalloc`."),
        ("events", "  hip.event_elapsed_time "),
        ("pitch", "  hip.malloc_pitch "),
        ("hip.memcpy_3d", ".kind "),
    ],
)
def test_steps_finds_by_c_name_family_or_word(tmp_path, query, found):
    assert found in cli.planrunner("steps", query, cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("hip.mallco", "did you mean 'hip.malloc'?"),
        ("hipMallocAsync", "did you mean 'hip.malloc_async'?"),
        ("hip.memcpy2d", "did you mean 'hip.memcpy_2d'?"),
        ("hip.memcpy_to_symbol", "use `hip.call: {function: hipMemcpyToSymbol,"),
        ("hip.stream_pause", "`planrunner steps WORD` searches"),
    ],
)
def test_the_hint_for_an_unknown_call_never_points_at_another(name, hint):
    load_steps([])
    assert hint in unknown_step(name)


def test_the_reference_pages_are_current(tmp_path):
    def pages(folder):
        return {
            p.relative_to(folder): p.read_text()
            for p in [folder / "steps.md", *folder.glob("steps/*")]
        }

    cli.planrunner("steps", "--markdown", "--out", ".", cwd=tmp_path)
    assert pages(ROOT / "docs") == pages(tmp_path), "run: planrunner steps --markdown --out docs"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(tmp_path, command):
    done = cli.planrunner(command, "--help", cwd=tmp_path)
    assert done.returncode == 0
    assert f"planrunner {command}" in done.stdout.partition("Example")[2]


def test_version(tmp_path):
    version = cli.planrunner("--version", cwd=tmp_path).stdout
    assert version == f"planrunner {planrunner.__version__}\n"


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("planrunner val", "validate"),
        ("planrunner run --rer", "--rerun-failed"),
        ("planrunner run --topology mi25", "mi250x-nps4"),
        ("planrunner run --sim-fault link", "link-half-speed"),
        ("planrunner steps numa.set", "numa.set_policy"),
    ],
)
def test_bash_completes(tmp_path, line, offered):
    script = f"""
        eval "$(planrunner completion bash)"
        COMP_WORDS=({line}); COMP_CWORD={len(line.split()) - 1}
        _planrunner_completion planrunner
        echo "${{COMPREPLY[@]}}"
    """
    launcher = tmp_path / "planrunner"
    launcher.write_text(f'#!/bin/sh\nexec {" ".join(cli.PLANRUNNER)} "$@"\n')
    launcher.chmod(0o755)
    env = cli.environment()
    env["PATH"] = f"{tmp_path}:{env['PATH']}"
    output = subprocess.check_output([need_program("bash"), "-c", script], env=env, text=True)
    assert output.split() == [offered]


def test_a_list_without_its_brackets_is_refused():
    done = cli.planrunner("validate", "plans/numa.yaml", "--set", "threads=1,4", cwd=ROOT)
    assert done.returncode == 2
    assert "for a list, write [1,4]" in done.stderr


def test_the_list_of_commands_cuts_no_sentence_short(tmp_path):
    commands = cli.planrunner("--help", cwd=tmp_path).stdout.partition("Commands:")[2]
    assert "export" in commands and "..." not in commands
