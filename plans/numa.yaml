# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: numa
description: Host memory, ordinary, pinned or registered, lands on the nodes that were asked for.

params:
  - name: size
    type: size
    default: 4MiB
    description: Of each buffer. Below 2MiB, pinned blocks can share a slab and inherit its node.
  - name: threads
    type: [count]
    min: 1
    default: [1, 4]
    description: How many threads allocate at once. Each number gives its own cases.

defaults:
  requires: {os: linux}

procedures:
  skip-if-full:
    description: Pages spill from a node that is full of page cache, and rightly.
    params: [nodes, buffers]
    steps:
      - let:
          known: $[n for n in nodes if machine.node(n).free_bytes != null]
          full: $[n for n in known if machine.node(n).free_bytes < 4 * buffers * size]
      - skip: $f"node {full[0]} is short of free memory; drop the page cache"
        if: len(full) > 0

  place-pages:
    description: Write fresh pages under a policy, from the CPUs of a node, and check where they are.
    params: {policy: , node: , writers: 1}
    steps:
      - let:
          # A node may have CPUs and no memory. Then any of its nearest neighbours will do.
          nearest: $machine.node(node).nearest_memory
          nodes: $(machine.host_memory_nodes if policy == 'interleave' else nearest)
          elsewhere: $[n for n in machine.cpu_nodes if n != node]
      - call: {procedure: skip-if-full, with: {nodes: $nodes, buffers: $writers}}
        if: policy != 'bind'  # Bind takes memory back from the page cache.
      # Where the policy names the node, run on another, so that pages which follow the CPU are wrong.
      - when:
          condition: policy in ['bind', 'preferred'] and len(elsewhere) > 0
          steps:
            - numa.run_on: {nodes: "$elsewhere[0]"}
          else:
            - numa.run_on: {nodes: $node}
      - numa.set_policy: {mode: $policy, nodes: $nodes}
      - numa.alloc: $size
        as: buffer
      - buffer.fill: {buffer: $buffer, seed: 1}
      - call: {procedure: expect-pages, with: {buffer: $buffer, policy: $policy, node: $node}}
    result: $buffer

  expect-pages:
    description: Ordinary pages are where the policy puts them.
    params: [buffer, policy, node]
    steps:
      - when:
          condition: policy == 'interleave'
          steps:
            - numa.expect: {buffer: $buffer, nodes: $machine.host_memory_nodes, spread: even}
          else:
            - numa.expect: {buffer: $buffer, nodes: $machine.node(node).nearest_memory}

  skip-if-renumbered:
    description: >-
      AMD's driver knows only the nodes with CPUs, and numbers them from 0. This is no xfail, since
      it depends on the driver, and the pages can land on the GPU's node by chance.
    params: [buffer, gpu_node]
    steps:
      - numa.pages: $buffer
        as: pages
      - let:
          with_cpus: $[n for n in machine.nodes if len(machine.node(n).all_cpus) > 0]
          drivers_number: $len([n for n in with_cpus if n < gpu_node])
      - skip: ROCm takes its driver's number for the GPU's node to be Linux's, and here they differ
        if: gpu_node in with_cpus and drivers_number != gpu_node and pages.node != gpu_node

  round-trip:
    description: Data goes from a pinned buffer to the GPU, and comes back whole.
    params: [pinned, start]
    steps:
      - hip.malloc: $size
        as: device
      - buffer.fill: {buffer: $device, byte: 0xEE}  # It may hold the last case's data.
      - buffer.fill: {buffer: $pinned, ramp: {start: $start, step: 1}, type: uint32}
      - hip.memcpy: {dst: $device, src: $pinned}
      - buffer.fill: {buffer: $pinned, byte: 0xCD}
      - hip.memcpy: {dst: $pinned, src: $device}
      - buffer.expect: {buffer: $pinned, ramp: {start: $start, step: 1}, type: uint32}

