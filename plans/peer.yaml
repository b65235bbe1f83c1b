# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: peer
description: Data and bandwidth between every two GPUs, one pair at a time and all at once.

params:
  # Emulated and simulated GPUs have no speed to measure, so small copies prove as much there.
  size: $64KiB if machine.backend in ['emulated', 'sim'] else 256MiB
  engines: [copy, kernel]
  least_peer_gb_per_s: null  # for one GPU's writes to another, by the copy engine, with peer access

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
            - let: {seed: "$route[0] * len(machine.gpus) + route[1]"}
            - hip.set_device: $route[1]
            - hip.malloc: $size
              as: dst
            - buffer.fill: {buffer: $dst, byte: 0}
            - hip.set_device: $route[0]
            - hip.malloc: $size
              as: src
            - buffer.fill: {buffer: $src, seed: $seed}
          result:
            copy: {dst: $dst, src: $src, gpu: "$route[1] if pull else route[0]"}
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

  together:
    description: Runs all of these routes that have peer access at once, and records their rates.
    params: [routes, size, engines]
    steps:
      - call: {procedure: open-routes, with: {routes: $routes}}
        as: open
      - skip: none of these GPUs have peer access
        if: len(open) == 0
      - repeat:
          for: engine
          in: $engines
          steps:
            - call:
                procedure: checked-copies
                # The routes of one GPU share the size, so that many GPUs need no more memory.
                with: {routes: $open, size: $(size // (len(machine.gpus) - 1)), engine: $engine}
              as: rates
            - metric: {name: '$f"{engine}_total"', value: $rates.total, unit: GB/s, better: higher}
            - metric:
                name: $f"{engine}_slowest"
                value: $min(rates.each)
                unit: GB/s
                better: higher

tests:
  - name: without-access
    description: The runtime must copy between any two GPUs, through the host if it has to.
    tags: [bandwidth]
    requires: {gpus: 2}
    matrix: &pairs
      gpu: $machine.gpus
      peer: $[g for g in machine.gpus if g != gpu]
    exclusive: true
    steps:
      - call: {procedure: checked-copy, with: {gpu: $gpu, peer: $peer, size: $size}}
        as: rate
      - metric: {name: copy_write, value: $rate, unit: GB/s, better: higher}

  - name: with-access
    description: A GPU writes to its peer, reads from it, and then both write at once.
    tags: [bandwidth]
    requires: {gpus: 2}
    matrix: *pairs
    exclusive: true
    steps:
      - call: {procedure: enable-access, with: {gpu: $gpu, peer: $peer}}
      - repeat:
          for: engine
          in: $engines
          steps:
            - call:
                procedure: checked-copy
                with: {gpu: $gpu, peer: $peer, size: $size, engine: $engine}
              as: write
            - metric:
                name: $f"{engine}_write"
                value: $write
                unit: GB/s
                min: $least_peer_gb_per_s if engine == 'copy' else null
                better: higher
            - call:
                procedure: checked-copy
                with: {gpu: $peer, peer: $gpu, size: $size, engine: $engine, pull: true}
              as: read
            - metric: {name: '$f"{engine}_read"', value: $read, unit: GB/s, better: higher}
            - call:
                procedure: checked-copies
                with: {routes: [[$gpu, $peer], [$peer, $gpu]], size: $size, engine: $engine}
              as: both
            - metric: {name: '$f"{engine}_both_ways"', value: $both.total, unit: GB/s, better: higher}
      - hip.set_device: $peer
      - hip.malloc: 2MiB
        as: remote
      - hip.set_device: $gpu
      - measure.latency: $remote
        as: latency
      - metric: {name: latency, value: $latency, unit: ns, better: lower}

  - name: one-and-all
    description: One GPU writes to all the others at once, or they all write to it.
    tags: [bandwidth]
    requires: {gpus: 3}
    matrix:
      gpu: $machine.gpus
      direction: [to_all, from_all]
    exclusive: true
    steps:
      - call:
          procedure: together
          with:
            routes: >-
              $[[gpu, peer] if direction == 'to_all' else [peer, gpu]
              for peer in machine.gpus if peer != gpu]
            size: $size
            engines: $engines

  - name: all-to-all
    description: Every GPU writes to every other at once.
    tags: [bandwidth]
    requires: {gpus: 2}
    exclusive: true
    timeout: 5m
    steps:
      - call:
          procedure: together
          with:
            routes: $[[gpu, peer] for gpu in machine.gpus for peer in machine.gpus if peer != gpu]
            size: $size
            engines: $engines
