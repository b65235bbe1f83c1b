name: hip-memory
description: Device memory, pinned memory and registered memory.

procedures:
  pinned:
    description: Pinned memory from one of the four calls that allocate it.
    params: [call, size]
    steps:
      - {hip.host_malloc: $size, as: buffer, if: call == 'host_malloc'}
      - {hip.host_alloc: $size, as: buffer, if: call == 'host_alloc'}
      - {hip.malloc_host: $size, as: buffer, if: call == 'malloc_host'}
      - {hip.mem_alloc_host: $size, as: buffer, if: call == 'mem_alloc_host'}
    result: $buffer
  expect_gpu_writes:
    description: What the GPU writes at its own address for host memory, the host reads.
    params: [buffer]
    steps:
      - buffer.fill: {buffer: $buffer, byte: 0}
      - hip.host_get_device_pointer: $buffer
        as: alias
      - hip.memset: {buffer: $alias, byte: 0x5a}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $buffer, byte: 0x5a}
  expect_forgotten:
    params: [buffer]
    steps:
      - hip.pointer_get_attributes: $buffer
        expect_status: success
        as: found
      - assert: found.type == 'unregistered'

tests:
  - name: device-allocations-are-aligned-and-apart
    matrix: {size: [1, 4097, 2MiB]}
    steps:
      - {hip.malloc: $size, as: a}
      - {hip.malloc: $size, as: b}
      - assert: a.address % 256 == 0 and b.address % 256 == 0
      - assert: abs(a.address - b.address) >= size
      - buffer.fill: {buffer: $a, seed: 1}
      - buffer.fill: {buffer: $b, seed: 2}
      - buffer.expect: {buffer: $a, seed: 1}
      - buffer.expect: {buffer: $b, seed: 2}

  - name: free-memory-falls-and-comes-back
    exclusive: true  # The count is the whole GPU's.
    steps:
      - {hip.malloc: 64MiB, as: buffer}
      - {hip.mem_get_info: , as: held}
      - hip.free: $buffer
      - {hip.mem_get_info: , as: freed}
      - assert: 0 < held.free < held.total == freed.total
      - assert: freed.free - held.free >= 64MiB

  - name: nothing-is-a-null-pointer
    steps:
      - {hip.malloc: 0, as: device}
      - {hip.host_malloc: 0, as: pinned}
      - assert: device.address == 0 and pinned.address == 0
      - {hip.free: null, expect_status: success}
      - {hip.host_free: null, expect_status: success}

  - name: special-device-memory
    requires: {vendor: amd}
    matrix: {flags: [default, fine_grained, uncached]}
    steps:
      - hip.ext_malloc_with_flags: {size: 4KiB, flags: $flags}
        as: buffer
      - {hip.pointer_get_attributes: $buffer, as: found}
      - assert: found.type == 'device'
      - buffer.fill: {buffer: $buffer, seed: 1}
      - buffer.expect: {buffer: $buffer, seed: 1}

  - name: special-device-memory-refusals
    requires: {vendor: amd}
    steps:
      - hip.ext_malloc_with_flags: {size: 4KiB, flags: 0xff}
        expect_status: hipErrorInvalidValue
      - hip.ext_malloc_with_flags: {size: 4KiB, buffer: null}
        expect_status: hipErrorInvalidValue

  - name: pinned-memory-is-reached-by-the-gpu
    matrix: {call: [host_malloc, host_alloc, malloc_host, mem_alloc_host]}
    steps:
      - call: {procedure: pinned, with: {call: $call, size: 4KiB}}
        as: buffer
      - {hip.pointer_get_attributes: $buffer, as: found}
      - assert: found.type == 'host'
      - call: {procedure: expect_gpu_writes, with: {buffer: $buffer}}

  - name: pinned-memory-keeps-its-flags
    matrix:
      flags: [[portable], [mapped], [write_combined], [portable, mapped, write_combined]]
    steps:
      - hip.host_malloc: {size: 4KiB, flags: $flags}
        as: buffer
      - {hip.host_get_flags: $buffer, as: found}
      # CUDA adds `mapped`, since it maps all pinned memory.
      - assert: all(has_flag(found, flag) for flag in flags)
      - assert: has_flag(found, 'write_combined') == ('write_combined' in flags)

  - name: registered-memory-is-pinned-until-unregistered
    matrix: {flags: [default, mapped, portable]}
    steps:
      - buffer.alloc: {size: 64KiB, kind: pageable}
        as: buffer
      - buffer.fill: {buffer: $buffer, seed: 1}
      - hip.host_register: {buffer: $buffer, flags: $flags}
      - buffer.expect: {buffer: $buffer, seed: 1}
      - {hip.pointer_get_attributes: $buffer, as: found}
      - assert: found.type == 'host'
      - call: {procedure: expect_gpu_writes, with: {buffer: $buffer}}
      - hip.host_unregister: $buffer
      - call: {procedure: expect_forgotten, with: {buffer: $buffer}}
      - buffer.expect: {buffer: $buffer, byte: 0x5a}

  - name: freed-memory-is-forgotten
    steps:
      - {hip.malloc: 4MiB, as: buffer}
      - hip.free: $buffer
      - call: {procedure: expect_forgotten, with: {buffer: $buffer}}
      - {hip.free: $buffer, expect_status: hipErrorInvalidValue}
      - {hip.host_malloc: 4MiB, as: buffer}
      - hip.host_free: $buffer
      - call: {procedure: expect_forgotten, with: {buffer: $buffer}}
      - {hip.host_free: $buffer, expect_status: hipErrorInvalidValue}
      - {hip.malloc_host: 4MiB, as: buffer}
      - hip.free_host: $buffer
      - call: {procedure: expect_forgotten, with: {buffer: $buffer}}
      - {hip.free_host: $buffer, expect_status: hipErrorInvalidValue}

  - name: more-than-the-gpu-has-is-refused
    steps:
      - hip.malloc: $(2 * machine.gpu(0).total_bytes)
        expect_status: hipErrorOutOfMemory

  - name: null-outputs-are-refused
    steps:
      - {hip.malloc: {size: 4, buffer: null}, expect_status: hipErrorInvalidValue}
      - {hip.host_malloc: {size: 4, buffer: null}, expect_status: hipErrorInvalidValue}
      - {hip.host_alloc: {size: 4, buffer: null}, expect_status: hipErrorInvalidValue}
      - {hip.malloc_host: {size: 4, buffer: null}, expect_status: hipErrorInvalidValue}
      - {hip.mem_alloc_host: {size: 4, buffer: null}, expect_status: hipErrorInvalidValue}

  - name: memory-that-is-not-pinned-is-refused
    steps:
      - buffer.alloc: {size: 4KiB, kind: pageable}
        as: pageable
      - {hip.host_get_flags: $pageable, expect_status: hipErrorInvalidValue}
      - {hip.host_get_device_pointer: $pageable, expect_status: hipErrorInvalidValue}
      - {hip.host_unregister: $pageable, expect_status: hipErrorHostMemoryNotRegistered}
      - {hip.host_register: {buffer: $pageable, size: 0}, expect_status: hipErrorInvalidValue}
      - {hip.host_register: {buffer: null, size: 4KiB}, expect_status: hipErrorInvalidValue}
      - {hip.free: $pageable, expect_status: hipErrorInvalidValue}
      - {hip.host_free: $pageable, expect_status: hipErrorInvalidValue}
