import os
from unittest.mock import patch

import pytest

from tests.codegen import sweep
from tests.support.needs import need_program
from tests.support.rocm import emulated


@pytest.fixture(scope="module")
def found():
    """The emulated machine. Meanwhile, planrunner finds ROCm in any process that a test starts."""
    need_program("g++")
    with patch.dict(os.environ, {name: str(value) for name, value in emulated().items()}):
        yield sweep.discover("emulated")
