# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
description: Short loads on the current GPU, between two readings of its counters. For `import`.
import: [../health.yaml, memory.yaml, peers.yaml]

params:
  - name: load_size
    type: size
    default: $(256MiB if machine.backend in ['hip', 'cuda'] else 256KiB)
    description: Of each copy.
  - name: load_copies
    type: count
    min: 1
    default: $(32 if machine.backend in ['hip', 'cuda'] else 1)
    description: How many copies to queue each way over PCIe, twice.
  - name: least_peer_gb_per_s
    type: number
    description: The least speed of a copy to the next GPU. If null, only the data is judged.
  - name: least_pcie_gt_per_s
    type: number
    description: The least speed of each busy PCIe link. If null, all that its ends are capable of.
  - name: most_replays_under_load
    type: count
    default: 80
    description: The most PCIe replays, and the most corrected errors on a link, during the copies.
  - name: most_ecc_corrected_under_load
    type: count
    default: 10
    description: The most corrected ECC errors during the memory test.

procedures:
  load-fabric:
    params: [gpu, peer]
    steps:
      - call: {procedure: open-routes, with: {routes: [[$gpu, $peer]]}}
        if: peer != gpu
      - call: {procedure: checked-copy, with: {gpu: $gpu, peer: $peer, size: $load_size}}
        as: rate
      - metric: {name: bandwidth, value: $rate, unit: GB/s, min: $least_peer_gb_per_s, better: higher}

  load-memory:
    description: ECC mends a wrong bit before any pattern can see it, so its counts must be known.
    params: [gpu]
    steps:
      - call: {procedure: test-memory, with: {most_corrected: $most_ecc_corrected_under_load}}
      - gpu.health: $gpu
        as: now
      - call:
          procedure: needs
          with: {now: $now, figures: [$now.ecc_uncorrected], what: "the patterns held, but ECC counts"}
        if: "'ecc' in gpu_checks"

  load-pcie:
    params: [gpu]
    steps:
      - hip.host_malloc: $load_size
        as: host
      - hip.malloc: $load_size
        as: device
      - hip.stream_create:
        as: stream
      - buffer.fill: {buffer: $host, seed: $gpu}
      - buffer.fill: {buffer: $device, byte: 0}
      - gpu.health: $gpu
        as: before
      - call: {procedure: there-and-back, with: &copies {host: $host, device: $device, stream: $stream}}
      - hip.stream_synchronize: $stream
      # The link has had time to speed up, and is busy again as it is read.
      - call: {procedure: there-and-back, with: *copies}
      - gpu.health: $gpu
        as: busy
      - hip.stream_synchronize: $stream
      - gpu.health: $gpu
        as: after
      # The host would still hold its data if no copy had been made.
      - buffer.expect: {buffer: $device, seed: $gpu}
        label: after copies to and from the GPU
      - buffer.fill: {buffer: $host, byte: 0}
      - hip.memcpy_async: {dst: $host, src: $device, stream: $stream}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $host, seed: $gpu}
        label: after a copy from the GPU
      - let:
          links: $[l for l in busy.pcie if l.gt_per_s and (least_pcie_gt_per_s or l.max_gt_per_s)]
          slow: >-
            $[f"{link.gt_per_s:g} of {least_pcie_gt_per_s or link.max_gt_per_s:g} GT/s at {link.pci}"
            for link in links if link.gt_per_s < (least_pcie_gt_per_s or link.max_gt_per_s)]
          noisy: >-
            $[new.pci for old in before.pcie for new in after.pcie if new.pci == old.pci
            and (new.corrected_errors or 0) - (old.corrected_errors or 0) > most_replays_under_load]
      - assert: {that: "slow == []", message: a PCIe link is slow under load}
      - assert: {that: "noisy == []", message: corrected PCIe errors under load}
      - when:
          condition: "'pcie-replays' in gpu_checks"
          steps:
            - call:
                procedure: needs
                with: {now: $before, figures: [$before.pcie_replays], what: PCIe replays}
            - assert:
                that: after.pcie_replays - before.pcie_replays <= most_replays_under_load
                message: the PCIe link replays packets under load
      - call: {procedure: needs, with: {now: $busy, figures: "$[l.gt_per_s for l in links]", what: PCIe speed}}

  there-and-back:
    params: [host, device, stream]
    steps:
      - repeat:
          in: $load_copies
          steps:
            - hip.memcpy_async: {dst: $device, src: $host, stream: $stream}
            - hip.memcpy_async: {dst: $host, src: $device, stream: $stream}
