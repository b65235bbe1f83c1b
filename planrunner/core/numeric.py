"""numpy, without the thread pool that its BLAS starts on import.

Workers are forked, and plans count threads, so no process of ours may grow threads by itself.
The import takes about 0.1 s: import this module inside the function that needs it.
"""

import os

_THREADS = "OPENBLAS_NUM_THREADS"
_users_setting = os.environ.get(_THREADS)
os.environ[_THREADS] = "1"

import numpy as np  # noqa: E402

if _users_setting is None:
    del os.environ[_THREADS]
else:
    os.environ[_THREADS] = _users_setting

__all__ = ["np"]
