# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: acceptance
description: Is this the machine that was ordered, and does it work?
import: [lib/placement.yaml]

# State your machine in a file like params/mi250x.yaml, and pass it with --params.
# What is left null is skipped, and says so; --no-skips makes that a failure.
params:
  - name: gpus
    type: count
    description: Exactly this many GPUs. If null, at least one.
  - name: memory_nodes
    type: count
    description: Exactly this many nodes with memory, not counting those that are a GPU's.
  - name: least_memory_per_node
    type: size
    description: The least memory on each node of DRAM.
  - name: least_memory_per_other_node
    type: size
    description: The least memory on each node of other host memory, such as CXL or HBM.
  - name: least_gb_per_s
    type: number
    description: The least speed of pinned copies, each way between a GPU and its own node.
  - name: least_runtime_version
    type: version
    description: The oldest version of HIP or CUDA, such as 6.3.
  - name: least_rocm_version
    type: version
    description: The oldest release of ROCm, such as 6.3.3.

expect_machine:
  - gpus == null or len(machine.gpus) == gpus
  - memory_nodes == null or len(machine.host_memory_nodes) == memory_nodes
  - gpus != null or len(machine.gpus) > 0

procedures:
  expect-release:
    params: [least]
    steps:
      - assert:
          that: machine.rocm_version != null
          message: this installation does not say which release of ROCm it is
      - assert: {that: machine.rocm_version >= least, message: the release of ROCm is too old}

tests:
  - name: gpu-count
    tags: [inventory]
    skip: {if: gpus == null, reason: the param gpus is not set}
    steps:
      - assert: len(machine.gpus) == gpus

  - name: memory-node-count
    tags: [inventory]
    skip: {if: memory_nodes == null, reason: the param memory_nodes is not set}
    steps:
      - assert: len(machine.host_memory_nodes) == memory_nodes

  - name: node-memory
    tags: [inventory]
    matrix:
      node: $machine.host_memory_nodes
    let:
      is_dram: $(machine.node(node).kind == 'dram')
      least: $(least_memory_per_node if is_dram else least_memory_per_other_node)
    skip:
      - if: least == null and is_dram
        reason: the param least_memory_per_node is not set
      - if: least == null
        reason: this node is not DRAM, and the param least_memory_per_other_node is not set
    steps:
      - assert: machine.node(node).total_bytes >= least

  - name: runtime-version
    tags: [inventory]
    requires: {gpus: 1}
    skip:
      if: least_runtime_version == null and least_rocm_version == null
      reason: neither of the params least_runtime_version and least_rocm_version is set
    steps:
      - when:
          condition: least_runtime_version != null
          steps:
            - assert: machine.runtime_version >= least_runtime_version
            # HIP's third number counts builds: ROCm 6.3.3 says 6.3.42134. So 6.3.4 means a release.
            - when:
                condition:
                  - machine.vendor == 'amd'
                  - least_runtime_version[:2] == machine.runtime_version[:2]
                  - len(least_runtime_version) > 2 and 0 < least_runtime_version[2] < 100
                steps:
                  - call: {procedure: expect-release, with: {least: $least_runtime_version}}
      - call: {procedure: expect-release, with: {least: $least_rocm_version}}
        if: least_rocm_version != null

  - name: gpu-node-is-known
    tags: [inventory]
    matrix:
      gpu: $machine.gpus
    steps:
      - assert: {that: machine.gpu(gpu).node != null, message: the firmware gives this GPU no node}

  - name: node-holds-pages
    tags: [function]
    requires: {os: linux}
    matrix:
      node: $machine.memory_nodes
    steps:
      - numa.alloc: {size: 4MiB, mode: bind, nodes: $node}
        as: buffer
      - buffer.fill: {buffer: $buffer, seed: $node}
      - numa.expect: {buffer: $buffer, nodes: $node}
      - buffer.expect: {buffer: $buffer, seed: $node}

  - name: pinned-follows-policy
    tags: [function]
    requires: {os: linux}
    matrix:
      gpu: $machine.gpus
      node: $[n for n in machine.memory_nodes if n in machine.cpu_nodes]
    let:
      nodes_with_cpus: $[n for n in machine.nodes if len(machine.node(n).all_cpus) > 0]
    xfail:
      if: machine.vendor == 'amd' and node >= len(nodes_with_cpus)
      match: hipErrorOutOfMemory
      reason: >-
        ROCm looks for a numa_user node only among as many ids as there are nodes with CPUs
    device: $gpu
    steps:
      - call: {procedure: bind-with-room, with: {node: $node}}
      - hip.host_malloc: {size: 4MiB, flags: [mapped, numa_user]}
        as: pinned
      - numa.expect:
          buffer: $pinned
          nodes: $(node if machine.vendor == 'amd' else machine.memory_nodes)

  - name: kernel-in-pool
    description: Each GPU runs a kernel over memory from a pool, and the pool gives it back.
    tags: [function]
    requires: {pools: true}
    matrix:
      gpu: $machine.gpus
    device: $gpu
    steps:
      - hip.mem_pool_create:
        as: pool
      - hip.stream_create:
        as: stream
      - hip.malloc_from_pool_async: {size: 4MiB, pool: $pool, stream: $stream}
        as: buffer
      - kernel.run: {builtin: fill, args: [$buffer, $(gpu + 0.5), $(buffer.size // 4)], stream: $stream}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $buffer, value: $(gpu + 0.5)}
      - hip.free_async: {buffer: $buffer, stream: $stream}
      - hip.stream_synchronize: $stream
      - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: 0}
      - pool.stats: $pool
        as: stats
      - assert: [stats.used == 0, stats.reserved == 0, stats.used_high == 4MiB]

  - name: link
    description: Pinned copies between each GPU and the memory nearest to it.
    tags: [bandwidth]
    requires: {os: linux}
    matrix:
      gpu: $machine.gpus
      node: >-
        $([] if machine.gpu(gpu).node == null
        else machine.node(machine.gpu(gpu).node).nearest_memory[:1])
      direction: [to_device, to_host]
    device: $gpu
    exclusive: true
    steps:
      - numa.run_on: {nodes: $node}
        if: node in machine.cpu_nodes
      - call: {procedure: pin-on-node, with: {node: $node, size: 256MiB}}
        as: host
      - hip.malloc: 256MiB
        as: device
      - let:
          src: $(host if direction == 'to_device' else device)
          dst: $(device if direction == 'to_device' else host)
      - buffer.fill: {buffer: $src, byte: 0xA5}
      - buffer.fill: {buffer: $dst, byte: 0}
      - numa.expect: {buffer: $host, nodes: $node}
        if: machine.vendor == 'amd'
      - measure.copy: {dst: $dst, src: $src}
        as: rate
      - buffer.expect: {buffer: $dst, byte: 0xA5}
      - metric: {name: bandwidth, value: $rate.gb_per_s, unit: GB/s, min: $least_gb_per_s, better: higher}
      - skip: the bandwidth was measured but not judged, since the param least_gb_per_s is not set
        if: least_gb_per_s == null
