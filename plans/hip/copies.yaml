name: hip-copies
description: Copies of linear memory.

procedures:
  ends:
    description: A source of random bytes, and a target with a margin of 0xee on each side.
    params: {src: , dst: , size: 4099}
    steps:
      - buffer.alloc: {size: $size, kind: $src}
        as: source
      - buffer.fill: {buffer: $source, seed: 1}
      - buffer.alloc: {size: $(size + 32), kind: $dst}
        as: whole
      - buffer.fill: {buffer: $whole, byte: 0xee}
    result: {src: $source, dst: "$whole.slice(16, size)", whole: $whole}
  expect_copied:
    params: [ends]
    steps:
      - buffer.expect: {buffer: $ends.dst, seed: 1}
      - buffer.expect: {buffer: "$ends.whole.slice(0, 16)", byte: 0xee}
      - buffer.expect: {buffer: "$ends.whole.slice(16 + ends.dst.size, 16)", byte: 0xee}

tests:
  - name: between-every-kind-of-memory
    matrix:
      call: [memcpy, memcpy_async]
      src: [pageable, pinned, registered, device]
      dst: [pageable, pinned, registered, device]
      direction: [implied, given]
      size: [1, 65537]
    coverage: pairwise
    let:
      sides: $['device' if each == 'device' else 'host' for each in [src, dst]]
      kind: $(f"{sides[0]}_to_{sides[1]}" if direction == 'given' else 'default')
    steps:
      - call: {procedure: ends, with: {src: $src, dst: $dst, size: $size}}
        as: ends
      - {hip.stream_create: , as: stream}
      - hip.memcpy: {dst: $ends.dst, src: $ends.src, kind: $kind}
        if: call == 'memcpy'
      - hip.memcpy_async: {dst: $ends.dst, src: $ends.src, kind: $kind, stream: $stream}
        if: call == 'memcpy_async'
      # A plain copy is complete on return only if it ends in host memory.
      - hip.device_synchronize:
        if: call == 'memcpy_async' or dst == 'device'
      - call: {procedure: expect_copied, with: {ends: $ends}}

  - name: there-and-back-in-the-drivers-style
    matrix: {host: [pageable, pinned]}
    steps:
      - call: {procedure: ends, with: {src: $host, dst: $host}}
        as: ends
      - {hip.malloc: $ends.src.size, as: a}
      - {hip.malloc: $ends.src.size, as: b}
      - buffer.fill: {buffer: $a, byte: 0}
      - buffer.fill: {buffer: $b, byte: 0}
      - hip.memcpy_htod: {dst: $a, src: $ends.src}
      - hip.memcpy_dtod: {dst: $b, src: $a}
      - hip.memcpy_dtoh: {dst: $ends.dst, src: $b}
      - call: {procedure: expect_copied, with: {ends: $ends}}

  - name: queued-copies-wait-their-turn
    steps:
      - call: {procedure: ends, with: {src: pinned, dst: pinned}}
        as: ends
      - repeat:
          in: [1, 2, 3]
          steps:
            - {hip.malloc: $ends.src.size, as: buffer}
            - buffer.fill: {buffer: $buffer, byte: 0}
          result: $buffer
        as: hops
      - {hip.stream_create: , as: stream}
      - {stream.hold: $stream, as: hold}
      - hip.memcpy_htod_async: {dst: "$hops[0]", src: $ends.src, stream: $stream}
      - hip.memcpy_dtod_async: {dst: "$hops[1]", src: "$hops[0]", stream: $stream}
      - hip.memcpy_async: {dst: "$hops[2]", src: "$hops[1]", stream: $stream}
      - hip.memcpy_dtoh_async: {dst: $ends.dst, src: "$hops[2]", stream: $stream}
      - buffer.expect: {buffer: "$hops[0]", byte: 0}
      - buffer.expect: {buffer: $ends.dst, byte: 0xee}
      - stream.release: $hold
      - hip.stream_synchronize: $stream
      - call: {procedure: expect_copied, with: {ends: $ends}}

  - name: a-copy-with-a-stream-follows-its-work-and-is-complete
    requires: {vendor: amd}
    steps:
      - call: {procedure: ends, with: {src: pinned, dst: pinned}}
        as: ends
      - {hip.malloc: $ends.src.size, as: device}
      - {hip.stream_create_with_flags: non_blocking, as: stream}
      - hip.memcpy_async: {dst: $device, src: $ends.src, stream: $stream}
      - hip.memcpy_with_stream: {dst: $ends.dst, src: $device, stream: $stream}
      - call: {procedure: expect_copied, with: {ends: $ends}}
      - hip.memcpy_with_stream: {dst: null, src: $device, stream: $stream}
        expect_status: hipErrorInvalidValue

  - name: between-gpus
    matrix:
      target: $machine.gpus
      queued: [false, true]
    steps:
      - hip.set_device: $target
      - {hip.malloc: 4099, as: dst}
      - buffer.fill: {buffer: $dst, byte: 0}
      - hip.set_device: 0
      - {hip.malloc: 4099, as: src}
      - buffer.fill: {buffer: $src, seed: 1}
      - {hip.stream_create: , as: stream}
      - hip.memcpy_peer: {dst: $dst, src: $src}
        if: not queued
      - hip.memcpy_peer_async: {dst: $dst, src: $src, stream: $stream}
        if: queued
      - hip.device_synchronize:
      - buffer.expect: {buffer: $dst, seed: 1}

  - name: a-copy-of-nothing-writes-nothing
    steps:
      - call: {procedure: ends, with: {src: pinned, dst: device}}
        as: ends
      - hip.memcpy: {dst: $ends.dst, src: $ends.src, size: 0}
      - hip.memcpy_async: {dst: $ends.dst, src: $ends.src, size: 0, stream: null}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $ends.whole, byte: 0xee}

  - name: a-null-pointer-is-refused
    let: {refused: hipErrorInvalidValue}
    steps:
      - {hip.malloc: 64, as: device}
      - {hip.host_malloc: 64, as: host}
      - {hip.memcpy: {dst: null, src: $device}, expect_status: $refused}
      - {hip.memcpy: {dst: $device, src: null}, expect_status: $refused}
      - {hip.memcpy_async: {dst: null, src: $device, stream: null}, expect_status: $refused}
      - {hip.memcpy_htod: {dst: null, src: $host}, expect_status: $refused}
      - {hip.memcpy_dtoh: {dst: $host, src: null}, expect_status: $refused}
      - {hip.memcpy_dtod: {dst: null, src: $device}, expect_status: $refused}
      - {hip.memcpy_htod_async: {dst: null, src: $host, stream: null}, expect_status: $refused}
      - {hip.memcpy_dtoh_async: {dst: $host, src: null, stream: null}, expect_status: $refused}
      - {hip.memcpy_dtod_async: {dst: null, src: $device, stream: null}, expect_status: $refused}

  - name: an-unknown-direction-is-refused
    steps:
      - {hip.malloc: 64, as: a}
      - {hip.malloc: 64, as: b}
      - {hip.memcpy: {dst: $a, src: $b, kind: 77}, expect_status: hipErrorInvalidMemcpyDirection}
      - hip.memcpy_async: {dst: $a, src: $b, kind: 77, stream: null}
        expect_status: hipErrorInvalidMemcpyDirection

  - name: an-unknown-gpu-is-refused
    let: {missing: $len(machine.gpus)}
    steps:
      - {hip.malloc: 64, as: a}
      - {hip.malloc: 64, as: b}
      - hip.memcpy_peer: {dst: $a, src: $b, dst_device: $missing}
        expect_status: hipErrorInvalidDevice
      - hip.memcpy_peer_async: {dst: $a, src: $b, src_device: $missing, stream: null}
        expect_status: hipErrorInvalidDevice
