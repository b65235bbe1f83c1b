# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: gpu-locality
description: Each GPU's pinned memory is on its node, wherever the thread runs. For Linux and Windows.

params:
  - name: size
    type: size
    default: 4MiB
    description: Of each buffer. Below 2MiB, pinned blocks can share a slab and inherit its node.

procedures:
  allocate-beside:
    description: From the CPUs beside a GPU, allocate ordinary memory, move away, and pin more.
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
          far_memory: $[n for n in machine.host_memory_nodes if n != node]
      - numa.run_on: {nodes: "$far_cpus[0]"}
        if: len(far_cpus) > 0
      - call: {procedure: pin, with: {node: $node, flags: [numa_user]}}
      - call: {procedure: pin, with: {node: $node, flags: [mapped, numa_user]}}
      - numa.set_policy: {mode: preferred, nodes: "$far_memory[0]"}
        if: machine.os == 'linux' and len(far_memory) > 0
      - call: {procedure: pin, with: {node: $node, flags: default}}

  pin:
    description: Pinned memory lands on the current GPU's node, where the runtime promises that.
    params: [node, flags]
    steps:
      - hip.host_malloc: {size: $size, flags: $flags}
        as: pinned
      - when:
          condition: machine.vendor == 'amd'
          steps:
            - call: {procedure: skip-if-renumbered, with: {buffer: $pinned, node: $node}}
              if: machine.os == 'linux'
            - numa.expect: {buffer: $pinned, nodes: $node}
          else:
            # NVIDIA promises no node.
            - numa.expect: {buffer: $pinned, nodes: $machine.memory_nodes}
        label: pinned memory

  skip-if-renumbered:
    description: AMD's Linux driver knows only the nodes with CPUs, and numbers them from 0.
    params: [buffer, node]
    steps:
      - numa.pages: $buffer
        as: pages
      - let:
          with_cpus: $[n for n in machine.nodes if len(machine.node(n).all_cpus) > 0]
          drivers_number: $len([n for n in with_cpus if n < node])
      - skip: ROCm takes its driver's number for the GPU's node to be Linux's, and here they differ
        if: drivers_number != node and pages.node != node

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
