"""The commands that help to write plans."""

import subprocess

import pytest

import planrunner
from planrunner.cli import COMMANDS
from planrunner.engine.step import STEPS
from planrunner.steps.plugins import load_steps
from tests.support import cli
from tests.support.needs import ROOT, need_program


def test_the_starter_passes_with_and_without_gpus_and_points_to_its_schema(tmp_path):
    assert cli.planrunner("init", "mine", cwd=tmp_path).returncode == 0
    plan = tmp_path / "mine" / "plans" / "starter.yaml"
    schema = plan.read_text().splitlines()[0].partition("$schema=")[2]
    assert (plan.parent / schema).read_bytes() == (ROOT / "schemas/plan.schema.json").read_bytes()
    assert cli.run(plan, "--backend", "none", cwd=tmp_path).counts == {"passed": 4, "skipped": 1}
    assert cli.run(plan, "--backend", "sim", cwd=tmp_path).counts == {"passed": 6}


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
    assert {name for name, step in STEPS.items() if step.is_built_in} <= set(listed)
    done = cli.planrunner("steps", "numa.expcet", cwd=tmp_path)
    assert done.returncode == 2
    assert "did you mean 'numa.expect'?" in done.stderr


def test_the_reference_page_is_current(tmp_path):
    generated = cli.planrunner("steps", "--markdown", cwd=tmp_path).stdout
    page = (ROOT / "docs" / "steps.md").read_text()
    assert page == generated, "run: planrunner steps --markdown > docs/steps.md"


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
