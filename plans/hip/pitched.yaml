name: hip-pitched
description: Pitched memory, and copies of rectangles and boxes.

params:
  # Each copy moves `extent` bytes, rows and slices between two blocks of different shapes.
  source: {pitch: 512, rows: 6, slices: 4, corner: [8, 1, 1]}
  target: {pitch: 1024, rows: 5, slices: 4, corner: [24, 2, 0]}

procedures:
  block:
    description: Random bytes in the shape of `source` or `target`.
    params: [shape, kind, seed]
    steps:
      - buffer.alloc: {size: $(shape.pitch * shape.rows * shape.slices), kind: $kind}
        as: buffer
      - buffer.fill: {buffer: $buffer, seed: $seed}
    result: $buffer
  offsets:
    description: Where each row of a box starts in a block.
    params: [shape, extent]
    steps:
      - let: {x: "$shape.corner[0]", y: "$shape.corner[1]", z: "$shape.corner[2]"}
    result: >-
      $[((z + k) * shape.rows + y + j) * shape.pitch + x
      for k in range(extent[2]) for j in range(extent[1])]
  ends:
    description: The two blocks, each from its corner on, and what the target should become.
    params: [src, dst, extent]
    steps:
      - {call: {procedure: block, with: {shape: $source, kind: $src, seed: 1}}, as: read}
      - {call: {procedure: block, with: {shape: $target, kind: $dst, seed: 2}}, as: written}
      - {call: {procedure: block, with: {shape: $target, kind: pageable, seed: 2}}, as: expected}
      - {call: {procedure: offsets, with: {shape: $source, extent: $extent}}, as: starts}
      - {call: {procedure: offsets, with: {shape: $target, extent: $extent}}, as: stops}
      - repeat:
          for: row
          in: $range(len(starts))
          steps:
            - buffer.fill:
                buffer: $expected.slice(stops[row], extent[0])
                same_as: $read.slice(starts[row], extent[0])
    result:
      src: $read
      dst: $written
      src_corner: $read.slice(starts[0], read.size - starts[0])
      dst_corner: $written.slice(stops[0], written.size - stops[0])
      expected: $expected

