# yaml-language-server: $schema=../schemas/plan.schema.json
version: 1
name: known-defects
description: Where ROCm breaks its word. Each test asserts the right behaviour, and is expected to fail.

params:
  - name: expect_fixed
    type: boolean
    default: false
    description: Drop every mark and judge any version, to ask whether a build has the fixes.
  - name: marked
    type: boolean
    default: $(machine.vendor == 'amd' and not expect_fixed)
    description: Whether the marks apply.
  - name: affected
    type: boolean
    default: $(marked and machine.runtime_version[:2] == [6, 3])
    description: Whether to expect the defects, which were seen on ROCm 6.3.3 over the emulator.
  - name: real
    type: boolean
    default: $(machine.backend != 'sim')
    description: Whether the runtime is real. The simulator has only the defects of pools.

defaults:
  skip:
    if: marked and real and not affected
    reason: nobody has looked on this version of HIP; judge it with --set expect_fixed=true

procedures:
  cached:
    description: A pool that may keep everything, and holds one free block.
    params: {size: , max_size: 0}
    steps:
      - hip.mem_pool_create: {max_size: $max_size}
        as: pool
      - hip.malloc_from_pool_async: {size: $size, pool: $pool, stream: null}
        as: block
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: release_threshold, value: 1TiB}
      - hip.free_async: {buffer: $block, stream: null}
      - hip.stream_synchronize: null
      - pool.stats: $pool
        as: stats
      - assert: [stats.used == 0, stats.reserved >= size]
    result: $pool

