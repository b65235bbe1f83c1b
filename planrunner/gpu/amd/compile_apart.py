"""Runs hiprtc in a process of its own. A broken one, such as ROCm 6.1.0's, ends its process."""

import sys
from pathlib import Path

from planrunner.core.errors import Unsupported
from planrunner.core.text import describe_exit
from planrunner.gpu.amd.compiler import compile_source
from planrunner.gpu.protocol import CompileFailed

_MAIN = f"import sys; sys.path[:] = sys.argv[4:]; from {__name__} import main; main(*sys.argv[1:4])"


def compile_apart(source: str, name: str, arch: str) -> bytes:
    import subprocess
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        image = Path(folder, "image")  # Not standard output, where AMD_LOG_LEVEL may print.
        command = [sys.executable, "-c", _MAIN, name, arch, str(image), *sys.path]
        done = subprocess.run(command, input=source.encode(), capture_output=True)
        if done.returncode:
            log = done.stderr.decode(errors="replace").strip()
            raise CompileFailed(log or f"the compiler {describe_exit(done.returncode)}")
        return image.read_bytes()


def main(name: str, arch: str, path: str) -> None:
    try:
        image = compile_source(sys.stdin.buffer.read().decode(), name, arch)
    except (CompileFailed, Unsupported) as failure:
        sys.exit(str(failure))
    Path(path).write_bytes(image)
