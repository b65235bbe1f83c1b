name: hip-pointers
description: What the runtime knows of a pointer.

tests:
  - name: the-type-is-the-allocators
    matrix: {kind: [device, managed, pinned, registered, pageable]}
    let:
      type: "${'pinned': 'host', 'registered': 'host', 'pageable': 'unregistered'}.get(kind, kind)"
    steps:
      - buffer.alloc: {size: 4KiB, kind: $kind}
        as: buffer
      - {hip.pointer_get_attributes: $buffer, as: found}
      - assert: found.type == type and found.is_managed == (kind == 'managed')

  - name: device-memory-names-its-gpu
    matrix: {gpu: $machine.gpus}
    device: $gpu
    steps:
      - {hip.malloc: 4KiB, as: buffer}
      - hip.set_device: 0
      - {hip.pointer_get_attributes: $buffer, as: found}
      - assert: found.type == 'device' and found.device == gpu
      - hip.pointer_get_attribute: {attribute: device_ordinal, buffer: $buffer}
        as: ordinal
      - assert: ordinal == gpu

  - name: an-inner-pointer-leads-to-its-allocation
    steps:
      - {hip.malloc: 2MiB, as: whole}
      - let: {part: "$whole.slice(1000, 24)"}
      - let:
          expected:
            memory_type: device
            device_pointer: $part.address
            range_start_addr: $whole.address
            range_size: $whole.size
            is_managed: false
            mapped: true
      - repeat:
          for: attribute
          in: $expected.keys()
          steps:
            - hip.pointer_get_attribute: {attribute: $attribute, buffer: $part}
              as: value
            - assert: value == expected[attribute]
      - hip.drv_pointer_get_attributes: {attributes: $expected.keys(), buffer: $part}
        as: values
      - assert: values == expected
      - {hip.mem_get_address_range: $part, as: found}
      - assert: found.size == whole.size and found.base.address == whole.address

  - name: the-size-is-the-allocations
    requires: {vendor: amd}
    matrix: {size: [1, 4097]}
    steps:
      - {hip.malloc: $size, as: buffer}
      - {hip.mem_ptr_get_info: $buffer, as: found}
      - assert: found == size
      - buffer.alloc: {size: 4KiB, kind: pageable}
        as: pageable
      - {hip.mem_ptr_get_info: $pageable, expect_status: hipErrorInvalidValue}

  - name: each-allocation-has-its-own-id
    steps:
      - repeat:
          in: [1, 2, 3]
          steps:
            - {hip.malloc: 4KiB, as: buffer}
            - hip.pointer_get_attribute: {attribute: buffer_id, buffer: $buffer}
              as: id
            - hip.free: $buffer
          result: $id
        as: ids
      - assert: len(set(ids)) == 3

  - name: sync-memops-reads-back
    steps:
      - {hip.malloc: 2MiB, as: buffer}
      - repeat:
          for: wanted
          in: [true, false]
          steps:
            - hip.pointer_set_attribute: {attribute: sync_memops, value: $wanted, buffer: $buffer}
            - hip.pointer_get_attribute: {attribute: sync_memops, buffer: $buffer}
              as: found
            - assert: found == wanted

  - name: refusals
    steps:
      - {hip.malloc: 4KiB, as: buffer}
      - buffer.alloc: {size: 4KiB, kind: pageable}
        as: pageable
      - hip.pointer_get_attributes: {buffer: $buffer, attributes: null}
        expect_status: hipErrorInvalidValue
      - hip.pointer_get_attribute: {attribute: memory_type, buffer: $pageable}
        expect_status: hipErrorInvalidValue
      - hip.pointer_get_attribute: {attribute: 999, buffer: $buffer}
        expect_status: hipErrorInvalidValue
      - hip.drv_pointer_get_attributes: {attributes: [range_size], buffer: $buffer, results: null}
        expect_status: hipErrorInvalidValue
      - hip.pointer_set_attribute: {attribute: range_size, value: 1, buffer: $buffer}
        expect_status: hipErrorInvalidValue
      - {hip.mem_get_address_range: $pageable, expect_status: hipErrorNotFound}
