# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
description: A first plan. It passes on any machine, and checks each GPU if there are some.

params:
  size: 1MiB  # try: --set size=64MiB

tests:
  - name: memory-keeps-data
    matrix:  # a case for each combination
      seed: [1, 2]
      threads: [1, 4]
    threads: $threads
    steps:  # `planrunner steps` lists them all
      - numa.alloc: $size
        as: buffer
      - buffer.fill: {buffer: $buffer, seed: $seed}
      - buffer.expect: {buffer: $buffer, seed: $seed}
      - assert: buffer.size == size

  # Skipped where there is no GPU. Try it with: --backend sim
  - name: gpu-returns-data
    matrix:
      gpu: $machine.gpus
    device: $gpu
    steps:
      - hip.host_malloc: $size
        as: host
      - hip.malloc: $size
        as: device
      - buffer.fill: {buffer: $host, seed: 7}
      - hip.memcpy: {dst: $device, src: $host}
      - buffer.expect: {buffer: $device, seed: 7}
