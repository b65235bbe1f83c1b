# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
description: A test of the current GPU's memory. Most plans need only test-memory.

procedures:
  test-memory:
    description: Test nearly all free memory, and record how much that was.
    params: {duration: 0s, most_bytes: $null, most_corrected: 10}
    steps:
      - call: {procedure: soak-memory, with: {duration: $duration, most_bytes: $most_bytes}}
        as: covered
      - call:
          procedure: report-coverage
          with: {coverage: [$covered], most_corrected: $most_corrected}

  soak-memory:
    description: Take memory, run rounds of patterns on it for a time, and give what was covered.
    params: [duration, most_bytes]
    steps:
      - hip.device_get_attribute: integrated
        as: is_integrated
      - let:
          # Simulated and emulated memory is this machine's, and their kernels are slow.
          limit: "$most_bytes or {'sim': 4MiB, 'emulated': 256KiB}.get(machine.backend)"
          # An integrated GPU's memory is the host's too, and the host must go on running.
          shares: $([50%, 40%, 25%] if is_integrated else [99%, 97%, 90%])
      # Free memory may be in pieces, or another process may take some meanwhile.
      - call: {procedure: try-for-memory, with: {share: "$shares[0]", limit: $limit}}
        as: buffer
      - call: {procedure: try-for-memory, with: {share: "$shares[1]", limit: $limit}}
        if: buffer == null
        as: buffer
      - call: {procedure: try-for-memory, with: {share: "$shares[2]", limit: $limit}}
        if: buffer == null
        as: buffer
      - assert: {that: buffer != null, message: the GPU refuses memory that it says is free}
      - hip.get_device:
        as: gpu
      - gpu.health: $gpu
        as: before
      - repeat:
          for: round
          duration: $duration
          steps:
            - call: {procedure: run-patterns, with: {buffer: $buffer, round: $round}}
              label: $f"GPU {gpu}"
        as: rounds
      - gpu.health: $gpu
        as: after
      - assert:
          that: after.ecc_uncorrected == before.ecc_uncorrected
          message: $f"GPU {gpu} counted uncorrectable memory errors during the test"
        if: null not in [before.ecc_uncorrected, after.ecc_uncorrected]
      - let: {size: $buffer.size}
      - hip.free: $buffer
    result:
      gpu: $gpu
      bytes: $size
      share: $(size / machine.gpu(gpu).total_bytes)
      rounds: $len(rounds)
      corrected: >-
        $(null if null in [before.ecc_corrected, after.ecc_corrected]
        else after.ecc_corrected - before.ecc_corrected)
      least_share: $(0 if size == limit else 20% if is_integrated else 75%)

  try-for-memory:
    description: Allocate a share of the free memory, or give null.
    params: [share, limit]
    steps:
      - hip.mem_get_info:
        as: memory
      - let: {size: $(int(memory.free * share) // 2MiB * 2MiB)}
      - skip: this GPU has no free memory to test
        if: size == 0
      - hip.malloc: $min(size, limit or size)
        expect_status: [success, hipErrorOutOfMemory]
        as: buffer
    result: $buffer

  run-patterns:
    description: One round. The simplest faults come first, so that a failure's label names its kind.
    params: [buffer, round]
    steps:
      - call: {procedure: write-and-read, with: {buffer: $buffer, pattern: zeros}}
        label: stuck bits, with all zeros and all ones
      - call: {procedure: write-and-read, with: {buffer: $buffer, pattern: address}}
        label: aliased addresses, with each word holding its own offset
      - repeat:
          for: pattern
          in: [zeros, checkerboard]
          steps:
            - call: {procedure: move-inversions, with: {buffer: $buffer, pattern: $pattern}}
        label: moving inversions
      # In 16 rounds the bit has been at every place in every word.
      - repeat:
          for: shift
          in: $range(4 * round, 4 * round + 4)
          steps:
            - buffer.fill: {buffer: $buffer, pattern: walking_bit, round: $shift}
            - buffer.invert: {buffer: $buffer, pattern: walking_bit, round: $shift}
            - buffer.expect: {buffer: $buffer, pattern: walking_bit, round: $shift, inverted: true}
        label: a walking one and a walking zero
      - call: {procedure: move-inversions, with: {buffer: $buffer, pattern: random, round: $round}}
        label: random data
      # A GPU that both wrote and compared wrongly could agree with itself.
      - buffer.expect:
          buffer: $buffer.slice(0, min(buffer.size, 4MiB))
          pattern: random
          round: $round
          by: cpu
        label: random data, as the host reads it

  write-and-read:
    params: [buffer, pattern]
    steps:
      - buffer.fill: {buffer: $buffer, pattern: $pattern}
      - buffer.expect: {buffer: $buffer, pattern: $pattern}
      - buffer.fill: {buffer: $buffer, pattern: $pattern, inverted: true}
      - buffer.expect: {buffer: $buffer, pattern: $pattern, inverted: true}

  move-inversions:
    params: {buffer: , pattern: , round: 0}
    steps:
      - buffer.fill: &plain {buffer: $buffer, pattern: $pattern, round: $round}
      - buffer.invert: *plain
      - buffer.invert: {<<: *plain, inverted: true, descending: true}
      - buffer.expect: *plain

  report-coverage:
    description: Record what soak-memory covered on each GPU. Too little is no pass.
    params: [coverage, most_corrected]
    steps:
      - metric: {name: memory tested, value: $(sum(c.bytes for c in coverage) / 1MiB), unit: MiB}
      - metric: {name: share tested, value: $(100 * min(c.share for c in coverage)), unit: "%"}
      - metric: {name: rounds, value: $min(c.rounds for c in coverage)}
      # ECC hides a bad bit from the patterns. One upset is normal, but a bad bit is hit every pass.
      - repeat:
          for: c
          in: $[c for c in coverage if c.corrected != null]
          steps:
            - assert:
                that: c.corrected <= most_corrected
                message: $f"ECC corrected too many errors in GPU {c.gpu}'s memory during the test"
      - metric:
          name: errors corrected
          value: $sum(c.corrected or 0 for c in coverage)
          better: lower
        if: all(c.corrected != null for c in coverage)
      - repeat:
          for: c
          in: $[c for c in coverage if c.share < c.least_share]
          steps:
            - skip: >-
                $f"only {c.share:.0%} of GPU {c.gpu}'s memory was free, and that part is sound;
                stop what else uses the GPU"
