# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: numa
description: Host memory, ordinary, pinned or registered, lands on the nodes that were asked for.

params:
  # 2 MiB or more: smaller pinned blocks can share a slab, and inherit its placement.
  size: 4MiB
  threads: [1, 4]

procedures:
  place-pages:
    description: Write fresh pages under a policy, from the CPUs of a node, and check where they are.
    params: [policy, node]
    steps:
      - let:
          follows_cpu: $policy in ['default', 'local']
          # A node may have CPUs and no memory. Then any of its nearest neighbours will do.
          nodes: $machine.memory_nodes if policy == 'interleave' else machine.node(node).nearest_memory
          # Elsewhere, if possible, so that pages which merely follow the CPU are wrong.
          away: $[n for n in machine.cpu_nodes if n != node] or [node]
      - numa.run_on: {nodes: "$node if follows_cpu or policy == 'interleave' else away[0]"}
      - numa.set_policy: {mode: $policy, nodes: $nodes}
      - numa.alloc: $size
        as: buffer
      - buffer.fill: {buffer: $buffer, seed: 1}
      - call: {procedure: expect-pages, with: {buffer: $buffer, policy: $policy, node: $node}}
    result: $buffer

  expect-pages:
    params: [buffer, policy, node]
    steps:
      - numa.expect: {buffer: $buffer, nodes: $machine.memory_nodes, spread: even}
        if: policy == 'interleave'
      - numa.expect: {buffer: $buffer, nodes: $machine.node(node).nearest_memory}
        if: policy != 'interleave'

tests:
  - name: policy-places-pages
    description: Fresh pages all land where the policy says. Default and local follow the CPU.
    tags: [host]
    requires: {os: linux}
    matrix:
      policy: [default, local, bind, preferred, interleave]
      # The node to take memory from, or for the other policies, the node to run on.
      node: &usable $machine.memory_nodes if policy in ['bind', 'preferred'] else machine.cpu_nodes
      threads: $threads
    let:
      # Bind takes memory back from the page cache. Any other policy spills, and rightly.
      may_spill: &may-spill >-
        $[] if policy == 'bind'
        else machine.memory_nodes if policy == 'interleave'
        else machine.node(node).nearest_memory
      full: >-
        $[n for n in may_spill
        if machine.node(n).free_bytes != null and machine.node(n).free_bytes < 4 * threads * size]
    skip: &too-full
      if: len(full) > 0
      reason: $f"node {full[0]} is short of free memory; drop the page cache"
    threads: $threads
    steps:
      - call: {procedure: place-pages, with: {policy: $policy, node: $node}}

  - name: bind-and-locate
    description: A thread bound to a node runs there, reads its policy back, and finds its pages there.
    tags: [host]
    requires: {os: linux}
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
    requires: {os: linux}
    steps:
      - numa.set_policy: {mode: bind, nodes: $max(machine.nodes) + 1}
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
    requires: {os: linux}
    matrix:
      policy: [default, bind, preferred, interleave]
      node: *usable
      gpu: $machine.gpus
      flags: [default, [numa_user], [mapped, numa_user]]
      threads: $threads
    let:
      gpu_node: $machine.gpu(gpu).node
      follows_policy: $has_flag(flags, 'numa_user') and policy in ['bind', 'preferred']
      # HIP takes the policy's node only with numa_user, and otherwise the one nearest the GPU. It
      # never interleaves. No node is promised on NVIDIA, or if the GPU's is unknown or has no
      # memory for us. Then the pages need only be resident on usable nodes.
      expected: >-
        $machine.memory_nodes if machine.vendor != 'amd'
        else [node] if follows_policy
        else [gpu_node] if gpu_node in machine.memory_nodes
        else machine.memory_nodes
      free: $machine.node(expected[0]).free_bytes
      # AMD's driver knows only these, and numbers them from 0.
      driver_nodes: &driver-nodes $[n for n in machine.nodes if len(machine.node(n).all_cpus) > 0]
      renumbered: >-
        $machine.vendor == 'amd' and gpu_node in driver_nodes
        and gpu_node != len([n for n in driver_nodes if n < gpu_node])
    skip:
      # The runtime only prefers its node, whatever the policy.
      if: expected != machine.memory_nodes and free != null and free < 4 * threads * size
      reason: $f"node {expected[0]} is short of free memory; drop the page cache"
    xfail:
      if: machine.vendor == 'amd' and follows_policy and node >= len(driver_nodes)
      match: hipErrorOutOfMemory
      reason: >-
        ROCm looks for a numa_user node only among as many ids as there are nodes with CPUs
    device: $gpu
    threads: $threads
    steps:
      - numa.run_on: {nodes: $node}
        if: policy in ['default', 'interleave']
      - numa.set_policy:
          mode: $policy
          nodes: $machine.memory_nodes if policy == 'interleave' else node
      - hip.host_malloc: {size: $size, flags: $flags}
        as: pinned
      - numa.pages: $pinned
        as: pages
      # No xfail: it depends on the driver, and the pages can land rightly by chance.
      - skip: ROCm takes its driver's number for the GPU's node to be Linux's, and here they differ
        if: renumbered and not follows_policy and expected == [gpu_node] and pages.node != gpu_node
      - numa.expect: {buffer: $pinned, nodes: $expected}
      - hip.host_get_device_pointer: $pinned
        if: has_flag(flags, 'mapped')
        as: mapped
      - assert: mapped.address != 0
        if: has_flag(flags, 'mapped')
      - hip.malloc: $size
        as: device
      - buffer.fill: {buffer: $device, byte: 0xEE}  # It may hold the last case's data.
      - buffer.fill: {buffer: $pinned, ramp: {start: $thread, step: 1}, type: uint32}
      - hip.memcpy: {dst: $device, src: $pinned}
      - buffer.fill: {buffer: $pinned, byte: 0xCD}
      - hip.memcpy: {dst: $pinned, src: $device}
      - buffer.expect: {buffer: $pinned, ramp: {start: $thread, step: 1}, type: uint32}
      - hip.host_free: $pinned

  - name: pinned-policy-is-per-thread
    description: Threads with different policies pin memory at once, and each gets its own node.
    tags: [pinned]
    requires: {os: linux, vendor: amd, memory_nodes: 2}
    matrix:
      gpu: $machine.gpus
    let:
      driver_nodes: *driver-nodes
      # The others are the expected failures of pinned-follows-policy.
      reachable: $[n for n in machine.memory_nodes if n < len(driver_nodes)]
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
    requires: {os: linux}
    matrix:
      policy: [default, bind, preferred, interleave]
      node: *usable
      gpu: $machine.gpus
    let:
      may_spill: *may-spill
      full: >-
        $[n for n in may_spill
        if machine.node(n).free_bytes != null and machine.node(n).free_bytes < 4 * size]
    skip: *too-full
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
