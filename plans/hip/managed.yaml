name: hip-managed
description: Managed memory, its advice and its prefetches.

params:
  cpu: -1      # hipCpuDeviceId
  nowhere: -2  # hipInvalidDeviceId

procedures:
  expect_range:
    params: [buffer, attribute, wanted]
    steps:
      - hip.mem_range_get_attribute: {attribute: $attribute, buffer: $buffer}
        as: found
      - assert: found == wanted
        label: $attribute

tests:
  - name: the-host-and-every-gpu-share-it
    matrix:
      gpu: $machine.gpus
      flags: [global, host]
    steps:
      - {hip.malloc_managed: {size: 4KiB, flags: $flags}, as: buffer}
      - {hip.pointer_get_attributes: $buffer, as: found}
      - assert: found.type == 'managed' and found.is_managed
      - hip.set_device: $gpu
      - {hip.device_get_attribute: concurrent_managed_access, as: concurrent}
      - {skip: "this GPU reaches only memory that is attached to it", if: "not concurrent and flags == 'host'"}
      - {hip.malloc_managed: 4KiB, as: sum}
      - buffer.fill: {buffer: $buffer, ramp: {start: 0, step: 1}}
      - kernel.run: {builtin: add, args: [$buffer, $buffer, $sum, 1024]}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $sum, ramp: {start: 0, step: 2}}

  - name: copies-and-memsets-reach-it
    steps:
      - {hip.malloc_managed: 4099, as: a}
      - {hip.malloc_managed: 4099, as: b}
      - {hip.malloc: 4099, as: device}
      - hip.memset: {buffer: $a, byte: 7}
      - hip.memcpy: {dst: $device, src: $a}
      - hip.memcpy: {dst: $b, src: $device}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $b, byte: 7}

  - name: advice-is-set-and-unset
    include:
      - {advice: read_mostly, device: 0, set: true, unset: false}
      - {advice: preferred_location, device: 0, set: 0, unset: $nowhere}
      - {advice: preferred_location, device: $cpu, set: $cpu, unset: $nowhere}
      - {advice: accessed_by, device: 0, set: [0], unset: []}
    steps:
      - {hip.malloc_managed: 64KiB, as: buffer}
      - hip.mem_advise: {buffer: $buffer, advice: '$f"set_{advice}"', device: $device}
      - call: {procedure: expect_range, with: {buffer: $buffer, attribute: $advice, wanted: $set}}
      - hip.mem_advise: {buffer: $buffer, advice: '$f"unset_{advice}"', device: $device}
      - call: {procedure: expect_range, with: {buffer: $buffer, attribute: $advice, wanted: $unset}}

  - name: advice-holds-only-for-its-range
    steps:
      - {hip.malloc_managed: 4MiB, as: whole}
      - let: {first: "$whole.slice(0, 2MiB)", second: "$whole.slice(2MiB, 2MiB)"}
      - hip.mem_advise: {buffer: $first, advice: set_read_mostly}
      - call: {procedure: expect_range, with: {buffer: $first, attribute: read_mostly, wanted: true}}
      - call: {procedure: expect_range, with: {buffer: $second, attribute: read_mostly, wanted: false}}
      - call: {procedure: expect_range, with: {buffer: $whole, attribute: read_mostly, wanted: false}}

  - name: coarse-grain-is-set-and-unset
    requires: {vendor: amd}
    steps:
      - {hip.malloc_managed: 64KiB, as: buffer}
      - hip.mem_advise: {buffer: $buffer, advice: set_coarse_grain}
      - call:
          {procedure: expect_range, with: {buffer: $buffer, attribute: coherency_mode, wanted: coarse_grain}}
      - hip.mem_advise: {buffer: $buffer, advice: unset_coarse_grain}
      - call:
          {procedure: expect_range, with: {buffer: $buffer, attribute: coherency_mode, wanted: fine_grain}}

  - name: a-prefetch-is-recorded-and-keeps-the-data
    matrix: {gpu: $machine.gpus}
    device: $gpu
    steps:
      - {hip.malloc_managed: 64KiB, as: buffer}
      - buffer.fill: {buffer: $buffer, seed: 1}
      - {hip.stream_create: , as: stream}
      - repeat:
          for: place
          in: [$gpu, $cpu]
          steps:
            - hip.mem_prefetch_async: {buffer: $buffer, device: $place, stream: $stream}
            - hip.stream_synchronize: $stream
            - call:
                procedure: expect_range
                with: {buffer: $buffer, attribute: last_prefetch_location, wanted: $place}
            - buffer.expect: {buffer: $buffer, seed: 1}

  - name: several-attributes-at-once
    steps:
      - {hip.malloc_managed: 64KiB, as: buffer}
      - hip.mem_advise: {buffer: $buffer, advice: set_read_mostly}
      - hip.mem_advise: {buffer: $buffer, advice: set_preferred_location, device: $cpu}
      - hip.mem_prefetch_async: {buffer: $buffer, device: 0}
      - hip.device_synchronize:
      - hip.mem_range_get_attributes:
          buffer: $buffer
          attributes: [read_mostly, preferred_location, last_prefetch_location]
        as: found
      - assert: found.read_mostly and found.preferred_location == cpu
      - assert: found.last_prefetch_location == 0
      - {hip.mem_range_get_attributes: {buffer: $buffer, attributes: [accessed_by]}, as: found}
      - assert: found.accessed_by == []

  - name: attached-memory-is-used-by-its-stream
    matrix: {flags: [single, global]}
    steps:
      - {hip.malloc_managed: {size: 4KiB, flags: host}, as: buffer}
      - buffer.fill: {buffer: $buffer, byte: 0}
      - {hip.stream_create: , as: stream}
      - hip.stream_attach_mem_async: {stream: $stream, buffer: $buffer, flags: $flags}
      - hip.memset_async: {buffer: $buffer, byte: 7, stream: $stream}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $buffer, byte: 7}

  - name: refusals
    let: {refused: hipErrorInvalidValue, missing: $len(machine.gpus)}
    steps:
      - {hip.malloc_managed: {size: 4KiB, flags: single}, expect_status: $refused}
      - {hip.malloc_managed: {size: 4KiB, buffer: null}, expect_status: $refused}
      - {hip.malloc_managed: 4KiB, as: buffer}
      - {hip.mem_advise: {buffer: null, size: 4KiB, advice: set_read_mostly}, expect_status: $refused}
      - {hip.mem_advise: {buffer: $buffer, size: 0, advice: set_read_mostly}, expect_status: $refused}
      - hip.mem_advise: {buffer: $buffer, advice: set_preferred_location, device: $missing}
        expect_status: [hipErrorInvalidDevice, $refused]
      - {hip.mem_prefetch_async: {buffer: null, size: 4KiB}, expect_status: $refused}
      - hip.mem_prefetch_async: {buffer: $buffer, device: $missing}
        expect_status: [hipErrorInvalidDevice, $refused]
      - hip.mem_range_get_attribute: {attribute: read_mostly, buffer: $buffer, value_size: 2}
        expect_status: $refused
      - {hip.mem_range_get_attributes: {attributes: [], buffer: $buffer}, expect_status: $refused}
      - {hip.stream_create: , as: stream}
      - {hip.stream_attach_mem_async: {stream: $stream, buffer: null}, expect_status: $refused}
      # The null stream cannot have memory to itself.
      - hip.stream_attach_mem_async: {stream: null, buffer: $buffer, flags: single}
        expect_status: $refused
