# yaml-language-server: $schema=../../schemas/plan.schema.json
version: 1
name: hip-streams
description: >-
  Streams keep their order, flags and priorities, and wait for what they should and nothing else.
  A held stream makes each order certain, so no case depends on timing.

params:
  amd: $(machine.vendor == 'amd')

procedures:
  zeros:
    description: 64 float32 zeros that the host and kernels both reach.
    steps:
      - hip.host_malloc: 256
        as: data
      - buffer.fill: {buffer: $data, byte: 0}
    result: $data

  runs-in-order:
    description: Work waits behind a hold, and then runs in the order that it was queued.
    params: [stream]
    steps:
      - call: zeros
        as: data
      - stream.hold: $stream
        as: hold
      - kernel.run: {builtin: fill, args: [$data, 3, 64], stream: $stream}
      - kernel.run: {builtin: add, args: [$data, $data, $data, 64], stream: $stream}
      - hip.stream_query: $stream
        expect_status: hipErrorNotReady
      - buffer.expect: {buffer: $data, value: 0}
      - stream.release: $hold
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $data, value: 6}
      - hip.stream_query: $stream
        expect_status: success

tests:
  - name: create
    matrix:
      gpu: $machine.gpus
    device: $gpu
    steps:
      - hip.stream_create:
        as: stream
      - call: {procedure: runs-in-order, with: {stream: $stream}}
      - hip.set_device: 0
      - hip.stream_get_device: $stream
        as: device
      - assert: device == gpu
      - hip.stream_destroy: $stream

  - name: built-in-streams
    matrix:
      stream: [null, per_thread]
    steps:
      - call: {procedure: runs-in-order, with: {stream: $stream}}
      - hip.stream_destroy: $stream
        expect_status: hipErrorInvalidHandle

  - name: flags
    description: The null stream waits for a blocking stream, and not for a non-blocking one.
    matrix:
      flags: [default, non_blocking]
    steps:
      # Another priority, so that it shares no hardware queue with the null stream.
      - hip.stream_create_with_priority: {flags: $flags, priority: -1}
        as: stream
      - hip.stream_create_with_flags: $flags
        as: plain
      - repeat:
          for: each
          in: [$stream, $plain]
          steps:
            - hip.stream_get_flags: $each
              as: found
            - assert: has_flag(found, flags)
      - call: zeros
        as: data
      - stream.hold: $stream
        as: hold
      - kernel.run: {builtin: fill, args: [$data, 1, 64]}
      - hip.stream_synchronize: null
        if: flags == 'non_blocking'
      - sleep: 20ms
      - buffer.expect: {buffer: $data, value: "$(1 if flags == 'non_blocking' else 0)"}
      - stream.release: $hold
      - hip.stream_synchronize: null
      - buffer.expect: {buffer: $data, value: 1}

  - name: synchronize-waits
    steps:
      - hip.stream_create:
        as: stream
      - call: zeros
        as: data
      - stream.hold: $stream
        as: hold
      - kernel.run: {builtin: fill, args: [$data, 7, 64], stream: $stream}
      - parallel:
          for: role
          in: [waits, releases]
          steps:
            - hip.stream_synchronize: $stream
              if: role == 'waits'
            - buffer.expect: {buffer: $data, value: 7}
              if: role == 'waits'
            - sleep: 50ms
              if: role == 'releases'
            - stream.release: $hold
              if: role == 'releases'

  - name: priorities
    description: A priority reads back, and one outside the range is moved to its nearer end.
    steps:
      - hip.device_get_stream_priority_range:
        as: range_of
      - assert: range_of.greatest < 0 <= range_of.least
      - repeat:
          for: asked
          in: [-100, $range_of.greatest, 0, $range_of.least, 100]
          steps:
            - hip.stream_create_with_priority: {priority: $asked}
              as: stream
            - hip.stream_get_priority: $stream
              as: priority
            - assert: priority == max(range_of.greatest, min(asked, range_of.least))
            - call: {procedure: runs-in-order, with: {stream: $stream}}
            - hip.stream_destroy: $stream

  - name: each-thread-has-its-own-stream
    threads: 2
    steps:
      - hip.stream_synchronize: per_thread
      - barrier:
      - stream.hold: per_thread
        if: thread == 0
      - barrier:
      - hip.stream_query: per_thread
        expect_status: $('hipErrorNotReady' if thread == 0 else 'success')
      - barrier:

  - name: per-thread-work-outlives-its-thread
    steps:
      - call: zeros
        as: data
      - parallel:
          in: 1
          steps:
            - stream.hold: per_thread
              as: hold
            - kernel.run: {builtin: fill, args: [$data, 7, 64], stream: per_thread}
          result: $hold
        as: holds
      - stream.release: $holds[0]
      - hip.device_synchronize:
      - buffer.expect: {buffer: $data, value: 7}

  - name: ids-differ
    steps:
      - repeat:
          in: 3
          steps:
            - hip.stream_create:
              as: stream
            - hip.stream_get_id: $stream
              as: id
            - hip.stream_destroy: $stream
          result: $id
        as: ids
      - assert: len(set(ids)) == 3

  - name: compute-unit-mask
    requires: {vendor: amd}
    steps:
      - hip.device_get_attribute: multiprocessor_count
        as: units
      - hip.stream_create:
        as: whole
      - hip.ext_stream_get_cu_mask: $whole
        as: mask
      - assert: sum(word >> bit & 1 for word in mask for bit in range(32)) == units
      - hip.ext_stream_create_with_cu_mask: [0x0f]
        as: narrow
      - hip.ext_stream_get_cu_mask: $narrow
        as: mask
      - assert: ["mask[0] == 0x0f", sum(mask) == 0x0f]
      - call: {procedure: runs-in-order, with: {stream: $narrow}}
      - hip.ext_stream_create_with_cu_mask: {mask: null}
        expect_status: hipErrorInvalidValue
      - hip.ext_stream_get_cu_mask: {stream: $narrow, words: 0}
        expect_status: hipErrorInvalidValue

  - name: write-value
    description: The word is written in stream order, and its neighbours are not.
    matrix:
      kind: [pinned, device]
    steps:
      - hip.stream_create: non_blocking
        as: stream
      - buffer.alloc: {size: 24, kind: $kind}
        as: data
      - buffer.fill: {buffer: $data, byte: 0xff}
      - stream.hold: $stream
        as: hold
      - hip.stream_write_value32: {stream: $stream, buffer: $data, value: 0x01010101}
      - hip.stream_write_value64: {stream: $stream, buffer: "$data.slice(8, 8)", value: 0x0202020202020202}
      - buffer.expect: {buffer: $data, byte: 0xff}
      - stream.release: $hold
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: "$data.slice(0, 4)", byte: 1}
      - buffer.expect: {buffer: "$data.slice(4, 4)", byte: 0xff}
      - buffer.expect: {buffer: "$data.slice(8, 8)", byte: 2}
      - buffer.expect: {buffer: "$data.slice(16, 8)", byte: 0xff}

  - name: wait-value
    description: Later work waits while the word is `blocks`, and runs once it is `frees`.
    include:
      - {bits: 32, until: gte, value: 5, blocks: 4, frees: 6}
      - {bits: 32, until: eq, value: 5, blocks: 6, frees: 5}
      - {bits: 32, until: and, value: 6, blocks: 9, frees: 2}
      - {bits: 32, until: nor, value: 0xfffffff0, blocks: 15, frees: 7}
      - {bits: 64, until: gte, value: 0x100000000, blocks: 0xffffffff, frees: 0x100000001}
      - {bits: 64, until: eq, value: 0x100000005, blocks: 5, frees: 0x100000005}
    steps:
      - hip.stream_create: non_blocking
        as: stream
      - call: zeros
        as: data
      - hip.host_malloc: 8
        as: word
      - buffer.fill: {buffer: $word, value: $blocks, type: uint64}
      - hip.stream_wait_value32: &wait {stream: $stream, buffer: $word, value: $value, until: $until}
        if: bits == 32
      - hip.stream_wait_value64: *wait
        if: bits == 64
      - kernel.run: {builtin: fill, args: [$data, 1, 64], stream: $stream}
      - sleep: 20ms
      - hip.stream_query: $stream
        expect_status: hipErrorNotReady
      - buffer.expect: {buffer: $data, value: 0}
      - buffer.fill: {buffer: $word, value: $frees, type: uint64}
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $data, value: 1}

  - name: wait-value-under-a-mask
    requires: {vendor: amd}
    steps:
      - hip.stream_create: non_blocking
        as: stream
      - hip.malloc: 4
        as: word
      - buffer.fill: {buffer: $word, value: 0xf4, type: uint32}
      - hip.stream_wait_value32: {stream: $stream, buffer: $word, value: 5, mask: 0x0f}
      - sleep: 20ms
      - hip.stream_query: $stream
        expect_status: hipErrorNotReady
      - buffer.fill: {buffer: $word, value: 0x05, type: uint32}
      - hip.stream_synchronize: $stream

  - name: bad-arguments-are-refused
    tags: [negative]
    steps:
      - hip.stream_create:
        as: stream
      - hip.stream_create_with_flags: 0x10
        expect_status: &invalid hipErrorInvalidValue
      - hip.stream_create_with_priority: {flags: 0x10, priority: 0}
        expect_status: *invalid
      - hip.stream_create: {stream: null}
        expect_status: *invalid
      - hip.stream_get_flags: {stream: $stream, flags: null}
        expect_status: *invalid
      - hip.stream_get_priority: {stream: $stream, priority: null}
        expect_status: *invalid
      - hip.stream_get_device: {stream: $stream, device: null}
        expect_status: *invalid
        if: amd  # CUDA 13.0 writes through the null pointer.
      - hip.stream_write_value32: &nowhere {stream: $stream, buffer: null, value: 1}
        expect_status: *invalid
      - hip.stream_write_value64: *nowhere
        expect_status: *invalid
      - hip.stream_wait_value32: *nowhere
        expect_status: *invalid
      - hip.stream_wait_value64: *nowhere
        expect_status: *invalid

  - name: destroyed-stream-is-refused
    description: ROCm keeps a list of its streams. CUDA leaves the use of a destroyed one undefined.
    tags: [negative]
    requires: {vendor: amd}
    steps:
      - hip.stream_create:
        as: stream
      - hip.stream_destroy: $stream
      - hip.stream_query: $stream
        expect_status: &gone [hipErrorContextIsDestroyed, hipErrorInvalidHandle]
      - hip.stream_synchronize: $stream
        expect_status: *gone
      - hip.stream_destroy: $stream
        expect_status: *gone
