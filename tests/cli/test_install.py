"""Installed far from the checkout, planrunner has all that it needs."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import cli
from tests.support.junit import assert_valid_junit
from tests.support.needs import ROOT, need_program


def call(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository of the files as they are now, committed or not."""
    copy, git = tmp_path / "source", need_program("git")
    for name in ("planrunner", "plans", "schemas"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    call(git, "init", cwd=copy)
    call(git, "add", ".", cwd=copy)
    call(git, "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", ".", cwd=copy)
    return copy


def install(tmp_path, requirement):
    venv = tmp_path / "venv"
    call(sys.executable, "-m", "venv", "--without-pip", venv, cwd=tmp_path)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    call(*pip, "install", "--no-compile", requirement, cwd=tmp_path)
    return venv / "bin" / "planrunner", pip


def assert_runs_the_main_job(program, folder):
    folder.mkdir()
    call(program, "run", "plans/numa.yaml", cwd=folder)
    assert assert_valid_junit(folder / "results" / "junit.xml")["tests"] >= 16
    assert "numa/bind-and-locate" in (folder / "results" / "results.jsonl").read_text()
    assert "</script>" in (folder / "results" / "report.html").read_text()


def test_from_a_git_url(tmp_path, source):
    program, _ = install(tmp_path, f"git+{source.as_uri()}")
    shutil.rmtree(source)
    assert_runs_the_main_job(program, tmp_path / "elsewhere")


def test_from_a_wheel_and_then_without_hip_python(tmp_path, source):
    call(sys.executable, "-m", "build", "--outdir", tmp_path, source, cwd=tmp_path)
    shutil.rmtree(source)
    program, pip = install(tmp_path, *tmp_path.glob("*.whl"))
    folder = tmp_path / "elsewhere"
    assert_runs_the_main_job(program, folder)

    call(
        *pip, "uninstall", "-y", "hip-python", "rocm-bindings-hip", "rocm-bindings-core", cwd=folder
    )
    call(program, "init", "--examples", cwd=folder)
    call(program, "validate", "plans", cwd=folder)
    assert "[gpu=0]" in call(program, "list", "plans", "--topology", "gh200", cwd=folder)
    call(program, "run", "plans/module-load.yaml", "--topology", "gh200", cwd=folder)
    assert set(cli.Results(folder / "results").counts) == {"passed"}
