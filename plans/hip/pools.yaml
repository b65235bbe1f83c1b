# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: hip-pools
description: Each call on a memory pool has its effect. ../mempool.yaml tests pools in depth.

params:
  absent: $len(machine.gpus)  # The first number that is no GPU's.

tests:
  - name: life-of-a-block
    description: A block counts as used until it is freed, and as reserved until a trim.
    requires: {pools: true}
    matrix:
      gpu: $machine.gpus
    device: $gpu
    steps:
      - hip.mem_pool_create:
        as: pool
      - hip.stream_create:
        as: stream
      - hip.malloc_from_pool_async: {size: 1MiB, pool: $pool, stream: $stream}
        as: block
      # After the first allocation, since ROCm 7 loses a threshold that is set before it.
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: release_threshold, value: 1GiB}
      - kernel.run: {builtin: fill, args: [$block, 7, 256], stream: $stream}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: "$block.slice(0, 1KiB)", value: 7}
      - hip.mem_pool_get_attribute: {pool: $pool, attribute: used_mem_current}
        as: used
      - assert: used == 1MiB
      - hip.free_async: {buffer: $block, stream: $stream}
      - hip.stream_synchronize: $stream
      - pool.stats: $pool
        as: freed
      - assert: [freed.used == 0, freed.used_high == 1MiB, freed.reserved >= 1MiB]
      - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: 0}
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: used_mem_high, value: 0}
      - pool.stats: $pool
        as: trimmed
      - assert: [trimmed.reserved == 0, trimmed.used_high == 0]

  - name: attributes-read-back
    requires: {pools: true}
    include:
      - {attribute: release_threshold, value: 5GiB}
      - {attribute: reuse_follow_event_dependencies, value: 0}
      - {attribute: reuse_allow_opportunistic, value: 0}
      - {attribute: reuse_allow_internal_dependencies, value: 0}
    steps:
      - hip.mem_pool_create:
        as: pool
      - hip.mem_pool_get_attribute: {pool: $pool, attribute: $attribute}
        as: before
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: $attribute, value: $value}
      - hip.mem_pool_get_attribute: {pool: $pool, attribute: $attribute}
        as: after
      - assert: before != after == value

  - name: destroy-gives-memory-back
    requires: {pools: true}
    exclusive: true
    steps:
      - hip.mem_pool_create:
        as: pool
      - hip.malloc_from_pool_async: {size: 64MiB, pool: $pool, stream: null}
        as: block
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: release_threshold, value: 1GiB}
      - hip.free_async: {buffer: $block, stream: null}
      - hip.device_synchronize:
      - hip.mem_get_info:
        as: before
      - hip.mem_pool_destroy: $pool
      - hip.mem_get_info:
        as: after
      - assert: after.free >= before.free + 64MiB

  - name: current-pool
    description: hip.malloc_async takes from the pool that was set, and otherwise from the default.
    requires: {pools: true}
    steps:
      - hip.device_get_default_mem_pool:
        as: default_pool
      - hip.device_get_mem_pool:
        as: current
      - assert: current == default_pool != null
      - hip.malloc_async: {size: 1MiB, stream: null}
      - hip.mem_pool_create:
        as: pool
      - hip.device_set_mem_pool: $pool
      - hip.device_get_mem_pool:
        as: current
      - assert: current == pool
      - hip.malloc_async: {size: 2MiB, stream: null}
        as: block
      - hip.stream_synchronize: null
      - pool.stats: $default_pool
        as: first
      - pool.stats: $pool
        as: second
      - assert: [first.used == 1MiB, second.used == 2MiB]
      - hip.free_async: {buffer: $block, stream: null}
      - hip.stream_synchronize: null
      - hip.mem_pool_destroy: $pool
      - hip.device_get_mem_pool:
        as: current
      - assert: {that: current == default_pool, message: the destroyed pool is still the current one}
      - hip.mem_pool_destroy: $default_pool
        expect_status: hipErrorInvalidValue
      - hip.device_set_mem_pool: null
        expect_status: hipErrorInvalidValue
      - hip.malloc_async: {buffer: null, size: 4, stream: null}
        expect_status: hipErrorInvalidValue

  - name: own-gpu-has-access
    requires: {pools: true}
    steps:
      - hip.mem_pool_create:
        as: pool
      - hip.mem_pool_set_access: {pool: $pool, access: {location: {id: 0}, flags: read_write}}
      - hip.mem_pool_get_access: $pool
        as: access
      - assert: access == 'read_write'
      - hip.mem_pool_set_access: {pool: $pool, access: {location: {id: $absent}}}
        expect_status: [hipErrorInvalidValue, hipErrorInvalidDevice]
      - hip.mem_pool_get_access: {pool: $pool, location: {id: $absent}}
        expect_status: [hipErrorInvalidValue, hipErrorInvalidDevice]

  - name: peer-is-given-access
    requires: {pools: true, gpus: 2}
    steps:
      - hip.device_can_access_peer: {device: 1, peer: 0}
        as: can
      - skip: GPU 1 cannot reach GPU 0
        if: not can
      - hip.mem_pool_create:
        as: pool
      - hip.mem_pool_get_access: {pool: $pool, location: {id: 1}}
        as: before
      - hip.mem_pool_set_access: {pool: $pool, access: {location: {id: 1}, flags: read_write}}
      - hip.mem_pool_get_access: {pool: $pool, location: {id: 1}}
        as: after
      - assert: [before == 'none', after == 'read_write']
      - hip.malloc_from_pool_async: {size: 1KiB, pool: $pool, stream: null}
        as: block
      - hip.stream_synchronize: null
      - hip.set_device: 1
      - kernel.run: {builtin: fill, args: [$block, 7, 256]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $block, value: 7}

  - name: bad-arguments-are-refused
    tags: [negative]
    requires: {pools: true}
    steps:
      - hip.mem_pool_create:
        as: pool
      - hip.mem_pool_create: {device: $absent}
        expect_status: &no-gpu [hipErrorInvalidValue, hipErrorInvalidDevice]
      - hip.device_get_default_mem_pool: $absent
        expect_status: *no-gpu
      - hip.mem_pool_destroy: null
        expect_status: &invalid hipErrorInvalidValue
      - hip.mem_pool_trim_to: {pool: null, min_bytes_to_hold: 0}
        expect_status: *invalid
      - hip.mem_pool_get_attribute: {pool: null, attribute: release_threshold}
        expect_status: *invalid
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: used_mem_current, value: 0}
        expect_status: *invalid
        label: a counter that can only be read
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: used_mem_high, value: 1}
        expect_status: *invalid
        label: a high-water mark can only be set to 0
      - hip.malloc_from_pool_async: {size: 4, pool: null, stream: null}
        expect_status: *invalid
      - hip.device_get_mem_pool: $absent
        expect_status: *no-gpu
