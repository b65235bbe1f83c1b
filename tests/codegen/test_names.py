"""Every name that a reproducer can have is in the vendor's headers, used by a plan or not."""

import subprocess
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

import planrunner.codegen.steps  # noqa: F401
from planrunner.codegen.headers import Headers
from planrunner.codegen.reach import can_be_exported, can_be_native
from planrunner.codegen.translator import RULES
from planrunner.engine.step import STEPS
from planrunner.gpu.marshalling import codec_for
from planrunner.hip import kinds
from planrunner.hip.calls import CALLS
from planrunner.hip.statuses import STATUSES
from planrunner.steps.plugins import load_steps
from tests.codegen.hip_header import include_folder
from tests.codegen.test_reproducers import CUDA_HEADERS
from tests.support.needs import need, need_program


def fields(api, path, struct, offset):
    """Where each field is, by its name in C and by the runner's own layout."""
    layout = codec_for(struct, api.vendor).c_type
    for name, field in struct.fields.items():
        at = offset + getattr(layout, name).offset
        parts = [(api.field(path, struct, name), field)]
        if isinstance(field, kinds.Choice):
            cases = struct.fields[field.by].values
            parts = [
                (api.member(path, struct, name, c), field.chosen({field.by: c})) for c in cases
            ]
        for place, kind in parts:
            if isinstance(kind, kinds.Struct):
                yield from fields(api, place, kind, at)
            elif not (kind.is_fixed and not kind.default):
                yield f"(char*)&{place} - (char*)&s == {at}"


def constants(api, kind):
    numbers = kind.values if api.vendor == "amd" else kind.cuda_values
    for name, number in numbers.items():
        if number or (number == 0 and not isinstance(kind, kinds.Flags)):
            yield f"SEE((unsigned){api.constant(kind, name)} == {number % 2**32}u)"


def cuda_statuses(api):
    from planrunner.gpu.nvidia.statuses import failure

    reported = {number: failure("", number).status for number in range(1, 1000)}
    for name in STATUSES.values():
        if name != "hipErrorUnknown" and (spelt := api.statuses(name, "")):
            total = sum(number for number, status in reported.items() if status == name)
            yield f"SEE({' + '.join(spelt)} == {total})"


def claims(api):
    for call in (each for each in CALLS.values() if each.cuda or api.vendor == "amd"):
        parameters = api.parameters(call).values()
        for kind in kinds.kinds_in(parameters):
            yield from constants(api, kind) if isinstance(kind, kinds.Enum) else ()
        for kind in parameters:
            while isinstance(kind, kinds.Out | kinds.Ref | kinds.List):
                kind = kind.of
            if isinstance(kind, kinds.Struct):
                places = " ".join(f"SEE({each})" for each in fields(api, "s", kind, 0))
                yield f"{{ {api.record_type(kind, call)} s = {{}}; {places} }}"
    yield from cuda_statuses(api) if api.vendor == "nvidia" else ()


@pytest.mark.parametrize("vendor", ["amd", "nvidia"])
def test_constants_and_fields_are_the_headers(tmp_path, vendor):
    need(
        find_spec("rocm") and find_spec("cuda") and CUDA_HEADERS.exists(), "both vendors' bindings"
    )
    api = Headers(vendor, SimpleNamespace(vendor=vendor, runtime_version=(7,)))
    includes = ["hip/hip_runtime_api.h"] if vendor == "amd" else ["cuda.h", "cuda_runtime_api.h"]
    lines = [f"#include <{each}>" for each in (*includes, "stdio.h")]
    lines += ["#define SEE(claim) if (!(claim)) puts(#claim);", "int main() {"]
    lines += [*dict.fromkeys(claims(api)), "}"]
    assert len(lines) > 300
    (tmp_path / "names.cpp").write_text("\n".join(lines))
    command = [need_program("g++"), "-w", f"-I{include_folder()}", f"-I{CUDA_HEADERS}", "names.cpp"]
    built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert [line for line in built.stderr.splitlines() if "error" in line] == []
    assert subprocess.check_output([tmp_path / "a.out"], text=True) == ""


def test_the_steps_that_are_said_to_have_cpp_are_those_that_have():
    load_steps([])
    assert {name for name, step in STEPS.items() if can_be_exported(step)} == set(RULES)
    assert {name for name, step in STEPS.items() if can_be_native(step)} < set(RULES)
