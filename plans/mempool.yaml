# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: mempool
description: Stream-ordered pools keep their books, trim what they may, and never what they may not.

params:
  - name: elements
    type: count
    min: 1
    default: $(65536 if machine.backend == 'emulated' else 1048576)  # The emulator is slow.
    description: How many float32 values each buffer of a round holds.

defaults:
  requires: {pools: true}

procedures:
  new-pool:
    description: An empty pool with a release threshold, by default the highest there is.
    params: {threshold: 0xFFFFFFFFFFFFFFFF}
    steps:
      - hip.mem_pool_create:
        as: pool
      # ROCm 7's allocator loses a threshold that is set before the pool's first allocation.
      - hip.malloc_from_pool_async: {size: 4, pool: $pool, stream: null}
        as: first
      - hip.free_async: {buffer: $first, stream: null}
      - hip.stream_synchronize: null
      - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: 0}
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: release_threshold, value: $threshold}
    result: $pool

  add-in-rounds:
    description: Five rounds of trim, allocate, add and free, with ever less held back.
    params: [pool, salt, sharers]
    steps:
      - skip: above 16 million elements float32 rounds the sums, so they cannot be checked
        if: elements > 16000000
      - let:
          size: $(4 * elements)
      - hip.stream_create: [non_blocking]
        as: stream
      - repeat:
          in: 3
          steps:
            - hip.host_malloc: $size
              as: buffer
          result: $buffer
        as: host
      - repeat:
          for: round
          in: 5
          steps:
            - let:
                hold: $((4 - round) * size)
                # Different for each round and thread, so that stale output cannot pass.
                start: $(10 * salt + round)
            - pool.stats: $pool
              as: untrimmed
            - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: $hold}
            - pool.stats: $pool
              as: trimmed
            - when:
                condition: sharers == 1
                steps:
                  - assert:
                      message: the trim kept too much
                      that: [trimmed.reserved <= untrimmed.reserved, hold > 0 or trimmed.reserved == 0]
                  # On ROCm a trim can go below its minimum, and another thread's free can empty
                  # this pool at any moment. known-defects.yaml has both.
                  - assert:
                      message: the trim kept too little
                      that: trimmed.reserved >= min(hold, untrimmed.reserved)
                    if: machine.vendor != 'amd'
            - repeat:
                in: 3
                steps:
                  - hip.malloc_from_pool_async: {size: $size, pool: $pool, stream: $stream}
                    as: buffer
                result: $buffer
              as: device
            - pool.stats: $pool
              as: busy
            - assert:
                message: the pool miscounts the bytes in use
                that:
                  - 3 * size <= busy.used <= 3 * size * sharers
                  - busy.reserved >= 3 * size
            - buffer.fill: {buffer: "$host[0]", ramp: {start: $start, step: 1}}
            - buffer.fill: {buffer: "$host[1]", value: $start}
            - hip.memcpy_async: {dst: "$device[0]", src: "$host[0]", stream: $stream}
            - hip.memcpy_async: {dst: "$device[1]", src: "$host[1]", stream: $stream}
            - kernel.run: {builtin: add, args: "$(device + [elements])", stream: $stream}
            - hip.memcpy_async: {dst: "$host[2]", src: "$device[2]", stream: $stream}
            - repeat:
                for: buffer
                in: $device
                steps:
                  - hip.free_async: {buffer: $buffer, stream: $stream}
            - hip.stream_synchronize: $stream
            - buffer.expect: {buffer: "$host[2]", ramp: {start: $(2 * start), step: 1}}
              label: the sum

  expect-settled:
    description: After the rounds nothing is in use, and the pool remembers the most that was.
    params: [pool, sharers]
    steps:
      - pool.stats: $pool
        as: stats
      - assert: {that: stats.used == 0, message: freed bytes still count as used}
      - assert:
          message: the high-water mark is wrong
          that: 12 * elements <= stats.used_high <= 12 * elements * sharers

