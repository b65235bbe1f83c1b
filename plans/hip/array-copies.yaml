name: hip-array-copies
description: Copies to, from and between arrays.

params:
  uint1: {x: 32, f: unsigned}

procedures:
  ends:
    description: A source of random bytes, and a target of zeros.
    params: [kind, size]
    steps:
      - {buffer.alloc: {size: $size, kind: $kind}, as: src}
      - {buffer.alloc: {size: $size, kind: $kind}, as: dst}
      - buffer.fill: {buffer: $src, seed: 1}
      - buffer.fill: {buffer: $dst, byte: 0}
    result: {src: $src, dst: $dst}

tests:
  - name: rectangles
    skip: &needs_image_instructions
      if: machine.backend == 'emulated'
      reason: ROCm copies arrays with image instructions, which the emulator cannot run
    matrix:
      queued: [false, true]
      kind: [pageable, pinned, device]
    steps:
      - {call: {procedure: ends, with: {kind: $kind, size: 96}}, as: ends}
      - {hip.malloc_array: {format: $uint1, width: 16, height: 8}, as: array}
      - {hip.stream_create: , as: stream}
      - when:
          condition: not queued
          steps:
            - hip.memcpy_2d_to_array: &in {dst: $array, x: 8, y: 2, src: $ends.src, width: 32, height: 3}
            - hip.memcpy_2d_from_array: &out {dst: $ends.dst, src: $array, x: 8, y: 2, width: 32, height: 3}
          else:
            - hip.memcpy_2d_to_array_async: {<<: *in, stream: $stream}
            - hip.memcpy_2d_from_array_async: {<<: *out, stream: $stream}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $ends.dst, seed: 1}
      # The corner counts: the second row, from its second element on.
      - hip.memcpy_2d_from_array: {dst: $ends.dst, src: $array, x: 12, y: 3, width: 28, height: 1}
      - hip.device_synchronize:
      - buffer.expect: {buffer: "$ends.dst.slice(0, 28)", same_as: "$ends.src.slice(36, 28)"}

  - name: a-rectangle-between-arrays
    skip: *needs_image_instructions
    steps:
      - {call: {procedure: ends, with: {kind: pinned, size: 96}}, as: ends}
      - {hip.malloc_array: {format: $uint1, width: 8, height: 3}, as: a}
      - {hip.malloc_array: {format: $uint1, width: 16, height: 8}, as: b}
      - hip.memcpy_2d_to_array: {dst: $a, src: $ends.src, width: 32, height: 3}
      - hip.memcpy_2d_array_to_array:
          {dst: $b, dst_x: 8, dst_y: 2, src: $a, width: 32, height: 3, kind: device_to_device}
      - hip.memcpy_2d_from_array: {dst: $ends.dst, src: $b, x: 8, y: 2, width: 32, height: 3}
      - buffer.expect: {buffer: $ends.dst, seed: 1}

  - name: a-whole-array
    skip: *needs_image_instructions
    steps:
      - {call: {procedure: ends, with: {kind: pinned, size: 128}}, as: ends}
      - {hip.malloc_array: {format: $uint1, width: 16, height: 2}, as: array}
      - hip.memcpy_to_array: {dst: $array, src: $ends.src}
      - hip.memcpy_from_array: {dst: $ends.dst, src: $array}
      - buffer.expect: {buffer: $ends.dst, seed: 1}

  - name: part-of-a-row
    xfail:
      if: machine.vendor == 'amd'
      reason: ROCm rounds the size down to whole rows, so it copies nothing and reports success
      match: bytes wrong
    steps:
      - {call: {procedure: ends, with: {kind: pinned, size: 32}}, as: ends}
      - {hip.malloc_array: {format: $uint1, width: 16}, as: array}
      - hip.memcpy_to_array: {dst: $array, x: 8, src: $ends.src}
      - hip.memcpy_from_array: {dst: $ends.dst, src: $array, x: 8}
      - buffer.expect: {buffer: $ends.dst, seed: 1}

  - name: a-row-in-the-drivers-style
    skip: *needs_image_instructions
    matrix: {way: [host, queued, device]}
    steps:
      - call: {procedure: ends, with: {kind: "$('device' if way == 'device' else 'pinned')", size: 32}}
        as: ends
      - {hip.malloc_array: {format: $uint1, width: 16}, as: a}
      - {hip.malloc_array: {format: $uint1, width: 16}, as: b}
      - {hip.stream_create: , as: stream}
      - {hip.memcpy_htoa: &row_in {dst: $a, offset: 8, src: $ends.src}, if: way == 'host'}
      - {hip.memcpy_htoa_async: {<<: *row_in, stream: $stream}, if: way == 'queued'}
      - {hip.memcpy_dtoa: *row_in, if: way == 'device'}
      - hip.memcpy_atoa: {dst: $b, dst_offset: 16, src: $a, src_offset: 8, size: 32}
      - {hip.memcpy_atoh: &row_out {dst: $ends.dst, src: $b, offset: 16}, if: way == 'host'}
      - {hip.memcpy_atoh_async: {<<: *row_out, stream: $stream}, if: way == 'queued'}
      - {hip.memcpy_atod: *row_out, if: way == 'device'}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $ends.dst, seed: 1}

  - name: a-box
    skip: *needs_image_instructions
    steps:
      - {call: {procedure: ends, with: {kind: pinned, size: 192}}, as: ends}
      - {hip.malloc_3d_array: {format: $uint1, extent: [16, 8, 4]}, as: array}
      # The runtime's call counts an array's elements, and the driver's counts bytes.
      - hip.memcpy_3d:
          params:
            src_ptr: {ptr: $ends.src, pitch: 32, ysize: 3}
            dst_array: $array
            dst_pos: [2, 1, 1]
            extent: [8, 3, 2]
      - hip.drv_memcpy_3d:
          params:
            {src_array: $array, src_x_in_bytes: 8, src_y: 1, src_z: 1, dst_host: $ends.dst,
             width_in_bytes: 32, height: 3, depth: 2}
      - buffer.expect: {buffer: $ends.dst, seed: 1}

  - name: a-copy-past-the-arrays-edge-is-refused
    let: {refused: hipErrorInvalidValue}
    steps:
      - {hip.host_malloc: 128, as: host}
      - {hip.malloc: 128, as: device}
      - {hip.malloc_array: {format: $uint1, width: 16, height: 2}, as: plane}
      - {hip.malloc_array: {format: $uint1, width: 16, height: 2}, as: other}
      - hip.memcpy_2d_to_array: &tall_in {dst: $plane, src: $host, width: 32, height: 3}
        expect_status: $refused
      - hip.memcpy_2d_from_array: &tall_out {dst: $host, src: $plane, width: 32, height: 3}
        expect_status: $refused
      - {hip.memcpy_2d_to_array_async: {<<: *tall_in, stream: null}, expect_status: $refused}
      - {hip.memcpy_2d_from_array_async: {<<: *tall_out, stream: null}, expect_status: $refused}
      - hip.memcpy_2d_array_to_array: {dst: $plane, src: $other, width: 32, height: 3}
        expect_status: $refused
      - {hip.malloc_array: {format: $uint1, width: 16}, as: row}
      - {hip.malloc_array: {format: $uint1, width: 64}, as: long}
      - {hip.memcpy_to_array: {dst: $row, src: $host}, expect_status: $refused}
      - {hip.memcpy_from_array: {dst: $host, src: $row}, expect_status: $refused}
      - {hip.memcpy_htoa: {dst: $row, src: $host}, expect_status: $refused}
      - {hip.memcpy_atoh: {dst: $host, src: $row}, expect_status: $refused}
      - {hip.memcpy_htoa_async: {dst: $row, src: $host, stream: null}, expect_status: $refused}
      - {hip.memcpy_atoh_async: {dst: $host, src: $row, stream: null}, expect_status: $refused}
      - {hip.memcpy_dtoa: {dst: $row, src: $device}, expect_status: $refused}
      - {hip.memcpy_atod: {dst: $device, src: $row}, expect_status: $refused}
      - {hip.memcpy_atoa: {dst: $row, src: $long, size: 128}, expect_status: $refused}
