"""One decorated function gives a step its validation, schema and help."""

import json
import shutil

import pytest

from tests.support import cli
from tests.support.needs import ROOT

EXAMPLES = ROOT / "docs" / "examples"
PLUGIN = ["--plugin", EXAMPLES / "site_steps.py"]
ALIGNED = """
    tests:
      - name: t
        steps:
          - {numa.alloc: 1MiB, as: b}
          - site.expect_aligned: %s
"""


def test_the_documented_example_runs(tmp_path):
    results = cli.run(EXAMPLES / "site.yaml", *PLUGIN, "--backend", "sim", cwd=tmp_path)
    assert results.counts == {"passed": 2, "skipped": 2}


def test_its_check_can_fail(tmp_path):
    results = cli.run_text(ALIGNED % '"$b.slice(24, 8)"', *PLUGIN, cwd=tmp_path)
    assert results["t"]["status"] == "failed"
    assert results["t"]["message"] == "the buffer starts 24 bytes past a multiple of 4,096"


def test_its_arguments_are_checked_before_anything_runs(tmp_path):
    cli.write_plan(tmp_path, ALIGNED % "{buffer: $b, too: 4KiB}")
    done = cli.planrunner("validate", "plan.yaml", *PLUGIN, cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("plan.yaml:6:")
    assert "did you mean 'to'?" in done.stderr


def test_it_has_help_and_a_schema(tmp_path):
    about = cli.planrunner("steps", "site.expect_aligned", *PLUGIN, cwd=tmp_path).stdout
    assert "starts on a boundary" in about
    assert "The alignment. Default: 4096." in about
    schema = json.loads(cli.planrunner("schema", *PLUGIN, cwd=tmp_path).stdout)
    assert "How many PCIe lanes" in json.dumps(schema)


def test_an_installed_package_adds_steps_through_an_entry_point(tmp_path):
    shutil.copy(EXAMPLES / "site_steps.py", tmp_path)
    info = tmp_path / "site_steps-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: site-steps\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[planrunner.steps]\nsite = site_steps\n")
    assert cli.run_text(ALIGNED % "$b", cwd=tmp_path).counts == {"passed": 1}


def test_a_step_that_raises_is_an_error_with_its_traceback_in_the_output(tmp_path):
    (tmp_path / "p.py").write_text(
        "from planrunner import step\n@step('boom', check=True)\ndef boom(context): 1 / 0\n"
    )
    case = cli.run_text("tests: [{name: t, steps: [boom]}]", "--plugin", "p.py", cwd=tmp_path)["t"]
    assert case["status"] == "error"
    assert "boom raised ZeroDivisionError" in case["message"]
    assert 'p.py", line 3' in case["output"]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("x = 1\ndef f(:\n", "p.py:2:1: this plugin did not load: SyntaxError"),
        ("\nimport absent_module\n", "p.py:2:1: this plugin did not load: ModuleNotFoundError"),
        ("from planrunner import step\n@step('exec')\ndef f(c): pass\n", "the name exec is taken"),
        ("from planrunner import step\n@step\ndef f(c): pass\n", "a step needs a name"),
        ("from planrunner import step\n@step('f')\ndef f(): pass\n", "f must take the context"),
        ("from planrunner import step\n@step('f')\ndef f(n: int): pass\n", "is not a Context"),
    ],
)
def test_a_broken_plugin_gets_a_located_message(tmp_path, source, complaint):
    (tmp_path / "p.py").write_text(source)
    done = cli.planrunner("steps", "--plugin", "p.py", cwd=tmp_path)
    assert done.returncode == 2
    assert complaint in done.stderr


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("return False", "error", "must raise CheckFailed"),
        ("raise CheckFailed('off', expected=beside.WANTED, actual=[1])", "failed", "off"),
    ],
)
def test_a_loosely_written_check_neither_passes_nor_breaks_the_reports(
    tmp_path, body, status, message
):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "beside.py").write_text("WANTED = 0")
    header = "import beside\nfrom planrunner import CheckFailed, step\n@step('mine', check=True)\n"
    (tmp_path / "site" / "p.py").write_text(f"{header}def mine(context): {body}\n")
    results = cli.run_text(
        "tests: [{name: t, steps: [mine]}]", "--plugin", "site/p.py", cwd=tmp_path
    )
    assert (results.exit_code, results["t"]["status"]) == (1, status)
    assert message in results["t"]["message"]
