"""Users' own kernels: their arguments, their headers, and mistakes in launching them."""

import ctypes
import re

import pytest

from planrunner.core.errors import InvalidInput, PlanMistake
from planrunner.core.includes import headers_of
from planrunner.engine.handles import Handle
from planrunner.engine.kernel_arguments import parse_kernel_arguments, shapes_of
from planrunner.engine.signatures import KERNELS, Kernel, check_arguments
from planrunner.gpu.kernel_arguments import Parameter
from planrunner.plan.cases.fingerprint import fingerprint
from planrunner.plan.loader import load_plans
from planrunner.steps.plugins import load_steps
from tests.support import cli
from tests.support.rocm import emulated

FILES = {
    "my kernels/fill.hip": """
        #include "parts/value.h"
        extern "C" __global__ void fill(int* out, long long n) { if (n) *out += VALUE; }
    """,
    "my kernels/parts/value.h": '#include "../base.h"\n#include <far.h>\n#define VALUE BASE + FAR',
    "my kernels/base.h": "#define BASE 40\n",
    "include/far.h": "#define FAR 2\n",
}
PLAN = """
procedures:
  fill:
    params: {args: [], name: fill}
    steps:
      - kernel.run: {file: my kernels/fill.hip, options: -Iinclude, name: $name, grid: 1, block: 1,
          args: $args}
tests:
  - name: headers
    steps:
      - {hip.malloc: 4, as: out}
      - buffer.fill: {buffer: $out, byte: 0}
      - call: {procedure: fill, with: {args: [$out, {int64: 1}]}}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, type: int32, value: 42}
  - name: loaded-once
    steps:
      - {hip.host_malloc: 4, as: out}
      - repeat:
          for: n
          in: 3
          steps:
            - kernel.run:
                source: '__device__ int n; extern "C" __global__ void up(int* o) { *o = ++n; }'
                name: up
                grid: 1
                block: 1
                args: [$out]
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, type: int32, value: 3}
  - name: narrow
    steps:
      - call: {procedure: fill, with: {args: [null, 0]}}
      - assert: thread == 0
  - name: unknown
    steps:
      - call: {procedure: fill, with: {name: fil}}
      - assert: thread == 0
  - name: held
    steps:
      - {hip.stream_create: {}, as: stream}
      - stream.hold: $stream
      - call: {procedure: fill, with: {args: [null, {int64: 0}]}}
      - assert: thread == 0
  - name: short-node
    steps:
      - {kernel.compile: {builtin: fill}, as: image}
      - {hip.module_load: $image.path, as: module}
      - {hip.module_get_function: {module: $module, name: fill}, as: fill}
      - {hip.graph_create: {}, as: graph}
      - hip.graph_add_kernel_node:
          {graph: $graph, params: {function: $fill, grid: 1, block: 1, args: [null]}}
      - assert: thread == 0
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    write(folder, FILES)
    return cli.run_text(PLAN, "--backend", "emulated", cwd=folder, env=emulated())


@pytest.mark.parametrize(
    ("test", "status", "message"),
    [
        ("headers", "passed", ""),
        ("loaded-once", "passed", ""),
        ("narrow", "error", "args[1] has 4 bytes, and fill takes 8 there"),
        ("unknown", "error", "there is no kernel 'fil'"),
        ("held", "error", "run it once on this GPU before stream.hold"),
        ("short-node", "error", "fill takes 3 arguments, not 1"),
    ],
)
def test_on_the_real_runtime(results, test, status, message):
    assert results[test]["status"] == status, results[test]
    assert message in results[test].get("message", "")


@pytest.mark.parametrize("header", list(FILES)[1:])
def test_a_changed_header_makes_results_stale(tmp_path, header):
    write(tmp_path, FILES | {"plan.yaml": PLAN})
    load_steps([])
    uses, other = load_plans([tmp_path / "plan.yaml"])[0].tests[:2]
    before = [fingerprint(test, {}, tmp_path, []) for test in (uses, other)]
    write(tmp_path, {header: FILES[header] + "\n// changed"})
    assert fingerprint(uses, {}, tmp_path, []) != before[0]
    assert fingerprint(other, {}, tmp_path, []) == before[1]


def test_headers_may_form_a_cycle_or_be_named_by_a_macro(tmp_path):
    write(
        tmp_path, {"a.h": '#include "b.h"', "b.h": '#include "./a.h"', "c.h": "", "notes.txt": ""}
    )
    assert {p.name for p in headers_of(b' # include "a.h"', [tmp_path])} == {"a.h", "b.h"}
    assert {p.name for p in headers_of(b"#include WHICH", [tmp_path])} == {"a.h", "b.h", "c.h"}


def test_a_struct_is_laid_out_as_c_does():
    class Inner(ctypes.Structure):
        _fields_ = (("d", ctypes.c_double), ("c", ctypes.c_int8))

    class Outer(ctypes.Structure):
        _fields_ = (("b", ctypes.c_bool), ("inner", Inner * 2), ("s", ctypes.c_int16 * 3))

    inner = [{"struct": [{"float64": n / 2}, {"int8": n}]} for n in (1, 2)]
    written = {"struct": {"b": True, "inner": inner, "s": {"int16": [3, 4, 5]}}}
    wanted = Outer(True, ((0.5, 1), (1.0, 2)), (3, 4, 5))
    assert shapes_of(parse_kernel_arguments([written])) == [bytes(wanted)]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ({"x": 1, "y": 2}, "as a struct, write {struct:"),
        ({"struct": []}, "a struct is a list or a mapping"),
        ({"struct": [1], "align": 3}, "align is a power of two"),
        ([1, 2.5], "items of one type"),
        ([], "items of one type"),
        ({"uint8": [1, 256]}, "256 does not fit"),
    ],
)
def test_a_malformed_argument_is_a_mistake(argument, message):
    with pytest.raises(PlanMistake, match=re.escape(message)):
        parse_kernel_arguments([argument])


def test_in_extra_the_layout_counts():
    function = Handle("function", 1)
    KERNELS[function] = Kernel("k", b"", [Parameter(0, 4), Parameter(16, 16)], was_asked=True)

    def check(*arguments):
        check_arguments(None, function, parse_kernel_arguments(list(arguments)), as_extra=True)

    check(1, {"struct": [1, 2, 3, 4], "align": 16})
    check(1, 0, 0, 0, 1, 2, 3, 4)
    with pytest.raises(PlanMistake, match="would be at byte 4, and k reads it at 16"):
        check(1, {"struct": [1, 2, 3, 4]})


def test_validate_asks_for_the_launchs_shape(run):
    with pytest.raises(InvalidInput, match=r"with source, kernel\.run also needs grid, block"):
        run("- kernel.run: {source: x, name: k}")


def test_a_built_in_kernel_has_its_own_shape(run):
    run("- kernel.run: {builtin: fill, grid: 2, args: []}").erred("kernel takes no grid")
