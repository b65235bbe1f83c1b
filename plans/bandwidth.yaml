# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: bandwidth
description: Bandwidth and latency between each node and each GPU, with pages known to be there.

params:
  - name: sizes
    type: [size]
    default: [4MiB, 256MiB]
    description: For copy and both-ways. all-gpus uses the largest.
  # Emulated and simulated GPUs have no speed to measure, so small copies prove as much there.
  - name: most_bytes
    type: size
    default: $('256KiB' if machine.backend in ['emulated', 'sim'] else '1TiB')
    description: A case of a larger size copies only this much.
  - name: curve
    type: [size]
    default: >-
      $(['4KiB', '32KiB', '256KiB'] if machine.backend in ['emulated', 'sim']
      else ['64KiB', '256KiB', '1MiB', '4MiB', '16MiB', '64MiB', '256MiB', '512MiB'])
    description: The sizes for by-size.
  - name: kinds
    type: [text]
    default: [pinned, registered, pageable]
    description: The kinds of host memory for copy.
  - name: engines
    type: [text]
    default: [copy, kernel]
    choices: [copy, kernel]
    description: Who moves the bytes, in the other tests.
  - name: repeats
    type: count
    min: 1
    description: Samples of each figure. If null, 5 on real GPUs.
  - name: near
    type: [count]
    default: >-
      $[machine.memory_nodes[0] if machine.gpu(gpu).node == null
      else machine.node(machine.gpu(gpu).node).nearest_memory[0] for gpu in machine.gpus]
    description: For each GPU, the node whose memory it uses in by-size and all-gpus.

defaults:
  tags: [bandwidth]
  requires: {os: linux}
  exclusive: true

procedures:
  on-node:
    description: Host memory that a kernel can reach, with every page checked to be on a node.
    params: [node, size]
    steps:
      - numa.run_on: {nodes: $node}
        if: node in machine.cpu_nodes
      - numa.set_policy: {mode: bind, nodes: $node}
      # Pinned memory spills from a full node, and ROCm cannot pin on every node. Registered memory
      # has neither fault.
      - when:
          condition:
            - len(machine.memory_nodes) == 1 or (machine.node(node).free_bytes or 0) > 8 * size
            - >-
              machine.vendor != 'amd'
              or node < len([n for n in machine.nodes if len(machine.node(n).all_cpus) > 0])
          steps:
            - hip.host_malloc: {size: $size, flags: [mapped, numa_user]}
              as: host
            - buffer.fill: {buffer: $host, byte: 0}
            - numa.pages: $host
              as: pages
            - skip: NVIDIA's runtime put the pinned memory on another node, and promises none
              if: machine.vendor == 'nvidia' and pages.node != node
          else:
            - buffer.alloc: {size: $size, kind: registered}
              as: host
            - buffer.fill: {buffer: $host, byte: 0}
      - numa.expect: {buffer: $host, nodes: $node}
    result: $host

  checked-copies:
    description: >-
      Makes a copy for each {gpu, node, direction}, all at once, and checks the data. Gives what
      measure.copies does.
    params: [routes, size, engine]
    steps:
      - repeat:
          for: i
          in: $len(routes)
          steps:
            - let: {route: "$routes[i]"}
            - hip.set_device: $route.gpu
            - hip.malloc: $size
              as: device
            - when:
                condition: route.direction == 'within'
                steps:
                  - hip.malloc: $size
                    as: other
                else:
                  - call: {procedure: on-node, with: {node: $route.node, size: $size}}
                    as: other
            - let:
                src: $(other if route.direction == 'to_device' else device)
                dst: $(device if route.direction == 'to_device' else other)
            - buffer.fill: {buffer: $src, seed: $i}
            - buffer.fill: {buffer: $dst, byte: 0}
          result: {dst: $dst, src: $src}
        as: copies
      - measure.copies: {copies: $copies, engine: $engine, repeats: $repeats}
        as: rates
      - repeat:
          for: i
          in: $len(routes)
          steps:
            - buffer.expect: {buffer: "$copies[i].dst", seed: $i}
              label: $f"GPU {routes[i].gpu}, {routes[i].direction}"
    result: $rates

