# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: gpu-locality
description: A thread beside each GPU gets its memory on that GPU's node. For Linux and Windows.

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
      - repeat:
          for: flags
          in: [[numa_user], [mapped, numa_user]]
          steps:
            - hip.host_malloc: {size: $size, flags: $flags}
              as: pinned
            - numa.expect: {buffer: $pinned, nodes: $node}
              label: pinned memory

tests:
  - name: thread-per-gpu
    description: All at once, each thread allocates three ways, and every page is on its GPU's node.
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
