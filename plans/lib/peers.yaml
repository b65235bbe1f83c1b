# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
description: Procedures that copy between GPUs, and check the data. For `import`.

procedures:
  checked-copies:
    description: >-
      Makes a copy for each [source GPU, target GPU], all at once, and checks the data. The source
      does the work, or with `pull` the target. Gives what measure.copies does.
    params: {routes: , size: , engine: copy, pull: false}
    steps:
      - repeat:
          for: route
          in: $routes
          steps:
            - let: {seed: "$(route[0] * len(machine.gpus) + route[1])"}
            - hip.set_device: $route[1]
            - hip.malloc: $size
              as: dst
            - buffer.fill: {buffer: $dst, byte: 0}
            - hip.set_device: $route[0]
            - hip.malloc: $size
              as: src
            - buffer.fill: {buffer: $src, seed: $seed}
          result:
            copy: {dst: $dst, src: $src, gpu: "$(route[1] if pull else route[0])"}
            seed: $seed
            name: $f"from GPU {route[0]} to GPU {route[1]}, by the {engine} engine"
        as: made
      - measure.copies: {copies: "$[each.copy for each in made]", engine: $engine}
        as: rates
      - repeat:
          for: each
          in: $made
          steps:
            - buffer.expect: {buffer: $each.copy.dst, seed: $each.seed}
              label: $each.name
            - hip.free: $each.copy.dst
            - hip.free: $each.copy.src
    result: $rates

  checked-copy:
    description: One GPU writes to a peer, where the data is checked. Gives the rate in GB/s.
    params: {gpu: , peer: , size: , engine: copy, pull: false}
    steps:
      - call:
          procedure: checked-copies
          with: {routes: [[$gpu, $peer]], size: $size, engine: $engine, pull: $pull}
        as: rates
    result: $rates.total

  open-routes:
    description: Enables peer access for each [GPU, peer] that can have it, and gives those.
    params: [routes]
    steps:
      - repeat:
          for: route
          in: $routes
          steps:
            - hip.device_can_access_peer: {device: "$route[0]", peer: "$route[1]"}
              as: can
            - hip.set_device: $route[0]
            - hip.device_enable_peer_access: $route[1]
              if: can
          result: $can
        as: can
    result: $[routes[i] for i in range(len(routes)) if can[i]]

  enable-access:
    description: Lets two GPUs reach each other's memory, or skips the case if they cannot.
    params: [gpu, peer]
    steps:
      - call: {procedure: open-routes, with: {routes: [[$gpu, $peer], [$peer, $gpu]]}}
        as: open
      - skip: $f"GPUs {gpu} and {peer} have no peer access"
        if: len(open) < 2
