# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: hip-virtual-memory
description: Addresses and physical memory are made apart, mapped together, shared and given back.

params:
  # A multiple of the granularity on every GPU so far. The first test checks that.
  chunk: 2MiB
  # Large enough to show in the GPU's free memory.
  large: 64MiB
  rocm_6_3: $(machine.vendor == 'amd' and machine.runtime_version[:2] == [6, 3])

procedures:
  map:
    description: Map physical memory at these addresses, for the current GPU to read and write.
    params: [buffer, handle]
    steps:
      - hip.mem_map: {buffer: $buffer, handle: $handle}
      - hip.mem_set_access: $buffer

  new-mapping:
    description: The same, at fresh addresses.
    params: [handle, size]
    steps:
      - {hip.mem_address_reserve: $size, as: buffer}
      - call: {procedure: map, with: {buffer: $buffer, handle: $handle}}
    result: $buffer

  free-bytes:
    steps:
      - {hip.mem_get_info: , as: memory}
    result: $memory.free

tests:
  - name: granularity
    steps:
      - {hip.mem_get_allocation_granularity: , as: minimum}
      - {hip.mem_get_allocation_granularity: {option: recommended}, as: recommended}
      - assert: minimum >= 4096
      - assert: [chunk % minimum == 0, recommended >= minimum, recommended % minimum == 0]

  - name: mapped-memory-holds-data
    matrix: {chunks: [1, 3]}
    steps:
      - let: {size: $(chunks * chunk)}
      - {hip.mem_create: $size, as: physical}
      - {call: {procedure: new-mapping, with: {handle: $physical, size: $size}}, as: buffer}
      - buffer.fill: {buffer: $buffer, seed: 1}
      - {hip.malloc: $size, as: copy}
      - hip.memcpy: {dst: $copy, src: $buffer}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $copy, seed: 1}

  - name: reservations-are-aligned-and-apart
    matrix: {alignment: [0, 2MiB, 1GiB]}
    xfail:
      if: rocm_6_3 and alignment > chunk
      reason: ROCm 6.3 ignores the alignment
      match: max(alignment, 4096)
    steps:
      - {hip.mem_address_reserve: {size: $chunk, alignment: $alignment}, as: first}
      - {hip.mem_address_reserve: {size: $chunk, alignment: $alignment}, as: second}
      - assert:
          - first.address % max(alignment, 4096) == 0
          - second.address % max(alignment, 4096) == 0
          - abs(first.address - second.address) >= chunk

  - name: freed-addresses-can-be-reserved-again
    steps:
      - {hip.mem_address_reserve: 1GiB, as: first}
      - hip.mem_address_free: $first
      - {hip.mem_address_reserve: {size: 1GiB, address: $first.address}, as: second}
      - assert: second.address == first.address

  - name: two-mappings-of-one-allocation-see-the-same-data
    steps:
      - {hip.mem_create: $chunk, as: physical}
      - {call: {procedure: new-mapping, with: {handle: $physical, size: $chunk}}, as: first}
      - {call: {procedure: new-mapping, with: {handle: $physical, size: $chunk}}, as: second}
      - buffer.fill: {buffer: $first, seed: 2}
      - buffer.expect: {buffer: $second, seed: 2}

  - name: data-follows-the-physical-memory-when-mappings-change
    steps:
      - {hip.mem_address_reserve: $chunk, as: buffer}
      - repeat:
          for: seed
          in: [3, 4]
          steps:
            - {hip.mem_create: $chunk, as: physical}
            - call: {procedure: map, with: {buffer: $buffer, handle: $physical}}
            - buffer.fill: {buffer: $buffer, seed: $seed}
            - hip.mem_unmap: $buffer
          result: {handle: $physical, seed: $seed}
        as: filled
      - repeat:
          for: each
          in: $filled
          steps:
            - call: {procedure: map, with: {buffer: $buffer, handle: $each.handle}}
            - buffer.expect: {buffer: $buffer, seed: $each.seed}
            - hip.mem_unmap: $buffer

  - name: a-kernel-runs-across-two-allocations
    description: This is how a buffer grows without being copied.
    steps:
      - {hip.mem_address_reserve: $(2 * chunk), as: buffer}
      - repeat:
          for: offset
          in: [0, $chunk]
          steps:
            - {hip.mem_create: $chunk, as: physical}
            - hip.mem_map: {buffer: "$buffer.slice(offset, chunk)", handle: $physical}
      - hip.mem_set_access: $buffer
      - kernel.run: {builtin: fill, args: ["$buffer.slice(chunk - 256, 512)", 7, 128]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: "$buffer.slice(chunk - 256, 256)", value: 7}
      - buffer.expect: {buffer: "$buffer.slice(chunk, 256)", value: 7}

  - name: access-reads-back
    steps:
      - {hip.mem_create: $chunk, as: physical}
      - {hip.mem_address_reserve: $chunk, as: buffer}
      - hip.mem_map: {buffer: $buffer, handle: $physical}
      - {hip.mem_get_access: $buffer, as: at_first}
      - assert: at_first == 'none'
      - repeat:
          for: flags
          in: [read_write, read, read_write]
          steps:
            - hip.mem_set_access: {buffer: $buffer, access: {flags: $flags}}
            - {hip.mem_get_access: $buffer, as: found}
            - assert: found == flags

  - name: a-peer-that-is-given-access-sees-the-data
    requires: {gpus: 2}
    steps:
      - {hip.device_can_access_peer: {device: 1, peer: 0}, as: can_access}
      - {skip: GPU 1 cannot reach GPU 0's memory, if: not can_access}
      - {hip.mem_create: $chunk, as: physical}
      - {call: {procedure: new-mapping, with: {handle: $physical, size: $chunk}}, as: own}
      - buffer.fill: {buffer: $own, seed: 5}
      - {hip.mem_address_reserve: $chunk, as: peers}
      - hip.mem_map: {buffer: $peers, handle: $physical}
      - hip.mem_set_access: {buffer: $peers, access: {location: {id: 1}}}
      - {hip.mem_get_access: {buffer: $peers, location: {id: 0}}, as: owners_access}
      - assert: owners_access == 'none'
      - hip.set_device: 1
      - {hip.malloc: 4KiB, as: copy}
      - kernel.run: {builtin: copy, args: [$peers, $copy, 1024]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $copy, same_as: "$own.slice(0, 4096)"}

  - name: memory-comes-back-after-its-last-handle-and-mapping
    exclusive: true
    matrix: {released: [after-unmapping, while-mapped]}
    steps:
      - {hip.mem_create: $large, as: physical}
      - {call: {procedure: new-mapping, with: {handle: $physical, size: $large}}, as: buffer}
      - buffer.fill: {buffer: "$buffer.slice(0, 4096)", byte: 6}
      - {call: free-bytes, as: before}
      - {hip.mem_release: $physical, if: released == 'while-mapped'}
      - buffer.expect: {buffer: "$buffer.slice(0, 4096)", byte: 6}
      - hip.mem_unmap: $buffer
      - {hip.mem_release: $physical, if: released == 'after-unmapping'}
      - {call: free-bytes, as: after}
      - assert: after - before >= large // 2

  - name: properties-read-back
    matrix: {gpu: $machine.gpus, handle_types: [0, 1]}
    steps:
      - hip.mem_create:
          size: $chunk
          properties: {location: {id: $gpu}, requested_handle_types: $handle_types}
        as: physical
      - {hip.mem_get_allocation_properties_from_handle: $physical, as: found}
      - assert:
          - found.type == 'pinned'
          - found.location.type == 'device'
          - found.location.id == gpu
          - found.requested_handle_types == handle_types

  - name: a-retained-handle-names-the-same-memory
    steps:
      - {hip.mem_create: $chunk, as: physical}
      - {call: {procedure: new-mapping, with: {handle: $physical, size: $chunk}}, as: first}
      - buffer.fill: {buffer: $first, seed: 7}
      - {hip.mem_retain_allocation_handle: $first, as: retained}
      - {call: {procedure: new-mapping, with: {handle: $retained, size: $chunk}}, as: second}
      - buffer.expect: {buffer: $second, seed: 7}

  - name: a-retained-handle-keeps-the-memory
    exclusive: true
    xfail:
      if: rocm_6_3
      reason: ROCm 6.3 does not count a retained handle, so it is left dangling
      match: before - after
    steps:
      - {call: free-bytes, as: before}
      - {hip.mem_create: $large, as: physical}
      - {call: {procedure: new-mapping, with: {handle: $physical, size: $large}}, as: buffer}
      - hip.mem_retain_allocation_handle: $buffer
      - hip.mem_unmap: $buffer
      - hip.mem_release: $physical
      - {call: free-bytes, as: after}
      - assert: before - after >= large // 2

  - name: another-process-maps-exported-memory
    requires: {os: linux}
    steps:
      - hip.mem_create: {size: $chunk, properties: {requested_handle_types: posix_file_descriptor}}
        as: physical
      - {call: {procedure: new-mapping, with: {handle: $physical, size: $chunk}}, as: buffer}
      - buffer.fill: {buffer: $buffer, seed: 8}
      - {hip.mem_export_to_shareable_handle: $physical, as: descriptor}
      - spawn:
          with: {descriptor: $descriptor}
          steps:
            - {hip.mem_import_from_shareable_handle: $descriptor, as: imported}
            - {call: {procedure: new-mapping, with: {handle: $imported, size: $chunk}}, as: shared}
            - buffer.expect: {buffer: $shared, seed: 8}
            - buffer.fill: {buffer: $shared, seed: 9}
      - buffer.expect: {buffer: $buffer, seed: 9}

  - name: bad-arguments-are-refused
    steps:
      - {hip.mem_get_allocation_granularity: {option: 7}, expect_status: hipErrorInvalidValue}
      - hip.mem_create: {size: $chunk, properties: {type: invalid}}
        expect_status: hipErrorInvalidValue
      - {hip.mem_create: 0, expect_status: hipErrorInvalidValue}
      - {hip.mem_create: $(chunk + 1), expect_status: hipErrorInvalidValue}
      - {hip.mem_create: {size: $chunk, flags: 1}, expect_status: hipErrorInvalidValue}
      - {hip.mem_create: 64TiB, expect_status: hipErrorOutOfMemory}
      # ROCm 6 gives hipErrorOutOfMemory for these two, and CUDA hipErrorInvalidValue.
      - {hip.mem_address_reserve: 0, expect_status: any_error}
      - {hip.mem_address_reserve: {size: $chunk, alignment: 3}, expect_status: any_error}
      - {hip.mem_address_free: {buffer: null, size: 0}, expect_status: hipErrorInvalidValue}
      - {hip.mem_release: null, expect_status: hipErrorInvalidValue}
      - {hip.mem_get_allocation_properties_from_handle: null, expect_status: hipErrorInvalidValue}
      - {hip.mem_retain_allocation_handle: null, expect_status: hipErrorInvalidValue}
      - {hip.mem_export_to_shareable_handle: null, expect_status: hipErrorInvalidValue}
      - {hip.mem_import_from_shareable_handle: 0, expect_status: any_error}
      - {hip.mem_unmap: {buffer: null, size: 0}, expect_status: hipErrorInvalidValue}

  - name: addresses-with-no-memory-are-refused
    steps:
      - {hip.mem_create: $chunk, as: physical}
      - {hip.mem_address_reserve: $chunk, as: buffer}
      - {hip.mem_map: {buffer: $buffer, handle: null}, expect_status: hipErrorInvalidValue}
      - hip.mem_map: {buffer: $buffer, handle: $physical, flags: 1}
        expect_status: hipErrorInvalidValue
      - hip.mem_map: {buffer: $buffer, handle: $physical}
      - hip.mem_unmap: $buffer
      - {hip.mem_set_access: $buffer, expect_status: hipErrorInvalidValue}
      - {hip.mem_get_access: $buffer, expect_status: hipErrorInvalidValue}

  - name: mapped-addresses-cannot-be-mapped-again
    xfail:
      if: rocm_6_3
      reason: ROCm 6.3 reports success when the mapping fails
      match: the call succeeded
    steps:
      - {hip.mem_create: $chunk, as: physical}
      - {call: {procedure: new-mapping, with: {handle: $physical, size: $chunk}}, as: buffer}
      - {hip.mem_map: {buffer: $buffer, handle: $physical}, expect_status: any_error}
