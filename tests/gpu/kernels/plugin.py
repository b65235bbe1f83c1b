"""The step that runs a check. All the checks of a build are compiled as one module."""

from functools import cache

from planrunner import CheckFailed, Context, step


@step("kernels.check", check=True, gpu=True)
def run_check(context: Context, name: str, topics: list[str], options: list[str]) -> None:
    """Run a kernel, and compare what it computes with numpy's result.

    name: The check.
    topics: Those whose kernels are compiled together.
    options: The compiler's.
    """
    import numpy as np

    from tests.gpu.kernels.checks import CHECKS
    from tests.gpu.kernels.device import Kernel

    module = _module(context.path("checks.hsaco"), tuple(topics), tuple(options))
    try:
        with np.errstate(all="ignore"):
            CHECKS[name].judge(Kernel(module, f"check_{name}"))
    except AssertionError as error:
        raise CheckFailed(str(error)) from None


@cache
def _module(path, topics, options):
    """The file saves compiling again after a refusal, which ends the worker."""
    from tests.gpu.kernels.checks import CHECKS
    from tests.gpu.kernels.device import compile_source, load_module

    if not path.exists():
        source = "\n".join(check.source for check in CHECKS.values() if check.topic in topics)
        path.write_bytes(compile_source(source, options))
    return load_module(path.read_bytes())
