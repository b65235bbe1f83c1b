# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: acceptance
description: Is this the machine that was ordered, and does it work?
import: [health.yaml, lib/load.yaml, lib/placement.yaml]

# State your machine in a file like params/mi250x.yaml, and pass it with --params.
# What is left null is skipped, and says so; --no-skips makes that a failure.
# health.yaml and lib/load.yaml have further params.
params:
  - name: gpus
    type: count
    description: Exactly this many GPUs. If null, at least one.
  - name: gpu_name
    type: text
    description: Text that each GPU's name must hold, such as MI250X.
  - name: least_gpu_memory
    type: size
    description: The least memory on each GPU. A GPU shows a little less than it is sold with.
  - name: gpu_nodes
    description: A mapping from each GPU's PCI address to its node.
  - name: cpus
    type: count
    description: Exactly this many usable CPUs, counting each hardware thread.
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
  - name: link_bytes
    type: size
    default: $('16MiB' if machine.backend in ['emulated', 'sim'] else '256MiB')
    description: The size of those copies.
  - name: least_runtime_version
    type: version
    description: The oldest version of HIP or CUDA, such as 6.3.
  - name: least_driver_version
    type: version
    description: The oldest version of the kernel's driver, such as 6.10.5 or 550.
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

  - name: gpu-model
    tags: [inventory]
    matrix:
      gpu: $machine.gpus
    skip: {if: gpu_name == null, reason: the param gpu_name is not set}
    steps:
      - assert: {that: gpu_name in machine.gpu(gpu).name, message: this GPU is another model}

  - name: gpu-memory
    tags: [inventory]
    matrix:
      gpu: $machine.gpus
    skip: {if: least_gpu_memory == null, reason: the param least_gpu_memory is not set}
    steps:
      - assert:
          that: machine.gpu(gpu).total_bytes >= least_gpu_memory
          message: this GPU has too little memory

  - name: gpu-addresses
    description: A lost GPU has no number, so only its address can name it.
    tags: [inventory]
    skip: &without-gpu-nodes {if: gpu_nodes == null, reason: the param gpu_nodes is not set}
    let:
      present: $[machine.gpu(gpu).pci or '' for gpu in machine.gpus]
    steps:
      # lspci leaves out an address's domain, and nvidia-smi gives it eight digits.
      - let:
          missing: >-
            $[address for address in gpu_nodes
            if not any(pci.endswith(address.lower()[-12:]) for pci in present)]
      - assert: {that: "missing == []", message: a GPU is missing}

  - name: gpu-node
    tags: [inventory]
    matrix:
      gpu: $machine.gpus
    skip: *without-gpu-nodes
    steps:
      - let:
          wanted: >-
            $[node for address, node in gpu_nodes.items()
            if (machine.gpu(gpu).pci or '').endswith(address.lower()[-12:])]
      - assert: {that: "wanted != []", message: gpu_nodes has no GPU at this address}
      - assert: {that: "machine.gpu(gpu).node == wanted[0]", message: this GPU is on the wrong node}

  - name: cpu-count
    tags: [inventory]
    skip: {if: cpus == null, reason: the param cpus is not set}
    let:
      by_node: "${node: len(machine.node(node).cpus) for node in machine.cpu_nodes}"
    steps:
      - assert: {that: len(machine.cpus) == cpus, message: '$f"the CPUs on each node are {by_node}"'}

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

  - name: driver-version
    tags: [inventory]
    requires: {gpus: 1}
    skip:
      - {if: least_driver_version == null, reason: the param least_driver_version is not set}
      - {if: "machine.driver_version == []", reason: the kernel's driver does not give its version}
    steps:
      - assert: {that: machine.driver_version >= least_driver_version, message: the driver is too old}

  - name: gpu-node-is-known
    tags: [inventory]
    matrix:
      gpu: $machine.gpus
    steps:
      - assert: {that: machine.gpu(gpu).node != null, message: the firmware gives this GPU no node}

  - name: gpu-health
    tags: [health]
    matrix:
      gpu: $machine.gpus
      check: $gpu_checks
    steps:
      - call: {procedure: check-gpu, with: {gpu: $gpu, check: $check}}

  - name: host-health
    tags: [health]
    matrix:
      check: $host_checks
    steps:
      - call: {procedure: check-host, with: {check: $check}}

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
      - call: {procedure: pin-on-node, with: {node: $node, size: $link_bytes}}
        as: host
      - hip.malloc: $link_bytes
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

  - name: peer-copy
    description: Each GPU copies to the next, and a lone GPU to itself. peer.yaml tries every pair.
    tags: [load]
    matrix:
      gpu: $machine.gpus
      peer: $[other for other in machine.gpus if other == (gpu + 1) % len(machine.gpus)]
    device: $gpu
    exclusive: true
    steps:
      - call: {procedure: load-fabric, with: {gpu: $gpu, peer: $peer}}

  - name: memory-under-load
    description: One round of memory-test.yaml's patterns, between two readings of the ECC counts.
    tags: [load]
    matrix:
      gpu: $machine.gpus
    device: $gpu
    exclusive: true
    timeout: 30m
    steps:
      - call: {procedure: load-memory, with: {gpu: $gpu}}

  - name: pcie-under-load
    description: A link may slow down when idle, so its speed is read while it is busy.
    tags: [load]
    matrix:
      gpu: $machine.gpus
    device: $gpu
    exclusive: true
    steps:
      - call: {procedure: load-pcie, with: {gpu: $gpu}}

  - name: health-after-load
    tags: [load]
    matrix:
      gpu: $machine.gpus
      check: $[check for check in gpu_checks if check not in ['pcie-replays', 'memory-in-use']]
    exclusive: true
    steps:
      - call: {procedure: check-gpu, with: {gpu: $gpu, check: $check}}
