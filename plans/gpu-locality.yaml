# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: gpu-locality
description: Each GPU's pinned memory is on its node, wherever the thread runs. For Linux and Windows.

params:
  size: 4MiB

procedures:
  allocate-beside:
    params: [gpu, cpus]
    steps:
      - let:
          node: $machine.gpu(gpu).node
      - hip.set_device: $gpu
      - numa.run_on: {cpus: $cpus}
      - numa.current:
        as: here
      - assert: [here.cpu in cpus, here.node == node]
        label: the thread runs on its GPU's node
      - barrier:
      # First, so that where placement is blocked the case skips before the runtime fails on it.
      - numa.alloc: {size: $size, mode: preferred, nodes: $node}
        as: pageable
      - buffer.fill: {buffer: $pageable, byte: 0xCD}
      - numa.expect: {buffer: $pageable, nodes: $node}
        label: memory from the system
      # From here the CPU, and then the policy, would put the pages elsewhere. Only the runtime's
      # own choice can pass.
      - let:
          far_cpus: $[n for n in machine.cpu_nodes if node not in machine.node(n).nearest_memory]
          far_memory: $[n for n in machine.memory_nodes if n != node]
      - numa.run_on: {nodes: "$far_cpus[0]"}
        if: len(far_cpus) > 0
      - call: {procedure: pin, with: {node: $node, flags: [numa_user]}}
      - call: {procedure: pin, with: {node: $node, flags: [mapped, numa_user]}}
      - numa.set_policy: {mode: preferred, nodes: "$far_memory[0]"}
        if: machine.os == 'linux' and len(far_memory) > 0
      - call: {procedure: pin, with: {node: $node, flags: default}}

  pin:
    params: [node, flags]
    steps:
      - hip.host_malloc: {size: $size, flags: $flags}
        as: pinned
      - numa.pages: $pinned
        as: pages
      # AMD's Linux driver knows only the nodes with CPUs, and numbers them from 0.
      - skip: ROCm takes its driver's number for the GPU's node to be Linux's, and here they differ
        if: >-
          machine.vendor == 'amd' and machine.os == 'linux' and pages.node != node
          and node != len([n for n in machine.nodes if n < node and len(machine.node(n).all_cpus) > 0])
      # NVIDIA promises no node.
      - numa.expect: {buffer: $pinned, nodes: $node if machine.vendor == 'amd' else machine.memory_nodes}
        label: pinned memory

tests:
  - name: thread-per-gpu
    description: All at once, each thread allocates four ways, and every page is on its GPU's node.
    tags: [locality]
    let:
      nodes: $[machine.gpu(g).node for g in machine.gpus]
      unknown: $[g for g in machine.gpus if nodes[g] == null]
      unusable: >-
        $sorted({n for n in nodes if n != null
        and (n not in machine.cpu_nodes or n not in machine.memory_nodes)})
    skip:
      - if: len(unknown) > 0
        reason: $f"the node of GPUs {unknown} is unknown"
      - if: len(unusable) > 0
        reason: $f"nodes {unusable} have a GPU, but no CPU or no memory that this process may use"
      - if: >-
          any(machine.node(n).free_bytes != null and machine.node(n).free_bytes
          < 8 * size * len(nodes) * len(machine.node(n).cpu_groups) for n in nodes)
        reason: a GPU's node is short of free memory; drop the page cache
    steps:
      # On Windows a node can span processor groups, and then each group gets a thread.
      - parallel:
          for: place
          in: $[[g, cpus] for g in machine.gpus for cpus in machine.node(nodes[g]).cpu_groups]
          steps:
            - call:
                procedure: allocate-beside
                with: {gpu: "$place[0]", cpus: "$place[1]"}
