# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: stress
description: >-
  Many threads make, use and destroy things at once, in native loops, so that they meet inside the
  runtime. A race shows as a bad status, another thread's data, a crash or a hang.

params:
  - name: duration
    type: duration
    default: $200ms if machine.backend == 'emulated' else 2s
    description: How long each case races.
  - name: threads
    type: [count]
    min: 1
    default: $[4] if machine.backend == 'emulated' else [2, 16]
    description: How many threads race. Each number is a case.

defaults:
  tags: [stress, threads]
  matrix:
    gpu: $machine.gpus
    threads: $threads
  device: $gpu
  exclusive: true
  skip:
    if: machine.backend == 'sim'
    reason: the simulator cannot run a native loop; use --backend emulated
  timeout: $duration + 60s

procedures:
  keeps-its-mark:
    description: A block holds what this thread wrote, so no other thread was given it too.
    params: [block, seen, mark, stream]
    steps:
      - hip.memset_d32_async: {buffer: $block, value: $mark, stream: $stream}
      - hip.memcpy_async: {dst: $seen, src: $block, size: $seen.size, stream: $stream}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $seen, type: uint32, value: $mark}
        label: the block's mark, which is its pass times 1024 plus its thread

tests:
  - name: allocation
    description: Device and pinned blocks of changing sizes belong to one thread at a time.
    threads: $threads
    steps:
      - {hip.stream_create: non_blocking, as: stream}
      - {hip.host_malloc: 256, as: seen}
      - barrier:
      - repeat:
          for: pass_number
          duration: $duration
          native: true
          steps:
            - let:
                size: $256 << (pass_number + thread) % 8
                mark: $(1024 * pass_number + thread) % 2 ** 32
            - {hip.malloc: $size, as: block}
            - {hip.host_malloc: $size, as: pinned}
            - buffer.fill: {buffer: $pinned, type: uint32, value: $mark}
            - call: {procedure: keeps-its-mark, with: {block: $block, seen: $seen, mark: $mark, stream: $stream}}
            - buffer.expect: {buffer: $pinned, type: uint32, value: $mark}
            - hip.free: $block
            - hip.host_free: $pinned

  - name: pools
    description: Threads share one pool, and trim it under each other. Afterwards none of it is in use.
    requires: {pools: true}
    steps:
      - {hip.mem_pool_create: , as: pool}
      - parallel:
          for: sharer
          in: $threads
          steps:
            - {hip.stream_create: non_blocking, as: stream}
            - {hip.host_malloc: 256, as: seen}
            - barrier:
            - repeat:
                for: pass_number
                duration: $duration
                native: true
                steps:
                  - let:
                      size: $256 << (pass_number + sharer) % 8
                      mark: $(1024 * pass_number + sharer) % 2 ** 32
                  - {hip.malloc_from_pool_async: {size: $size, pool: $pool, stream: $stream}, as: block}
                  - call: {procedure: keeps-its-mark, with: {block: $block, seen: $seen, mark: $mark, stream: $stream}}
                  - hip.free_async: {buffer: $block, stream: $stream}
                  - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: 0}
                    if: pass_number % 16 == 15
            - hip.stream_synchronize: $stream
      - {pool.stats: $pool, as: stats}
      - assert: {that: stats.used == 0, message: freed bytes still count as used}

  - name: streams
    description: A new stream has the flags that its thread asked for, and runs that thread's work.
    threads: $threads
    steps:
      - {hip.malloc: 256, as: block}
      - {hip.host_malloc: 256, as: seen}
      - barrier:
      - repeat:
          for: pass_number
          duration: $duration
          native: true
          steps:
            - let:
                flags: $(pass_number + thread) % 2
                mark: $(1024 * pass_number + thread) % 2 ** 32
            - {hip.stream_create_with_flags: $flags, as: stream}
            - {hip.stream_get_flags: $stream, as: found}
            - assert: found == flags
            - call: {procedure: keeps-its-mark, with: {block: $block, seen: $seen, mark: $mark, stream: $stream}}
              if: pass_number % 4 == 0
            - hip.stream_destroy: $stream

  - name: events
    description: A new event is ready, and one that was recorded is ready once it has been waited for.
    threads: $threads
    steps:
      - {hip.stream_create: non_blocking, as: stream}
      - barrier:
      - repeat:
          for: pass_number
          duration: $duration
          native: true
          steps:
            - {hip.event_create: , as: event}
            - when:
                condition: pass_number % 64 == 0
                steps:
                  - hip.event_record: {event: $event, stream: $stream}
                  - hip.event_synchronize: $event
            - {hip.event_query: $event, expect_status: success}
            - hip.event_destroy: $event

  - name: modules
    description: Each thread loads the same image again and again, and its own copy's kernel runs.
    threads: $threads
    steps:
      - {kernel.compile: {builtin: fill}, as: image}
      - {hip.stream_create: non_blocking, as: stream}
      - {hip.host_malloc: {size: 256, flags: mapped}, as: seen}
      - barrier:
      - repeat:
          for: pass_number
          duration: $duration
          native: true
          steps:
            # float32 holds every integer below 2 ** 24.
            - let: {mark: $(1024 * pass_number + thread) % 2 ** 24}
            - {hip.module_load_data: $image, as: module}
            - {hip.module_get_function: {module: $module, name: fill}, as: fill}
            - hip.module_launch_kernel:
                function: $fill
                grid: 1
                block: 64
                args: [$seen, {float32: $mark}, {uint64: 64}]
                stream: $stream
            - hip.stream_synchronize: $stream
            - hip.module_unload: $module
            - buffer.expect: {buffer: $seen, value: $mark}