tests:
  - name: policy-places-pages
    description: Fresh pages all land where the policy says. Default and local follow the CPU.
    tags: [host]
    matrix:
      policy: [default, local, bind, preferred, interleave]
      # The node to take memory from, or for the other policies, the node to run on.
      node: $(machine.memory_nodes if policy in ['bind', 'preferred'] else machine.cpu_nodes)
      threads: $threads
    threads: $threads
    steps:
      - call: {procedure: place-pages, with: {policy: $policy, node: $node, writers: $threads}}

  - name: bind-and-locate
    description: A thread bound to a node runs there, reads its policy back, and finds its pages there.
    tags: [host]
    matrix:
      node: $[n for n in machine.cpu_nodes if n in machine.memory_nodes]
    steps:
      - numa.run_on: {nodes: $node}
      - numa.set_policy: {mode: bind, nodes: $node}
      - numa.current:
        as: here
      - numa.get_policy:
        as: policy
      - assert:
          - here.node == node
          - here.cpu in machine.node(node).cpus
          - policy.mode == 'bind'
          - policy.nodes == [node]
      - numa.alloc: $size
        as: buffer
      - buffer.fill: {buffer: $buffer, byte: 0xCD}
      - numa.expect: {buffer: $buffer, nodes: $node}

  - name: bind-to-missing-node
    description: Binding to a node that does not exist is refused.
    tags: [host]
    steps:
      - numa.set_policy: {mode: bind, nodes: $(max(machine.nodes) + 1)}
        expect_status: EINVAL

  - name: move-slice
    description: An unaligned slice moves every page that it touches, and no other. The data survives.
    tags: [host]
    requires: {os: linux, memory_nodes: 2}
    matrix:
      source: $machine.memory_nodes
      target: $[n for n in machine.memory_nodes if n != source]
    let:
      page: $machine.page_size
    steps:
      - numa.alloc: {size: $(8 * page), mode: bind, nodes: $source}
        as: buffer
      - buffer.fill: {buffer: $buffer, seed: 3}
      # From the last byte of page 2 to the first byte of page 5.
      - numa.move: {buffer: "$buffer.slice(3 * page - 1, 2 * page + 2)", node: $target}
      - numa.expect: {buffer: "$buffer.slice(0, 2 * page)", nodes: $source}
        label: before the slice
      - numa.expect: {buffer: "$buffer.slice(2 * page, 4 * page)", nodes: $target}
        label: the slice
      - numa.expect: {buffer: "$buffer.slice(6 * page, 2 * page)", nodes: $source}
        label: after the slice
      - buffer.expect: {buffer: $buffer, seed: 3}

  - name: pinned-follows-policy
    description: Every pinned page is where the runtime promises, and survives a trip to the GPU.
    tags: [pinned]
    matrix:
      policy: [default, bind, preferred, interleave]
      node: $(machine.memory_nodes if policy in ['bind', 'preferred'] else machine.cpu_nodes)
      gpu: $machine.gpus
      flags: [default, [numa_user], [mapped, numa_user]]
      threads: $threads
    let:
      # HIP takes the policy's node only with numa_user, and otherwise the GPU's. It never interleaves.
      follows_policy: $(has_flag(flags, 'numa_user') and policy in ['bind', 'preferred'])
      wanted: $(node if follows_policy else machine.gpu(gpu).node)
      # No node is promised on NVIDIA, or if the GPU's is unknown or has no memory for us.
      is_promised: $(machine.vendor == 'amd' and wanted in machine.memory_nodes)
      nodes_with_cpus: $[n for n in machine.nodes if len(machine.node(n).all_cpus) > 0]
    skip:
      if: machine.node(node).kind == 'gpu'
      reason: this node is a GPU's memory, and the test is of host memory
    xfail:
      if: machine.vendor == 'amd' and follows_policy and node >= len(nodes_with_cpus)
      match: hipErrorOutOfMemory
      reason: ROCm looks for a numa_user node only among as many ids as there are nodes with CPUs
    device: $gpu
    threads: $threads
    steps:
      # The runtime only prefers its node, whatever the policy.
      - call: {procedure: skip-if-full, with: {nodes: [$wanted], buffers: $threads}}
        if: is_promised and len(machine.memory_nodes) > 1
      - numa.run_on: {nodes: $node}
        if: policy in ['default', 'interleave']
      - numa.set_policy:
          mode: $policy
          nodes: $(machine.host_memory_nodes if policy == 'interleave' else node)
      - hip.host_malloc: {size: $size, flags: $flags}
        as: pinned
      - when:
          condition: is_promised
          steps:
            - call: {procedure: skip-if-renumbered, with: {buffer: $pinned, gpu_node: $wanted}}
              if: not follows_policy
            - numa.expect: {buffer: $pinned, nodes: $wanted}
          else:
            - numa.expect: {buffer: $pinned, nodes: $machine.memory_nodes}
      - when:
          condition: has_flag(flags, 'mapped')
          steps:
            - hip.host_get_device_pointer: $pinned
              as: mapped
            - assert: mapped.address != 0
      - call: {procedure: round-trip, with: {pinned: $pinned, start: $thread}}
      - hip.host_free: $pinned

  - name: pinned-policy-is-per-thread
    description: Threads with different policies pin memory at once, and each gets its own node.
    tags: [pinned]
    requires: {os: linux, vendor: amd, memory_nodes: 2}
    matrix:
      gpu: $machine.gpus
    let:
      nodes_with_cpus: $[n for n in machine.nodes if len(machine.node(n).all_cpus) > 0]
      # The others are the expected failures of pinned-follows-policy.
      reachable: $[n for n in machine.memory_nodes if n < len(nodes_with_cpus)]
      roomy: $[n for n in reachable if (machine.node(n).free_bytes or 0) >= 4 * size]
    skip:
      - if: len(reachable) < 2
        reason: ROCm's numa_user reaches fewer than two of these nodes
      - if: len(roomy) < 2
        reason: fewer than two nodes have free memory; drop the page cache
    device: $gpu
    steps:
      - parallel:
          for: node
          in: $roomy
          steps:
            - numa.set_policy: {mode: bind, nodes: $node}
            - barrier:
            - hip.host_malloc: {size: $size, flags: [numa_user]}
              as: pinned
            - barrier:
            - numa.expect: {buffer: $pinned, nodes: $node}
              label: this thread's own policy

  - name: registered-keeps-pages
    description: Registering ordinary pages leaves each where it was, and maps them for the GPU.
    tags: [registered]
    matrix:
      policy: [default, bind, preferred, interleave]
      node: $(machine.memory_nodes if policy in ['bind', 'preferred'] else machine.cpu_nodes)
      gpu: $machine.gpus
    skip:
      if: machine.node(node).kind == 'gpu'
      reason: this node is a GPU's memory, and the test is of host memory
    device: $gpu
    steps:
      - call: {procedure: place-pages, with: {policy: $policy, node: $node}}
        as: buffer
      - numa.pages: $buffer
        as: before
      - hip.host_register: {buffer: $buffer, flags: [mapped]}
      - numa.pages: $buffer
        as: after
      - assert: {that: after.by_node == before.by_node, message: registering moved pages}
      - call: {procedure: expect-pages, with: {buffer: $buffer, policy: $policy, node: $node}}
      - hip.host_get_device_pointer: $buffer
        as: mapped
      - assert: mapped.address != 0
      - hip.malloc: $size
        as: device
      - buffer.fill: {buffer: $device, byte: 0xEE}  # It may hold the last case's data.
      - hip.memcpy: {dst: $device, src: $buffer}
      - buffer.expect: {buffer: $device, same_as: $buffer}
      - hip.host_unregister: $buffer
