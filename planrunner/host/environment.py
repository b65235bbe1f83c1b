"""The variables that steer a GPU runtime. They go into reports, so no secret may be among them."""

import os
import re

_RUNTIME_NAME = re.compile(r"(AMD|CUDA|GPU|HIP|HIPRTC|HSA|ROC|ROCM|ROCR)_|NVIDIA_VISIBLE_DEVICES$")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|_PASS|PWD|CRED|AUTH|LICEN[CS]E|COOKIE|_PAT$|_PIN$")
_SETTING = re.compile(r"[0-9, -]*|0x[0-9a-f]{1,16}|true|false|on|off|all", re.IGNORECASE)


def gpu_environment() -> dict[str, str]:
    names = sorted(filter(_RUNTIME_NAME.match, os.environ))
    return {name: os.environ[name] for name in names if _is_harmless(name, os.environ[name])}


def _is_harmless(name: str, value: str) -> bool:
    if _SECRET_NAME.search(name.upper()) or "://" in value:
        return False
    # Sites start their own names with these too. The runtime's are numbers and switches.
    return not name.startswith(("AMD_", "GPU_")) or bool(_SETTING.fullmatch(value))