tests:
  - name: pool-keeps-its-cache
    description: A pool holds on to what was freed until it has more than its release threshold.
    tags: [pool]
    requires: {pools: true}
    matrix:
      freed: [own_block, plain_memory]
    skip:
      if: marked and not affected
      reason: nobody has looked on this version of HIP; judge it with --set expect_fixed=true
    xfail:
      if: affected
      match: released memory below its threshold
      reason: once a pool has more free bytes than used ones, a free on its GPU empties it
    steps:
      - call: {procedure: cached, with: {size: 32MiB}}
        as: pool
      - when:
          condition: freed == 'own_block'
          steps:
            # Too large for the cached block.
            - hip.malloc_from_pool_async: {size: 33MiB, pool: $pool, stream: null}
              as: first
            - hip.malloc_from_pool_async: {size: 33MiB, pool: $pool, stream: null}
              as: last
      - hip.malloc: 4KiB
        as: plain
      - pool.stats: $pool
        as: before
      - when:
          condition: freed == 'own_block'
          steps:
            - hip.free_async: {buffer: $first, stream: null}
            - hip.stream_synchronize: null
            - hip.free_async: {buffer: $last, stream: null}
            - hip.stream_synchronize: null
          else:
            - hip.free: $plain
      - pool.stats: $pool
        as: after
      - assert:
          that: after.reserved == before.reserved
          message: the pool released memory below its threshold

  - name: threshold-of-a-new-pool
    description: A release threshold holds when it is set before the pool's first allocation.
    tags: [pool]
    requires: {pools: true}
    xfail:
      if: marked and machine.runtime_version >= [7]
      match: released memory below its threshold
      reason: by its source, ROCm 7's allocator gives a threshold only to heaps that already exist
    steps:
      - hip.mem_pool_create:
        as: pool
      - hip.mem_pool_set_attribute: {pool: $pool, attribute: release_threshold, value: 1TiB}
      - hip.malloc_from_pool_async: {size: 64MiB, pool: $pool, stream: null}
        as: block
      - hip.free_async: {buffer: $block, stream: null}
      - hip.stream_synchronize: null
      - pool.stats: $pool
        as: stats
      - assert: {that: stats.reserved >= 64MiB, message: the pool released memory below its threshold}

  - name: trim-keeps-its-minimum
    description: After a trim, a pool that had min_bytes_to_hold still has at least that.
    tags: [pool]
    requires: {pools: true}
    skip:
      if: marked and not affected
      reason: nobody has looked on this version of HIP; judge it with --set expect_fixed=true
    xfail:
      if: affected
      match: the trim kept too little
      reason: a trim drops whole blocks until it is at or below the minimum
    steps:
      - call: {procedure: cached, with: {size: 64MiB}}
        as: pool
      - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: 40MiB}
      - pool.stats: $pool
        as: stats
      - assert: {that: stats.reserved >= 40MiB, message: the trim kept too little}

  - name: emptied-pool-has-room
    description: A pool's maximum size limits what it holds, not what it once held.
    tags: [pool]
    requires: {pools: true}
    skip:
      if: marked and not affected
      reason: nobody has looked on this version of HIP; judge it with --set expect_fixed=true
    xfail:
      if: affected
      match: the second block
      reason: the maximum size is counted from the pool's high-water mark
    steps:
      - call: {procedure: cached, with: {size: 160MiB, max_size: 256MiB}}
        as: pool
      - hip.mem_pool_trim_to: {pool: $pool, min_bytes_to_hold: 0}
      - hip.malloc_from_pool_async: {size: 160MiB, pool: $pool, stream: null}
        label: the second block

  - name: used-bytes-are-those-asked-for
    description: A pool's used bytes are those that the application has.
    tags: [pool]
    requires: {pools: true}
    skip:
      if: marked and not affected
      reason: nobody has looked on this version of HIP; judge it with --set expect_fixed=true
    xfail:
      if: affected
      match: the pool miscounts
      reason: a reused block counts whole, however little of it was asked for
    steps:
      - call: {procedure: cached, with: {size: 64MiB}}
        as: pool
      - hip.malloc_from_pool_async: {size: 2KiB, pool: $pool, stream: null}
      - pool.stats: $pool
        as: stats
      - assert: {that: stats.used == 2KiB, message: the pool miscounts the bytes in use}

  - name: registering-twice-is-refused
    description: A range that is registered cannot be registered again, whole or in part.
    tags: [registered, negative]
    matrix:
      again: [whole, part]
    xfail:
      if: affected and real
      match: the call succeeded
      reason: hipHostRegister does not look for an earlier registration
    steps:
      - buffer.alloc: {size: 1MiB, kind: registered}
        as: buffer
      - hip.host_register: $(buffer if again == 'whole' else buffer.slice(256KiB, 256KiB))
        expect_status: hipErrorHostMemoryAlreadyRegistered

  - name: wrong-free-is-refused
    description: hipFree refuses pinned memory, hipHostFree device memory, and both a pointer into a block.
    tags: [negative]
    matrix:
      call: [free, host_free]
      given: [other_kind, inner_pointer]
    xfail:
      if: affected and real
      match: the call succeeded
      reason: both calls free whichever block the pointer is in
    steps:
      - hip.malloc: 4MiB
        as: device
      - hip.host_malloc: 4MiB
        as: pinned
      - when:
          condition: call == 'free'
          steps:
            - hip.free: $(pinned if given == 'other_kind' else device.slice(4KiB, 4KiB))
              expect_status: [hipErrorInvalidValue, hipErrorInvalidDevicePointer]
          else:
            - hip.host_free: $(device if given == 'other_kind' else pinned.slice(4KiB, 4KiB))
              expect_status: hipErrorInvalidValue

  - name: peer-copy-waits-for-the-source
    description: hipMemcpyPeer takes its turn behind the source GPU's work, as CUDA's does.
    tags: [peer]
    requires: {gpus: 2}
    xfail:
      if: affected and real
      match: the copy overtook the kernel
      reason: when the destination is the current GPU, the copy waits for that GPU alone
    steps:
      - hip.malloc: 4KiB
        as: src
      - hip.set_device: 1
      - hip.malloc: 4KiB
        as: dst
      - buffer.fill: {buffer: $src, value: 1}
      - buffer.fill: {buffer: $dst, value: 0}
      - hip.set_device: 0
      - stream.hold: null
        as: hold
      - kernel.run: {builtin: fill, args: [$src, 2, 1024]}
      - hip.set_device: 1
      - hip.memcpy_peer: {dst: $dst, src: $src}
      # A copy that does not wait shows within milliseconds. The rest is for a busy machine.
      - repeat:
          in: $(200 if affected and real else 20)
          steps:
            - sleep: 50ms
            - buffer.expect: {buffer: $dst, value: 0}
              label: the copy overtook the kernel
      - stream.release: $hold
      - hip.device_synchronize:
      - buffer.expect: {buffer: $dst, value: 2}
        label: the copy overtook the kernel