tests:
  - name: rows-are-padded-and-aligned
    matrix:
      call: [malloc_pitch, mem_alloc_pitch]
      width: [4, 516]
    steps:
      - {hip.malloc_pitch: {width: $width, height: 3}, as: rows, if: call == 'malloc_pitch'}
      - {hip.mem_alloc_pitch: {width: $width, height: 3}, as: rows, if: call == 'mem_alloc_pitch'}
      - {hip.device_get_attribute: texture_pitch_alignment, as: alignment}
      - assert: rows.pitch >= width and rows.pitch % max(alignment, 1) == 0
      - {hip.mem_get_address_range: $rows.buffer, as: allocated}
      - assert: allocated.size >= 2 * rows.pitch + width
      - buffer.fill: {buffer: $rows.buffer, byte: 0}
      - hip.memset_2d: {buffer: $rows.buffer, pitch: $rows.pitch, byte: 7, width: $width, height: 3}
      - hip.device_synchronize:
      - buffer.expect: {buffer: "$rows.buffer.slice(2 * rows.pitch, width)", byte: 7}

  - name: a-box-keeps-its-data
    steps:
      - {hip.malloc_3d: {extent: [100, 5, 3]}, as: box}
      - assert: box.pitch >= 100 and box.xsize == 100 and box.ysize == 5
      - {buffer.alloc: {size: 1500, kind: pageable}, as: host}
      - let: {packed: {ptr: $host, pitch: 100, ysize: 5}}
      - buffer.fill: {buffer: $host, seed: 1}
      - hip.memcpy_3d: {params: {src_ptr: $packed, dst_ptr: $box, extent: [100, 5, 3]}}
      - buffer.fill: {buffer: $host, byte: 0}
      - hip.memcpy_3d: {params: {src_ptr: $box, dst_ptr: $packed, extent: [100, 5, 3]}}
      - buffer.expect: {buffer: $host, seed: 1}

  - name: rectangles
    matrix:
      queued: [false, true]
      src: &kinds [pageable, pinned, device]
      dst: *kinds
      width: [1, 100]
    coverage: pairwise
    steps:
      - call: {procedure: ends, with: {src: $src, dst: $dst, extent: [$width, 3, 1]}}
        as: ends
      - {hip.stream_create: , as: stream}
      - hip.memcpy_2d: &rectangle
          dst: $ends.dst_corner
          dst_pitch: $target.pitch
          src: $ends.src_corner
          src_pitch: $source.pitch
          width: $width
          height: 3
        if: not queued
      - hip.memcpy_2d_async: {<<: *rectangle, stream: $stream}
        if: queued
      - hip.device_synchronize:
      - buffer.expect: {buffer: $ends.dst, same_as: $ends.expected}

  - name: boxes
    matrix:
      queued: [false, true]
      src: *kinds
      dst: *kinds
      extent: [[1, 1, 1], [100, 3, 2]]
    coverage: pairwise
    steps:
      - call: {procedure: ends, with: {src: $src, dst: $dst, extent: $extent}}
        as: ends
      - let:
          box:
            src_ptr: {ptr: $ends.src, pitch: $source.pitch, ysize: $source.rows}
            src_pos: $source.corner
            dst_ptr: {ptr: $ends.dst, pitch: $target.pitch, ysize: $target.rows}
            dst_pos: $target.corner
            extent: $extent
      - {hip.stream_create: , as: stream}
      - {hip.memcpy_3d: {params: $box}, if: not queued}
      - {hip.memcpy_3d_async: {params: $box, stream: $stream}, if: queued}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $ends.dst, same_as: $ends.expected}

  - name: rectangles-in-the-drivers-style
    matrix:
      call: [memcpy_param_2d, memcpy_param_2d_async, drv_memcpy_2d_unaligned]
      src: [pinned, device]
      dst: [pinned, device]
    steps:
      - call: {procedure: ends, with: {src: $src, dst: $dst, extent: [100, 3, 1]}}
        as: ends
      - let:
          rectangle: &drivers
            src_host: $(ends.src if src == 'pinned' else null)
            src_device: $(ends.src if src == 'device' else null)
            src_pitch: $source.pitch
            src_x_in_bytes: $source.corner[0]
            src_y: $(source.corner[2] * source.rows + source.corner[1])
            dst_host: $(ends.dst if dst == 'pinned' else null)
            dst_device: $(ends.dst if dst == 'device' else null)
            dst_pitch: $target.pitch
            dst_x_in_bytes: $target.corner[0]
            dst_y: $(target.corner[2] * target.rows + target.corner[1])
            width_in_bytes: 100
            height: 3
      - {hip.stream_create: , as: stream}
      - hip.memcpy_param_2d: {params: $rectangle}
        if: call == 'memcpy_param_2d'
      - hip.memcpy_param_2d_async: {params: $rectangle, stream: $stream}
        if: call == 'memcpy_param_2d_async'
      - hip.drv_memcpy_2d_unaligned: {params: $rectangle}
        if: call == 'drv_memcpy_2d_unaligned'
      - hip.device_synchronize:
      - buffer.expect: {buffer: $ends.dst, same_as: $ends.expected}

  - name: boxes-in-the-drivers-style
    matrix:
      queued: [false, true]
      src: [pinned, device]
      dst: [pinned, device]
    steps:
      - call: {procedure: ends, with: {src: $src, dst: $dst, extent: [100, 3, 2]}}
        as: ends
      - let:
          box:
            <<: *drivers
            src_y: $source.corner[1]
            src_z: $source.corner[2]
            src_height: $source.rows
            dst_y: $target.corner[1]
            dst_z: $target.corner[2]
            dst_height: $target.rows
            depth: 2
      - {hip.stream_create: , as: stream}
      - {hip.drv_memcpy_3d: {params: $box}, if: not queued}
      - {hip.drv_memcpy_3d_async: {params: $box, stream: $stream}, if: queued}
      - hip.device_synchronize:
      - buffer.expect: {buffer: $ends.dst, same_as: $ends.expected}

  - name: queued-copies-wait-their-turn
    steps:
      - {hip.host_malloc: 1KiB, as: src}
      - buffer.fill: {buffer: $src, byte: 1}
      - {hip.malloc: 4KiB, as: dst}
      - buffer.fill: {buffer: $dst, byte: 0}
      - let: {parts: "$[dst.slice(i * KiB, KiB) for i in range(4)]"}
      - {hip.stream_create: , as: stream}
      - {stream.hold: $stream, as: hold}
      - hip.memcpy_2d_async: {dst: "$parts[0]", src: $src, width: 256, height: 4, stream: $stream}
      - hip.memcpy_param_2d_async:
          params: {dst_device: "$parts[1]", src_host: $src, width_in_bytes: 256, height: 4}
          stream: $stream
      - hip.memcpy_3d_async:
          params:
            dst_ptr: {ptr: "$parts[2]", pitch: 256, ysize: 2}
            src_ptr: {ptr: $src, pitch: 256, ysize: 2}
            extent: [256, 2, 2]
          stream: $stream
      - hip.drv_memcpy_3d_async:
          params: {dst_device: "$parts[3]", src_host: $src, width_in_bytes: 256, height: 2, depth: 2}
          stream: $stream
      - buffer.expect: {buffer: $dst, byte: 0}
      - stream.release: $hold
      - hip.stream_synchronize: $stream
      - buffer.expect: {buffer: $dst, byte: 1}

  - name: allocation-refusals
    let: {refused: hipErrorInvalidValue}
    steps:
      - {hip.malloc_pitch: {width: 4, height: 4, buffer: null}, expect_status: $refused}
      - {hip.malloc_pitch: {width: 4, height: 4, pitch: null}, expect_status: $refused}
      - {hip.mem_alloc_pitch: {width: 4, height: 4, element_size: 3}, expect_status: $refused}
      - {hip.malloc_3d: {extent: [4, 4, 4], memory: null}, expect_status: $refused}
      - hip.malloc_pitch: {width: 1MiB, height: "$(2 * machine.gpu(0).total_bytes // MiB)"}
        expect_status: hipErrorOutOfMemory

  - name: a-row-wider-than-its-pitch-is-refused
    steps:
      - {hip.malloc: 4KiB, as: a}
      - {hip.malloc: 4KiB, as: b}
      - hip.memcpy_2d: {dst: $a, dst_pitch: 63, src: $b, width: 64, height: 2}
        expect_status: hipErrorInvalidPitchValue
      - hip.memcpy_2d_async: {dst: $a, src: $b, src_pitch: 63, width: 64, height: 2, stream: null}
        expect_status: hipErrorInvalidPitchValue
      - let:
          box:
            dst_ptr: {ptr: $a, pitch: 63, ysize: 2}
            src_ptr: {ptr: $b, pitch: 64, ysize: 2}
            extent: [64, 2, 2]
          # HIP documents both. ROCm 6.3 gives the first, and CUDA the second.
          refused: [hipErrorInvalidValue, hipErrorInvalidPitchValue]
      - {hip.memcpy_3d: {params: $box}, expect_status: $refused}
      - {hip.memcpy_3d_async: {params: $box, stream: null}, expect_status: $refused}

  - name: a-copy-with-no-source-is-refused
    let: {refused: hipErrorInvalidValue}
    steps:
      - {hip.malloc: 4KiB, as: dst}
      - let: {copy: {dst_device: $dst, width_in_bytes: 64, height: 2}}
      - {hip.memcpy_2d: {dst: $dst, src: null, width: 64, height: 2}, expect_status: $refused}
      - hip.memcpy_3d: {params: {dst_ptr: {ptr: $dst, pitch: 64, ysize: 2}, extent: [64, 2, 1]}}
        expect_status: $refused
      - {hip.memcpy_param_2d: {params: $copy}, expect_status: $refused}
      - {hip.memcpy_param_2d_async: {params: $copy, stream: null}, expect_status: $refused}
      - {hip.drv_memcpy_2d_unaligned: {params: $copy}, expect_status: $refused}
      - {hip.drv_memcpy_3d: {params: $copy}, expect_status: $refused}
      - {hip.drv_memcpy_3d_async: {params: $copy, stream: null}, expect_status: $refused}
