"""The two ends of a child process, whichever system starts it."""

from __future__ import annotations

import io
import mmap
import os
import pickle
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple, NoReturn

from planrunner.core.errors import RunnerStopped
from planrunner.core.text import describe_exit
from planrunner.engine.breadcrumbs import Breadcrumbs
from planrunner.engine.printed import printed_bytes, take_output

if sys.platform == "win32":
    from planrunner.executor.processes import windows as system
else:
    from planrunner.executor.processes import posix as system

Environment = Mapping[str, str | None]
"""Changes to our own. None unsets a variable."""

_SECONDS_TO_DIE = 10.0
"""A process that is stuck in a driver may never die, and the run must go on."""
_SPAWNED_MAIN = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    "from planrunner.executor.processes.child import spawned_main; spawned_main()"
)


class Link(NamedTuple):
    """The child's end."""

    connection: system.Connection
    breadcrumbs: Breadcrumbs
    output: int

    def take_output(self) -> str:
        return take_output(self.output)

    def guard_descendants(self) -> None:
        """Make descendants die if the supervisor is killed. Call this before starting a program."""
        system.guard_descendants()

    def exit_normally(self) -> NoReturn:
        """Exit as a C program does, running the exit handlers of every loaded library.

        Python's handlers are skipped, since in a forked child they and its files are the
        supervisor's.
        """
        system.exit_normally()


class Nested(NamedTuple):
    """Options for a child of a worker. A worker has threads and a GPU, so it never forks."""

    output: IO[bytes]
    descriptors: Sequence[int]
    """The child has these open too, under the same numbers."""


class Child:
    """The parent's end.

    The supervisor has done its imports, and has neither threads nor a GPU, so it is itself the
    template that children fork from. A spawned child gets `main` by pickle.
    """

    def __init__(
        self,
        main: Callable[[Link], None],
        env: Environment,
        plugins: Sequence[Path] = (),
        nested: Nested | None = None,
    ) -> None:
        self.exit_status: int | None = None
        self.breadcrumbs: Breadcrumbs
        self.is_forked = False
        self._is_stopped = False
        self._nested = nested
        try:
            self._output = nested.output if nested else TemporaryFile(buffering=0)  # noqa: SIM115
            self._connection, theirs = system.pipe()
            with theirs:
                if sys.platform != "win32" and not nested and system.can_fork(env):
                    self._process = self._fork(main, env, theirs)
                    self.is_forked = True
                else:
                    self._process = self._spawn(main, env, theirs, plugins)
        except OSError as error:
            raise RunnerStopped(
                f"cannot start a worker process: {error.strerror or error}; check the limits on "
                "processes and open files, and that TMPDIR is a folder with room in it"
            ) from None

    if sys.platform != "win32":

        def _fork(
            self, main: Callable[[Link], None], env: Environment, theirs: system.Connection
        ) -> system.Process:
            self.breadcrumbs = Breadcrumbs(mmap.mmap(-1, Breadcrumbs.SIZE))

            def forked_main() -> None:
                self._connection.close()
                _apply(env, os.environ)
                _serve(lambda: main, Link(theirs, self.breadcrumbs, self._output.fileno()))

            return system.fork(forked_main)

    def _spawn(
        self,
        main: Callable[[Link], None],
        env: Environment,
        theirs: system.Connection,
        plugins: Sequence[Path],
    ) -> system.Process:
        environment = dict(os.environ)
        _apply(env, environment)
        # A file and not the connection, which would block us if the child never read it.
        with TemporaryFile() as config:
            config.write(bytes(Breadcrumbs.SIZE))
            pickle.dump(plugins, config)
            pickle.dump(main, config)
            config.flush()
            self.breadcrumbs = Breadcrumbs(mmap.mmap(config.fileno(), Breadcrumbs.SIZE))
            arguments = ["-c", _SPAWNED_MAIN, str(theirs.fileno()), str(os.getpid()), *sys.path]
            if sys.platform != "win32" and self._nested:
                kept = [theirs.fileno(), *self._nested.descriptors]
                return system.spawn_without_fork(arguments, environment, config, self._output, kept)
            return system.spawn(arguments, environment, config, self._output, theirs)

    def send(self, message: bytes) -> None:
        """Send a message. If the child is gone, `receive` will report it."""
        with suppress(OSError):
            self._connection.send_bytes(message)

    def receive(self) -> Any:
        """Read a message once `wait_for_any` has returned this child. None if it is gone."""
        try:
            return pickle.loads(self._connection.recv_bytes())
        except (EOFError, OSError, pickle.UnpicklingError):
            return None

    def has_ended(self) -> bool:
        return self._process.has_ended()

    def printed_bytes(self) -> int:
        return printed_bytes(self._output.fileno())

    def wait(self, patience: float) -> bool:
        """Wait up to `patience` seconds, and return whether the child has ended."""
        return self._process.wait(patience)

    def stop(self, patience: float = _SECONDS_TO_DIE) -> None:
        """End the child and its descendants. What it left can be read until `close`."""
        if not self._is_stopped:
            self._is_stopped = True
            self.exit_status = self._process.stop(min(patience, _SECONDS_TO_DIE))

    def how_it_ended(self) -> str:
        if self.exit_status is None:
            return "could not be killed, and is probably stuck in a driver"
        return describe_exit(self.exit_status) + self._process.likely_cause(self.exit_status)

    def take_output(self) -> str:
        return take_output(self._output.fileno())

    def close(self) -> None:
        self.stop()
        self._connection.close()
        self._output.close()
        self.breadcrumbs.close()


def wait_for_any(children: Iterable[Child], timeout: float) -> list[Child]:
    """Wait for, and return, the children that have sent something or are gone."""
    by_connection: dict[Any, Child] = {child._connection: child for child in children}
    return [by_connection[ready] for ready in system.wait(list(by_connection), timeout)]


def _apply(changes: Environment, environment: Any) -> None:
    for name, value in changes.items():
        if sys.platform == "win32":
            name = name.upper()  # as in `os.environ`, since case does not count there
        if value is None:
            environment.pop(name, None)
        else:
            environment[name] = value


def spawned_main() -> NoReturn:
    handle, parent = map(int, sys.argv[1:3])
    system.settle(parent)
    config = os.fdopen(os.dup(0), "rb")
    breadcrumbs = Breadcrumbs(mmap.mmap(config.fileno(), Breadcrumbs.SIZE))

    def read_main() -> Any:
        from planrunner.steps.plugins import load_steps

        with config:
            config.seek(Breadcrumbs.SIZE)
            load_steps(pickle.load(config))
            return pickle.load(config)

    _serve(read_main, Link(system.inherit_connection(handle), breadcrumbs, os.dup(1)))


def _serve(find_main: Callable[[], Callable[[Link], None]], link: Link) -> NoReturn:
    """Run the child's main function.

    No exit handlers run unless it exits by itself, since a broken runtime's could hang.
    """
    try:
        _redirect(link.output)
        find_main()(link)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _redirect(output: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nowhere, 0)
    os.close(nowhere)
    for descriptor in (1, 2):
        os.dup2(output, descriptor)
    unbuffered = io.FileIO(1, "w", closefd=False)
    sys.stdout = sys.stderr = io.TextIOWrapper(
        unbuffered, "utf-8", "backslashreplace", write_through=True
    )
    system.unbuffer_c_output()
