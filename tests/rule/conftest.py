import pytest

from tests.support import cli


@pytest.fixture
def run(tmp_path):
    """Runs a plan given as text, with no GPU unless the flags say otherwise."""

    def run(plan, *flags, **env):
        backend = () if {"--backend", "--topology"} & {*flags} else ("--backend", "none")
        return cli.run_text(plan, *backend, *flags, cwd=tmp_path, env=env)

    return run


@pytest.fixture
def planrunner(tmp_path):
    """Gives the exit status, and all that was printed as one line."""

    def call(*arguments):
        done = cli.planrunner(*arguments, cwd=tmp_path)
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return call
