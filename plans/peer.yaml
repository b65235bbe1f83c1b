# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: peer
description: Data and bandwidth between every two GPUs, one pair at a time and all at once.
import: [lib/peers.yaml]

params:
  - name: size
    type: size
    # Emulated and simulated GPUs have no speed to measure, so small copies prove as much there.
    default: $(64KiB if machine.backend in ['emulated', 'sim'] else 256MiB)
    min: 4KiB
    description: Of each copy. Where a GPU has several at once, they share it.
  - name: engines
    type: [text]
    default: [copy, kernel]
    choices: [copy, kernel]
    description: Who moves the bytes, in the tests with peer access.
  - name: least_peer_gb_per_s
    type: number
    description: The least speed of one GPU's writes to another, by the copy engine with peer access.

defaults:
  tags: [bandwidth]
  requires: {gpus: 2}
  exclusive: true

procedures:
  together:
    description: Runs all of these routes that have peer access at once, and records their rates.
    params: [routes]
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
    matrix: &pairs
      gpu: $machine.gpus
      peer: $[g for g in machine.gpus if g != gpu]
    steps:
      - call: {procedure: checked-copy, with: {gpu: $gpu, peer: $peer, size: $size}}
        as: rate
      - metric: {name: copy_write, value: $rate, unit: GB/s, better: higher}

  - name: with-access
    description: A GPU writes to its peer, reads from it, and then both write at once.
    matrix: *pairs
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
                min: $(least_peer_gb_per_s if engine == 'copy' else null)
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
    requires: {gpus: 3}
    matrix:
      gpu: $machine.gpus
      direction: [to_all, from_all]
    steps:
      - call:
          procedure: together
          with:
            routes: >-
              $[[gpu, peer] if direction == 'to_all' else [peer, gpu]
              for peer in machine.gpus if peer != gpu]

  - name: all-to-all
    description: Every GPU writes to every other at once.
    timeout: 5m
    steps:
      - call:
          procedure: together
          with:
            routes: $[[gpu, peer] for gpu in machine.gpus for peer in machine.gpus if peer != gpu]
