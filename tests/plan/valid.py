"""Plans that must be accepted, by planrunner and by editors that use the schema."""

from planrunner.plan.models import PlanKeys, TestKeys
from tests.plan.helpers import with_plan_keys, with_steps, with_test_keys


def _left_blank(model):
    fields = model.model_fields.items()
    return "\n".join(f"{field.alias or key}:" for key, field in fields if not field.is_required())


_PLAN_KEYS = [
    _left_blank(PlanKeys),
    "description: \u201cSmart\u201d \u2014 it\u2019s 5\u00a0GB, na\u00efve, \u65e5\u672c\u8a9e",
    "description: \u2013 costs $5, or ${HOME} and {{ x }}",
    "%YAML 1.2\n---\nversion: '1'\nname: 010",
    "params: [{name: n, type: [size], default: 1MiB, min: 1, choices: , nullable: true}]",
    "defaults: {timeout: 2s, tags: , requires: {os: linux}, device: $(1 - 1)}",
    "expect_machine: len(machine.gpus) == 8",
    "procedures: {p: {description: , params: , steps: [barrier], result: }}",
]
_TEST_KEYS = [
    _left_blank(TestKeys).replace("steps:\n", ""),
    "suite: {kind: GTest, path: $machine.hostname, filter: 1, args: -v, skip_if_output: [a, b]}",
    "tags: host",
    "skip: [{reason: it's broken :( }, {if: 1 > 2, reason: \u201cno\u201d}]",
    "requires: {vendor: AMD, os: Linux, gpus: $(1 + 1), pools: }",
    'env: {A: off, B: , C: "a\\tb", D: $$HOME, E: $machine.hostname, F: 4M}',
    "visible_gpus: 0,1",
    "timeout: 2 min",
    "include: {n: 1}\nthreads: $n",
    "matrix: {n: 1}\nthreads: $n\nisolation: $'process'\nexclusive: $(n > 1)\ntimeout: $(n * 2s)",
    "let: {n: auto}\nskip: {if: n == 'auto', reason: not set}\nthreads: $n",
]
_STEPS = [
    "- {barrier: }\n- barrier\n- barrier: {}\n- barrier: second",
    "- numa.alloc: 64 kib\n- numa.alloc: $size * 2\n- numa.alloc: {size: 1MB, mode: , nodes: }",
    "- numa.set_policy: {mode: MPOL_BIND, nodes: '0-2,8'}\n- numa.set_policy: Local",
    "- numa.run_on: {cpus: [0, $node]}",
    "- hip.host_malloc: {size: 1, flags: [[mapped], [$node, numa_user]]}",
    "- hip.host_malloc: {size: 1, flags: hipHostMallocMapped | 0x1}",
    "- hip.host_malloc: {size: 1, flags: []}\n- hip.host_malloc: {size: 1, flags: 2}",
    "- hip.host_free: null\n  expect_status: [success, hipErrorInvalidValue]",
    "- hip.host_free: {handle: 0xdead}\n  expect_status: $'hipErrorInvalidValue'",
    "- numa.set_policy: bind\n  expect_status: ENOMEM\n  if: $ready\n  label: don't",
    "- assert: [node == 0, $size >= 4 MiB]\n- assert: {that: ready, message: }",
    "- exec: [echo, 4M, 010, true, node, '{{json .}}', $node]",
    "- let: {kind: 'size', some: '${1, 2}'}",
    "- skip: it's \u201cfine\u201d \u2013 really",
    "- timed: [{numa.alloc: 1, as: b}]\n  as: seconds\n- numa.free: $b",
    "- parallel: {for: i, in: $d, steps: [barrier], result: $i}\n  as: results",
    "- buffer.fill: {buffer: $d, ramp: {start: $node, step: 0.5}, type: float32}",
    "- numa.expect: {buffer: $d, nodes: $d, at_least: 90%, spread: even}",
    "- hip.mem_pool_get_attribute: {pool: null, attribute: hipMemPoolAttrUsedMemCurrent}",
    "- hip.module_launch_kernel: {function: $d, grid: 1, block: [8, 8], args: [$d, {uint64: 5}]}",
    "- when: {condition: [ready, node == 0], steps: [barrier], else: }",
    "- repeat: {duration: 500ms, steps: [sleep: 0.1]}",
    "- metric: {name: m, value: $node, unit: GB/s, min: 5%, better: higher}",
]
VALID = [
    *map(with_plan_keys, _PLAN_KEYS),
    *map(with_test_keys, _TEST_KEYS),
    *map(with_steps, _STEPS),
]
