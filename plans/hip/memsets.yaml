name: hip-memsets
description: Memsets of bytes, words, rectangles and boxes.

procedures:
  blank:
    description: Memory whose every byte is 0xee, so that a stray write shows.
    params: {size: , kind: device}
    steps:
      - buffer.alloc: {size: $size, kind: $kind}
        as: buffer
      - buffer.fill: {buffer: $buffer, byte: 0xee}
    result: $buffer
  expect_runs:
    description: The runs of `width` bytes at `starts` hold 0x5a, and nothing else was written.
    params: [buffer, starts, width]
    steps:
      - call: {procedure: blank, with: {size: $buffer.size, kind: pageable}}
        as: expected
      - repeat:
          for: start
          in: $starts
          steps:
            - buffer.fill: {buffer: "$expected.slice(start, width)", byte: 0x5a}
      - buffer.expect: {buffer: $buffer, same_as: $expected}

tests:
  - name: bytes
    matrix:
      call: [memset, memset_async, memset_d8, memset_d8_async]
      kind: [device, pinned]
      size: [1, 1021]
    steps:
      - call: {procedure: blank, with: {size: 2KiB, kind: $kind}}
        as: buffer
      - let: {part: "$buffer.slice(3, size)"}
      - {hip.stream_create: , as: stream}
      - hip.memset: {buffer: $part, byte: 0x5a}
        if: call == 'memset'
      - hip.memset_async: {buffer: $part, byte: 0x5a, stream: $stream}
        if: call == 'memset_async'
      - hip.memset_d8: {buffer: $part, value: 0x5a}
        if: call == 'memset_d8'
      - hip.memset_d8_async: {buffer: $part, value: 0x5a, stream: $stream}
        if: call == 'memset_d8_async'
      - hip.device_synchronize:
      - call: {procedure: expect_runs, with: {buffer: $buffer, starts: [3], width: $size}}

  - name: words
    matrix:
      bits: [16, 32]
      queued: [false, true]
      count: [1, 255]
    let:
      size: $(count * bits // 8)
      value: $(0xcafef00d % 2 ** bits)
    steps:
      - call: {procedure: blank, with: {size: 2KiB}}
        as: buffer
      - let: {part: "$buffer.slice(4, size)"}
      - {hip.stream_create: , as: stream}
      - hip.memset_d16: {buffer: $part, value: $value, count: $count}
        if: bits == 16 and not queued
      - hip.memset_d16_async: {buffer: $part, value: $value, stream: $stream}
        if: bits == 16 and queued
      - hip.memset_d32: {buffer: $part, value: $value, count: $count}
        if: bits == 32 and not queued
      - hip.memset_d32_async: {buffer: $part, value: $value, stream: $stream}
        if: bits == 32 and queued
      - hip.device_synchronize:
      - buffer.expect: {buffer: $part, value: $value, type: '$f"uint{bits}"'}
      - buffer.expect: {buffer: "$buffer.slice(0, 4)", byte: 0xee}
      - buffer.expect: {buffer: "$buffer.slice(4 + size, 64)", byte: 0xee}

  - name: rectangles
    matrix:
      queued: [false, true]
      width: [1, 100, 512]
    steps:
      - call: {procedure: blank, with: {size: 2KiB}}
        as: buffer
      - {hip.stream_create: , as: stream}
      - hip.memset_2d: {buffer: $buffer, pitch: 512, byte: 0x5a, width: $width, height: 3}
        if: not queued
      - hip.memset_2d_async:
          {buffer: $buffer, pitch: 512, byte: 0x5a, width: $width, height: 3, stream: $stream}
        if: queued
      - hip.device_synchronize:
      - call: {procedure: expect_runs, with: {buffer: $buffer, starts: [0, 512, 1024], width: $width}}

  - name: boxes
    matrix:
      queued: [false, true]
      extent: [[100, 4, 3], [7, 2, 2]]
    steps:
      - hip.malloc_3d: {extent: [100, 4, 3]}
        as: memory
      - buffer.fill: {buffer: $memory.ptr, byte: 0xee}
      - {hip.stream_create: , as: stream}
      - hip.memset_3d: {buffer: $memory, byte: 0x5a, extent: $extent}
        if: not queued
      - hip.memset_3d_async: {buffer: $memory, byte: 0x5a, extent: $extent, stream: $stream}
        if: queued
      - hip.device_synchronize:
      - call:
          procedure: expect_runs
          with:
            buffer: $memory.ptr
            starts: $[(z * 4 + y) * memory.pitch for z in range(extent[2]) for y in range(extent[1])]
            width: $extent[0]

  - name: queued-memsets-wait-their-turn
    steps:
      - call: {procedure: blank, with: {size: 384}}
        as: buffer
      - let: {parts: "$[buffer.slice(64 * i, 64) for i in range(6)]"}
      - {hip.stream_create: , as: stream}
      # A first memset may load its kernel, which would wait for the hold.
      - hip.memset_async: {buffer: $buffer, byte: 0xee, stream: $stream}
      - hip.stream_synchronize: $stream
      - {stream.hold: $stream, as: hold}
      - hip.memset_async: {buffer: "$parts[0]", byte: 0x5a, stream: $stream}
      - hip.memset_d8_async: {buffer: "$parts[1]", value: 0x5a, stream: $stream}
      - hip.memset_d16_async: {buffer: "$parts[2]", value: 0x5a5a, stream: $stream}
      - hip.memset_d32_async: {buffer: "$parts[3]", value: 0x5a5a5a5a, stream: $stream}
      - hip.memset_2d_async:
          {buffer: "$parts[4]", pitch: 32, byte: 0x5a, width: 32, height: 2, stream: $stream}
      - hip.memset_3d_async:
          buffer: {ptr: "$parts[5]", pitch: 16, ysize: 2}
          byte: 0x5a
          extent: [16, 2, 2]
          stream: $stream
      - buffer.expect: {buffer: $buffer, byte: 0xee}
      - stream.release: $hold
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $buffer, byte: 0x5a}

  - name: a-memset-of-nothing-writes-nothing
    steps:
      - call: {procedure: blank, with: {size: 1KiB}}
        as: buffer
      - hip.memset: {buffer: $buffer, byte: 0, size: 0}
      - hip.memset_d32: {buffer: $buffer, value: 0, count: 0}
      - hip.memset_2d: {buffer: $buffer, pitch: 512, byte: 0, width: 0, height: 2}
      - hip.memset_2d: {buffer: $buffer, pitch: 512, byte: 0, width: 512, height: 0}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $buffer, byte: 0xee}

  - name: a-null-pointer-is-refused
    let: {refused: hipErrorInvalidValue}
    steps:
      - {hip.memset: {buffer: null, byte: 0}, expect_status: $refused}
      - {hip.memset_async: {buffer: null, byte: 0, stream: null}, expect_status: $refused}
      - {hip.memset_d8: {buffer: null, value: 0}, expect_status: $refused}
      - {hip.memset_d8_async: {buffer: null, value: 0, stream: null}, expect_status: $refused}
      - {hip.memset_d16: {buffer: null, value: 0}, expect_status: $refused}
      - {hip.memset_d16_async: {buffer: null, value: 0, stream: null}, expect_status: $refused}
      - {hip.memset_d32: {buffer: null, value: 0}, expect_status: $refused}
      - {hip.memset_d32_async: {buffer: null, value: 0, stream: null}, expect_status: $refused}
      - hip.memset_2d: {buffer: null, pitch: 64, byte: 0, width: 8, height: 2}
        expect_status: $refused
      - hip.memset_2d_async: {buffer: null, pitch: 64, byte: 0, width: 8, height: 2, stream: null}
        expect_status: $refused
      - hip.memset_3d: {buffer: {pitch: 64, ysize: 2}, byte: 0, extent: [8, 2, 2]}
        expect_status: $refused
      - hip.memset_3d_async: {buffer: {pitch: 64, ysize: 2}, byte: 0, extent: [8, 2, 2], stream: null}
        expect_status: $refused

  - name: a-row-wider-than-its-pitch-is-refused
    steps:
      - {hip.malloc: 4KiB, as: buffer}
      - hip.memset_2d: {buffer: $buffer, pitch: 64, byte: 0, width: 65, height: 2}
        expect_status: hipErrorInvalidValue

  - name: a-box-wider-than-its-pitch-is-refused
    xfail:
      if: machine.vendor == 'amd' and machine.runtime_version[:2] == [6, 3]
      reason: ROCm does not compare a 3D memset's width with the pitch that it is given
      match: the call succeeded
    steps:
      - {hip.malloc: 4KiB, as: buffer}
      - hip.memset_3d: {buffer: {ptr: $buffer, pitch: 64, ysize: 2}, byte: 0, extent: [65, 2, 2]}
        expect_status: hipErrorInvalidValue

  - name: an-overrun-is-refused
    steps:
      - call: {procedure: blank, with: {size: 2MiB}}
        as: buffer
      - hip.memset: {buffer: $buffer, byte: 0, size: $(2MiB + 1)}
        expect_status: hipErrorInvalidValue
      - hip.memset_d32: {buffer: $buffer, value: 0, count: $(2MiB // 4 + 1)}
        expect_status: hipErrorInvalidValue
      - hip.memset_2d: {buffer: $buffer, pitch: 1MiB, byte: 0, width: 1MiB, height: 3}
        expect_status: hipErrorInvalidValue
      - hip.device_synchronize:
      - buffer.expect: {buffer: $buffer, byte: 0xee}
