"""The command line. Each command is a module, imported only when it is asked for."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from planrunner.core.errors import CommandError, ExitCode, InvalidInput
from planrunner.core.text import printable
from planrunner.core.version import VERSION

COMMANDS = (
    *("run", "list", "validate", "params", "init", "steps", "schema"),
    *("topology", "doctor", "export", "report", "compare", "fleet", "completion"),
)
_BROKEN_PIPE = 141
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.commands.{cmd_name}").command
        # Click would cut the sentence short to fit one line.
        command.short_help = command.short_help or (command.help or "").partition("\n")[0]
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from planrunner.core.text import unknown

            ctx.fail(unknown("command", args[0], COMMANDS))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> NoReturn:
        """Run the command and exit with its status. Click would turn these exceptions into 1."""
        try:
            status = super().invoke(ctx) or ExitCode.OK
            sys.stdout.flush()
        except CommandError as error:
            prefix = "" if isinstance(error, InvalidInput) else "planrunner: "
            click.echo(printable(f"{prefix}{error}"), err=True)
            status = error.exit_code
        except KeyboardInterrupt:
            status = ExitCode.INTERRUPTED
        except BrokenPipeError:
            _discard_output()
            status = _BROKEN_PIPE
        except OSError as error:
            _discard_output()
            click.echo(printable(f"planrunner: cannot go on: {error}"), err=True)
            status = ExitCode.RUNNER_STOPPED
        sys.exit(int(status))


def _discard_output() -> None:
    """Send stdout to the null device, or Python would fail to flush it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="planrunner %(version)s")
def planrunner() -> None:
    """Run declarative YAML test plans against GPUs and NUMA hosts.

    \b
    Examples:
      planrunner doctor                  see what works on this machine
      planrunner run plans/numa.yaml     run a plan; reports go to results/
      planrunner init                    start a plan of your own
    """


def _prepare_streams() -> None:
    # A daemon may start us with these closed, and the journal must not take one's number.
    while (nowhere := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(nowhere, True)
    os.close(nowhere)
    sys.stdout = sys.stdout or os.fdopen(1, "w")
    sys.stderr = sys.stderr or os.fdopen(2, "w")
    # Windows would give a pipe or a file its legacy code page, which cannot spell every case id.
    is_legacy = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if is_legacy else None, errors="backslashreplace")


def main() -> None:
    # Start-up makes many objects and no garbage. Collection then and at exit took a tenth of its
    # time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    _prepare_streams()
    try:
        planrunner.main(prog_name="planrunner", windows_expand_args=False)
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(ExitCode.RUNNER_STOPPED)  # Python's own 1 would blame the machine under test.