tests:
  - name: copy
    description: Placement is checked before anything is timed, and the data afterwards.
    matrix:
      gpu: $machine.gpus
      node: $machine.memory_nodes
      direction: [to_device, to_host]
      kind: $kinds
      size: $sizes
    let:
      bytes: $min(size, most_bytes)
      # Bound pages take memory back from the page cache. Pinned ones would spill to another node.
      room: >-
        $(machine.node(node).free_bytes if kind == 'pinned' and len(machine.memory_nodes) > 1
        else machine.node(node).total_bytes)
      driver_nodes: $[n for n in machine.nodes if len(machine.node(n).all_cpus) > 0]
    skip:
      if: room != null and room < 2 * bytes
      reason: $f"node {node} is short of free memory; drop the page cache, or use smaller sizes"
    xfail:
      if: machine.vendor == 'amd' and kind == 'pinned' and node >= len(driver_nodes)
      match: hipErrorOutOfMemory
      reason: >-
        ROCm looks for a numa_user node only among as many ids as there are nodes with CPUs
    device: $gpu
    steps:
      # Pageable memory is staged by the CPU, so where the thread runs matters too.
      - numa.run_on: {nodes: $node}
        if: node in machine.cpu_nodes
      - numa.set_policy: {mode: bind, nodes: $node}
      - hip.host_malloc: {size: $bytes, flags: [numa_user]}
        if: kind == 'pinned'
        as: host
      - buffer.alloc: {size: $bytes, kind: $kind}
        if: kind != 'pinned'
        as: host
      - hip.malloc: $bytes
        as: device
      - let:
          src: $(host if direction == 'to_device' else device)
          dst: $(device if direction == 'to_device' else host)
      - buffer.fill: {buffer: $src, seed: 1}
      - buffer.fill: {buffer: $dst, byte: 0}
      - numa.pages: $host
        as: pages
      - skip: NVIDIA's runtime put the pinned memory on another node, and promises none
        if: machine.vendor == 'nvidia' and kind == 'pinned' and pages.node != node
      - numa.expect: {buffer: $host, nodes: $node}
      - measure.copy: {dst: $dst, src: $src, repeats: $repeats}
        as: rate
      - buffer.expect: {buffer: $dst, seed: 1}
      - metric: {name: bandwidth, value: $rate.gb_per_s, unit: GB/s, better: higher}

  - name: by-size
    description: Each GPU with the memory nearest to it, and within its own, from small copies up.
    matrix:
      gpu: $machine.gpus
      direction: [to_device, to_host, within]
      engine: $engines
      size: $curve
    # Once a process has used several streams, an H100 makes these small copies about 5% slower.
    isolation: >-
      $('process' if machine.backend == 'cuda' and direction == 'within' and engine == 'copy'
      and size < 16MiB else 'shared')
    steps:
      - call:
          procedure: checked-copies
          with:
            routes: [{gpu: $gpu, node: "$near[gpu]", direction: $direction}]
            size: $size
            engine: $engine
        as: rates
      - metric: {name: bandwidth, value: $rates.total, unit: GB/s, better: higher}

  - name: both-ways
    description: Copies to and from a GPU at once.
    matrix:
      gpu: $machine.gpus
      node: $machine.host_memory_nodes
      engine: $engines
      size: $sizes
    steps:
      - call:
          procedure: checked-copies
          with:
            routes:
              - {gpu: $gpu, node: $node, direction: to_device}
              - {gpu: $gpu, node: $node, direction: to_host}
            size: $min(size, most_bytes)
            engine: $engine
        as: rates
      - metric: {name: to_device, value: "$rates.each[0]", unit: GB/s, better: higher}
      - metric: {name: to_host, value: "$rates.each[1]", unit: GB/s, better: higher}
      - metric: {name: total, value: $rates.total, unit: GB/s, better: higher}

  - name: all-gpus
    description: Every GPU copies at once, with the memory nearest to it. Shared links show here.
    matrix:
      directions: [[to_device], [to_host], [to_device, to_host]]
      engine: $engines
    steps:
      - call:
          procedure: checked-copies
          with:
            routes: >-
              $[{'gpu': gpu, 'node': near[gpu], 'direction': direction}
              for gpu in machine.gpus for direction in directions]
            size: $min(max(sizes), most_bytes)
            engine: $engine
        as: rates
      - metric: {name: total, value: $rates.total, unit: GB/s, better: higher}
      - repeat:
          for: gpu
          in: $machine.gpus
          steps:
            - metric:
                name: $f"gpu_{gpu}"
                value: $sum(rates.each[gpu * len(directions):][:len(directions)])
                unit: GB/s
                better: higher

  - name: latency
    description: How long a kernel waits for one load from each node.
    matrix:
      gpu: $machine.gpus
      node: $machine.host_memory_nodes
    device: $gpu
    steps:
      - call: {procedure: on-node, with: {node: $node, size: 2MiB}}
        as: host
      - measure.latency: {buffer: $host, repeats: $repeats}
        as: latency
      - metric: {name: latency, value: $latency, unit: ns, better: lower}