tests:
  - name: trim-null-pool
    description: Trimming the null pool is refused.
    tags: [pool, negative]
    steps:
      - hip.mem_pool_trim_to: {pool: null, min_bytes_to_hold: 0}
        expect_status: hipErrorInvalidValue
        label: the null pool

  - name: trim-spares-pending-free
    description: A trim gives a block back only once its free has happened.
    tags: [pool]
    matrix:
      gpu: $machine.gpus
    device: $gpu
    steps:
      - call: {procedure: new-pool, with: {threshold: 512MiB}}
        as: pool
      - hip.stream_create:
        as: stream
      - hip.malloc_from_pool_async: {size: 256MiB, pool: $pool, stream: $stream}
        as: large
      - hip.malloc_from_pool_async: {size: 2KiB, pool: $pool, stream: $stream}
        as: small

      - stream.hold: $stream
        as: hold
      - hip.free_async: {buffer: $large, stream: $stream}
      - pool.stats: $pool
        as: pending
      - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: 2KiB}
      - pool.stats: $pool
        as: trimmed
      - hip.stream_query: $stream
        expect_status: hipErrorNotReady
        label: the free must still be pending
      - assert: pending.reserved >= 256MiB + 2KiB
      - assert:
          that: trimmed.reserved == pending.reserved
          message: the trim released a block whose free was pending

      - stream.release: $hold
      - hip.stream_synchronize: $stream
      - pool.stats: $pool
        as: synchronised
      - assert:
          that: synchronised.reserved == pending.reserved
          message: synchronising released memory below the release threshold

      - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: $synchronised.reserved}
      - pool.stats: $pool
        as: spared
      - assert:
          that: spared.reserved == synchronised.reserved
          message: the trim released memory that it was told to hold

      - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: 2KiB}
      - pool.stats: $pool
        as: final
      # Not exactly 2 KiB: runtimes reserve in chunks, so far of up to 32 MiB.
      - assert: {that: 2KiB <= final.reserved < 128MiB, message: the trim gave too little back}
      - hip.mem_pool_get_attribute: {pool: $pool, attribute: release_threshold}
        as: threshold
      - assert: [threshold == 512MiB, final.used == 2KiB]
      - assert: {that: final.used_high == 256MiB + 2KiB, message: the high-water mark is wrong}

  - name: rounds
    description: Work through a pool stays right while the pool is trimmed ever harder.
    tags: [pool]
    matrix:
      gpu: $machine.gpus
    device: $gpu
    steps:
      - call: new-pool
        as: pool
      - call: {procedure: add-in-rounds, with: {pool: $pool, salt: $gpu, sharers: 1}}
      - call: {procedure: expect-settled, with: {pool: $pool, sharers: 1}}

  - name: rounds-on-all-gpus
    description: The same on every GPU at once, with a pool for each thread.
    tags: [pool, threads]
    matrix:
      threads_per_gpu: [1, 2]
    threads: $(threads_per_gpu * len(machine.gpus))
    steps:
      - hip.set_device: $(thread % len(machine.gpus))
      - call: new-pool
        as: pool
      - barrier:
      - call: {procedure: add-in-rounds, with: {pool: $pool, salt: $thread, sharers: 1}}
      - call: {procedure: expect-settled, with: {pool: $pool, sharers: 1}}

  - name: rounds-in-shared-pool
    description: The same with several threads that share one pool.
    tags: [pool, threads]
    matrix:
      gpu: $machine.gpus
      sharers: [2, 8]
    device: $gpu
    steps:
      - call: new-pool
        as: pool
      - parallel:
          for: sharer
          in: $sharers
          steps:
            - call: {procedure: add-in-rounds, with: {pool: $pool, salt: $sharer, sharers: $sharers}}
      - call: {procedure: expect-settled, with: {pool: $pool, sharers: $sharers}}
