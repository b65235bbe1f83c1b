# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
description: Procedures that put host memory on a chosen node. For `import`.

procedures:
  bind-with-room:
    description: Bind this thread's memory to a node, and see that the node has 512 MiB free.
    params: [node]
    steps:
      - numa.set_policy: {mode: bind, nodes: $node}
      # Pinned memory would spill from a node that is full of page cache. Bound pages evict it.
      - when:
          condition: (machine.node(node).free_bytes or 0) < 512MiB
          steps:
            - numa.alloc: 512MiB
              as: room
            - buffer.fill: {buffer: $room, byte: 0}
            - numa.free: $room

  pin-on-node:
    description: Pinned memory from a node, to which this thread stays bound. Gives the buffer.
    params: [node, size]
    steps:
      - call: {procedure: bind-with-room, with: {node: $node}}
      - let:
          nodes_with_cpus: $[n for n in machine.nodes if len(machine.node(n).all_cpus) > 0]
      # ROCm looks for a numa_user node only among as many ids as there are nodes with CPUs.
      - when:
          condition: machine.vendor == 'amd' and node >= len(nodes_with_cpus)
          steps:
            - buffer.alloc: {size: $size, kind: registered}
              as: buffer
          else:
            - hip.host_malloc: {size: $size, flags: [numa_user]}
              as: buffer
    result: $buffer
