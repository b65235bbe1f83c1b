# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: memory-test
description: Does each GPU's memory keep what is written to it, and is its arithmetic right?
import: [lib/memory.yaml]

params:
  - name: duration
    type: duration
    default: $(1m if machine.backend in ['hip', 'cuda'] else 0s)
    description: How long to test all the GPUs at once. At least one round of patterns runs.
  - name: most_bytes
    type: size
    min: 1
    description: >-
      The most memory to test on each GPU. If null, nearly all that is free; or 4MiB of a simulated
      GPU, and 256KiB of an emulated one.
  - name: most_corrected
    type: count
    default: 10
    description: The most errors that ECC may correct on one GPU during one test.
  - name: arithmetic_duration
    type: duration
    default: 2s
    description: How long to load each GPU with each type of number.
  - name: least_memory_gb_per_s
    type: number
    description: The least speed at which a GPU reads its own memory, and writes it.
  - name: least_float32_gflop_per_s
    type: number
    description: The least speed of a GPU's float32 arithmetic.
  - name: least_float64_gflop_per_s
    type: number
    description: The least speed of a GPU's float64 arithmetic.

defaults:
  exclusive: true

tests:
  - name: each-gpu
    description: One round on each GPU alone, so that one bad GPU hides no other.
    tags: [patterns]
    matrix:
      gpu: $machine.gpus
    device: $gpu
    # A round takes seconds, or many minutes where the runtime cannot compile kernels.
    timeout: 30m
    steps:
      - call:
          procedure: test-memory
          with: {most_bytes: $most_bytes, most_corrected: $most_corrected}

  - name: all-gpus-at-once
    description: Round after round, with the power and the heat of the whole machine.
    tags: [patterns, soak]
    timeout: $(duration + 30m)
    steps:
      - parallel:
          for: gpu
          in: $machine.gpus
          steps:
            - hip.set_device: $gpu
            - call: {procedure: soak-memory, with: {duration: $duration, most_bytes: $most_bytes}}
              as: covered
          result: $covered
        as: coverage
      - call:
          procedure: report-coverage
          with: {coverage: $coverage, most_corrected: $most_corrected}

  - name: memory-bandwidth
    tags: [bandwidth]
    matrix:
      gpu: $machine.gpus
    device: $gpu
    steps:
      - hip.mem_get_info:
        as: memory
      - hip.malloc: "$min(memory.free // 2, {'sim': 64MiB, 'emulated': 256KiB}.get(machine.backend, 4GiB))"
        as: buffer
      - measure.memory: $buffer
        label: $f"GPU {gpu}, with random data"
        as: rate
      - metric: {name: read, value: $rate.read, unit: GB/s, min: $least_memory_gb_per_s, better: higher}
      - metric: {name: write, value: $rate.write, unit: GB/s, min: $least_memory_gb_per_s, better: higher}

  - name: arithmetic
    tags: [arithmetic]
    matrix:
      gpu: $machine.gpus
      type: [float32, float64]
    let:
      least: $(least_float32_gflop_per_s if type == 'float32' else least_float64_gflop_per_s)
    device: $gpu
    timeout: $(arithmetic_duration + 1m)
    steps:
      - measure.arithmetic: {type: $type, duration: $arithmetic_duration}
        as: rate
      - metric: {name: rate, value: $rate.gflop_per_s, unit: GFLOP/s, min: $least, better: higher}
