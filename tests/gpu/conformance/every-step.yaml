description: Every GPU step, from a plan, with a check on what it did.

tests:
  - name: devices
    matrix: {gpu: $machine.gpus}
    steps:
      - hip.get_device_count:
        as: count
      - hip.set_device: $gpu
      - hip.get_device:
        as: current
      - hip.device_get_attribute: hipDeviceAttributeWarpSize
        as: warp
      - hip.device_get_attribute: {attribute: max_threads_per_block, device: 0}
        as: block
      - hip.mem_get_info:
        as: memory
      - hip.device_can_access_peer: {device: $gpu, peer: $gpu}
        as: own_peer
      - hip.device_synchronize:
      - assert:
          - count == len(machine.gpus) and current == gpu
          - warp in [32, 64] and block == 1024
          - 0 < memory.free <= memory.total
          - not own_peer
      - hip.set_device: $count
        expect_status: hipErrorInvalidDevice

  - name: peers
    requires: {gpus: 2}
    steps:
      - hip.device_can_access_peer: {device: 0, peer: 1}
        as: reachable
      - skip: these GPUs are not peers
        if: not reachable
      - hip.device_enable_peer_access: 1
      - hip.device_enable_peer_access: 1
        expect_status: hipErrorPeerAccessAlreadyEnabled
      - hip.device_disable_peer_access: 1
      - hip.device_disable_peer_access: 1
        expect_status: hipErrorPeerAccessNotEnabled

  - name: copy-between-gpus
    steps:
      - hip.malloc: 1MiB
        as: first
      - hip.set_device: $machine.gpus[-1]
      - hip.malloc: 1MiB
        as: last
      - buffer.fill: {buffer: $first, seed: 1}
      - hip.memcpy_peer: {dst: $last, src: $first}
      - hip.device_synchronize:
      - hip.set_device: 0
      - hip.device_synchronize:
      - buffer.expect: {buffer: $last, seed: 1}

  - name: host-memory
    steps:
      - hip.host_malloc: {size: 2MiB, flags: hipHostMallocMapped | hipHostMallocNumaUser}
        as: pinned
      - hip.host_get_flags: $pinned
        as: flags
      - hip.pointer_get_attributes: $pinned
        as: attributes
      - assert:
          - has_flag(flags, 'mapped')
          - has_flag(flags, 'numa_user') == (machine.vendor == 'amd')
          - attributes.type == 'host'
      - hip.host_free: $pinned
      - hip.host_malloc: 0
        as: empty
      - assert: empty.address == 0
      - numa.alloc: 1MiB
        as: pages
      - hip.host_register: {buffer: $pages, flags: [mapped]}
      - hip.host_get_device_pointer: $pages
        as: mapped
      - kernel.run: {builtin: fill, args: [$mapped, 2.5, $(mapped.size // 4)]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $pages, value: 2.5}
      - hip.host_unregister: $pages
      - numa.free: $pages

  - name: measurements
    matrix:
      engine: [copy, kernel]
    steps:
      - {hip.host_malloc: 300007, as: source}  # A kernel copies the last 7 bytes one by one.
      - {hip.host_malloc: 300008, as: back}
      - {hip.malloc: 300007, as: first}
      - {hip.malloc: 300007, as: second}
      - buffer.fill: {buffer: $source, seed: 1}
      - buffer.fill: {buffer: $back, byte: 9}
      - measure.copy: {dst: $first, src: $source, engine: $engine}
      - measure.copies:
          copies: [{dst: $second, src: $source}, {dst: $back, src: $first}]
          engine: $engine
          passes: 4
        as: rates
      - buffer.expect: {buffer: $second, seed: 1}
      - buffer.expect: {buffer: "$back.slice(0, 300007)", seed: 1}
      - buffer.expect: {buffer: "$back.slice(300007, 1)", byte: 9}
      - measure.latency: {buffer: $source, repeats: 2}
        as: nanoseconds
      - assert: [rates.total > 0, min(rates.each) > 0, nanoseconds > 0]

  - name: kinds-of-memory
    matrix:
      kind: [pageable, pinned, registered, device]
    steps:
      - buffer.alloc: {size: 3MiB, kind: $kind}
        as: source
      - hip.malloc: 3MiB
        as: target
      - buffer.fill: {buffer: $source, ramp: {start: 5, step: 2}, type: int32}
      - measure.copy: {dst: $target, src: $source, repeats: 2}
        as: rate
      - buffer.read: {buffer: $target, index: 500000, type: int32}
        as: element
      - assert: [element == 1000005, 0 < rate.min <= rate.gb_per_s <= rate.max]
      - hip.memset: {buffer: "$target.slice(1MiB, 1MiB)", byte: 7}
      - hip.device_synchronize:
      - hip.memcpy: {dst: $source, src: $target}
      - hip.device_synchronize:
      - buffer.expect: {buffer: "$source.slice(1MiB, 1MiB)", byte: 7}
      - buffer.expect: {buffer: "$source.slice(0, 1MiB)", ramp: {start: 5, step: 2}, type: int32}
      - hip.free: $target

  - name: streams-and-events
    steps:
      - hip.malloc: 4KiB
        as: data
      - hip.host_malloc: 4KiB
        as: seen
      - buffer.fill: {buffer: $data, value: 1}
      - hip.stream_create: [non_blocking]
        as: held
      - hip.stream_create: [non_blocking]
        as: follower
      - hip.stream_get_flags: $held
        as: flags
      - hip.event_create:
        as: start
      - hip.event_create: [blocking_sync]
        as: stop
      - hip.event_record: {event: $start, stream: $held}
      - stream.hold: $held
        as: hold
      - kernel.run: {builtin: fill, args: [$data, 2, 1024], stream: $held}
      - hip.event_record: {event: $stop, stream: $held}
      - hip.stream_wait_event: {stream: $follower, event: $stop}
      - hip.memcpy_async: {dst: $seen, src: $data, stream: $follower}
      - hip.event_query: $stop
        expect_status: hipErrorNotReady
      - hip.stream_query: $follower
        expect_status: hipErrorNotReady
      - buffer.expect: {buffer: $data, value: 1}
        label: reading device memory must not wait for the held stream
      - stream.release: $hold
      - hip.event_synchronize: $stop
      - hip.stream_synchronize: $follower
      - buffer.expect: {buffer: $seen, value: 2}
      - hip.event_elapsed_time: {start: $start, stop: $stop}
        as: milliseconds
      - assert: ["has_flag(flags, 'non_blocking')", milliseconds >= 0]
      - hip.event_destroy: $start
      - hip.stream_destroy: $held
      - hip.event_destroy: null
        expect_status: hipErrorInvalidResourceHandle

  - name: hold-left-for-clean-up
    threads: 2
    steps:
      - hip.stream_create: [non_blocking]
        as: stream
      - stream.hold: $stream
      - barrier:
      - hip.stream_query: $stream
        expect_status: hipErrorNotReady

  - name: pools
    requires: {pools: true}
    steps:
      - hip.stream_create:
        as: stream
      - hip.device_get_default_mem_pool:
        as: default
      - hip.malloc_async: {size: 1MiB, stream: $stream}
        as: block
      - hip.mem_pool_get_attribute: {pool: $default, attribute: hipMemPoolAttrUsedMemCurrent}
        as: used
      - hip.free_async: {buffer: $block, stream: $stream}
      - hip.mem_pool_create: {device: 0, max_size: 1GiB}
        as: pool
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: release_threshold, value: 1GiB}
      - hip.malloc_from_pool_async: {size: 2MiB, pool: $pool, stream: $stream}
        as: block
      - hip.free_async: {buffer: $block, stream: $stream}
      - hip.stream_synchronize: $stream
      - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: 0}
      - pool.stats: $pool
        as: stats
      - assert: [used == 1MiB, stats.used_high == 2MiB, stats.reserved == 0]
      - hip.mem_pool_destroy: $pool

  - name: pool-left-for-clean-up
    requires: {pools: true}
    steps:
      - hip.mem_pool_create:
        as: pool
      - hip.malloc_from_pool_async: {size: 2MiB, pool: $pool, stream: null}
        as: block
      - assert: block.address != 0

  - name: modules
    matrix:
      source: [memory, file]
      pass_as: [params, extra]
    steps:
      - kernel.compile: {builtin: fill}
        as: image
      - hip.module_load_data: $image
        if: source == 'memory'
        as: module
      - hip.module_load: $image.path
        if: source == 'file'
        as: module
      - hip.module_get_function: {module: $module, name: absent}
        expect_status: hipErrorNotFound
      - hip.module_get_function: {module: $module, name: fill}
        as: fill
      - hip.malloc: 4000
        as: out
      - hip.module_launch_kernel:
          {function: $fill, grid: [2, 1], block: 32, args: [$out, 1.5, {uint64: 1000}], pass_as: $pass_as}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $out, value: 1.5}
      - hip.module_unload: $module
