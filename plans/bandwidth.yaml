# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: bandwidth
description: Copy bandwidth between each node and each GPU, from memory that is known to be there.

params:
  sizes: [4MiB, 256MiB]
  kinds: [pinned, registered, pageable]
  repeats: $1 if machine.backend == 'emulated' else 5  # The emulator's timings mean nothing.

tests:
  - name: copy
    description: Placement is checked before anything is timed, and the data afterwards.
    tags: [bandwidth]
    requires: {os: linux}
    matrix:
      gpu: $machine.gpus
      node: $machine.memory_nodes
      direction: [to_device, to_host]
      kind: $kinds
      size: $sizes
    let:
      # Bound pages take memory back from the page cache. Pinned ones would spill to another node.
      room: >-
        $machine.node(node).free_bytes if kind == 'pinned' and len(machine.memory_nodes) > 1
        else machine.node(node).total_bytes
      driver_nodes: $[n for n in machine.nodes if len(machine.node(n).all_cpus) > 0]
    skip:
      if: room != null and room < 2 * size
      reason: $f"node {node} is short of free memory; drop the page cache, or use smaller sizes"
    xfail:
      if: machine.vendor == 'amd' and kind == 'pinned' and node >= len(driver_nodes)
      match: hipErrorOutOfMemory
      reason: >-
        ROCm looks for a numa_user node only among as many ids as there are nodes with CPUs
    device: $gpu
    exclusive: true
    steps:
      # Pageable memory is staged by the CPU, so where the thread runs matters too.
      - numa.run_on: {nodes: $node}
        if: node in machine.cpu_nodes
      - numa.set_policy: {mode: bind, nodes: $node}
      - hip.host_malloc: {size: $size, flags: [numa_user]}
        if: kind == 'pinned'
        as: host
      - buffer.alloc: {size: $size, kind: $kind}
        if: kind != 'pinned'
        as: host
      - hip.malloc: $size
        as: device
      - let:
          src: $host if direction == 'to_device' else device
          dst: $device if direction == 'to_device' else host
      - buffer.fill: {buffer: $src, byte: 0xA5}
      - buffer.fill: {buffer: $dst, byte: 0}
      - numa.pages: $host
        as: pages
      - skip: NVIDIA's runtime put the pinned memory on another node, and promises none
        if: machine.vendor == 'nvidia' and kind == 'pinned' and pages.node != node
      - numa.expect: {buffer: $host, nodes: $node}
      - measure.copy: {dst: $dst, src: $src, repeats: $repeats}
        as: rate
      - buffer.expect: {buffer: $dst, byte: 0xA5}
      - metric: {name: bandwidth, value: $rate.gb_per_s, unit: GB/s, better: higher}
